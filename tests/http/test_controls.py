"""The controls, judged by the landmarks of what comes back."""

import numpy as np
import pytest

from faceturn.options import CONTROLS


@pytest.fixture
def landmarks(post):
    def read(source, **fields):
        response = post("/reenact", source, size=384, format="png", **fields)
        assert response.status_code == 200, response.text
        return np.array(post("/analyze", response.content).json()["faces"][0]["landmarks"])

    return read


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [("smile", 48, 54), ("mouth", 51, 57), ("eyes", 37, 41), ("brows", 19, 36)],
)
def test_a_control_needs_no_driver_and_parts_its_landmarks(
    landmarks, astronaut_jpeg, name, first, second
):
    low, high = (landmarks(astronaut_jpeg, **{name: amount}) for amount in (-1, 1))
    assert np.linalg.norm(high[first] - high[second]) > np.linalg.norm(low[first] - low[second]) + 2


def test_controls_at_zero_give_the_source(post):
    assert post("/reenact", smile=0, gaze_x=0).content == post("/reenact", relative=True).content


def test_the_header_has_the_pose_after_a_relative_turn(post):
    own, turned = (
        np.array(post("/reenact", yaw=yaw, relative=True).headers["x-faceturn-pose"].split(","))
        for yaw in (0, 12)
    )
    assert turned.astype(float) - own.astype(float) == pytest.approx([12, 0, 0], abs=0.02)


@pytest.mark.parametrize(
    ("fields", "code", "field"),
    [
        ({"smile": 1.1}, "invalid_parameter", "smile"),
        ({"gaze": "away"}, "invalid_parameter", "gaze"),
        ({"transfer": "eyes"}, "invalid_parameter", "driver"),
        ({"roll": 45, "relative": True}, "pose_out_of_range", "roll"),
    ],
)
def test_what_cannot_be_drawn_is_refused(post, refusal, fields, code, field):
    assert refusal(post("/reenact", **fields)) == (422, code, field)


def test_models_list_their_controls(client):
    models = {model["name"]: model for model in client.get("/models").json()["models"]}
    assert (models["pfa"]["controls"], models["dgpr"]["controls"]) == (list(CONTROLS), [])
    assert {"eyes", "mouth"} < set(models["pfa"]["options"]["transfer"])
