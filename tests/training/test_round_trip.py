"""From photos to a served model, for each system."""

import pytest

ROUTES = {"pfa": "/reenact", "dgpr": "/frontalize"}


@pytest.fixture(scope="module")
def own_server(run, prepared, loss_weights, start_server, tmp_path_factory):
    runs, models = tmp_path_factory.mktemp("runs"), tmp_path_factory.mktemp("models")
    for preset in ROUTES:
        options = "--data", prepared, "--out", runs / preset, "--workers", 0, "--device", "cpu"
        run("train", preset, *options, "--batch", 2, "--steps", 2)
        assert "Resuming" in run("train", preset, *options, "--steps", 3)
        run("export", runs / preset, "--out", models / f"own-{preset}")
    return start_server("--models", models)


@pytest.mark.parametrize("preset", ROUTES)
def test_a_model_trained_here_turns_a_face(own_server, astronaut_jpeg, preset):
    client, fields = own_server.client, {"model": f"own-{preset}", "format": "png"}
    (listed,) = (m for m in client.get("/models").json()["models"] if m["name"] == fields["model"])
    assert "photos (6 faces)" in listed["trained_on"]

    yaws = []
    for yaw in -15, 15:
        answer = client.post(
            ROUTES[preset], files={"source": astronaut_jpeg}, data=fields | {"yaw": yaw}
        )
        assert answer.headers["x-faceturn-model"] == fields["model"]
        faces = client.post("/analyze", files={"source": answer.content}).json()["faces"]
        yaws.append(faces[0]["yaw"])

    assert yaws == pytest.approx([-15, 15], abs=7)
