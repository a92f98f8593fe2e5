"""From photos to a served model, for each system."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from faceturn.geometry.conditioning import landmark_drawing
from faceturn.geometry.head.retarget import retarget
from faceturn_training.data.augment import framed
from faceturn_training.data.prepared import Prepared
from faceturn_training.models.presets import PRESETS
from faceturn_training.trainer.checkpoint import Checkpoint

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


def test_the_shipped_codes_tell_poses_and_people_apart(prepared):
    networks = PRESETS["pfa"].build(torch.device("cpu"), training=False).generators
    Checkpoint.read(Path("pfa")).load("average", networks)
    data = Prepared.open(prepared)
    views = [framed(data[list(data.people).index(name)], False, 0) for name in set(data.people)]
    photos = np.stack([cv2.resize(view.pixels, (128, 128)) for view in views])
    targets = [retarget(view.head, None, yaw=yaw) for view in views for yaw in (-40, 0, 40)]
    drawings = np.stack([landmark_drawing(target) for target in targets])

    with torch.no_grad():
        one, other = networks["identity_encoder"](torch.from_numpy(photos))
        yaws = 110 * networks["pose_encoder"](torch.from_numpy(drawings))[:, 0].view(2, 3)

    assert (one - other).abs().max() > 0.1
    # E_P learns mostly from faces near the front, and reads a wide turn short.
    assert (yaws[:, 0] < -20).all() and (yaws[:, 1].abs() < 10).all() and (yaws[:, 2] > 20).all()
