import json
import shutil

import pytest

from faceturn import Engine, EngineSettings
from faceturn.errors import BundleError, InvalidParameter, PoseOutOfRange
from faceturn_weights import MODELS


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    """An engine with one more model, whose manifest allows little."""
    folder = tmp_path_factory.mktemp("models")
    file = shutil.copytree(MODELS / "pfa", folder / "narrow") / "manifest.json"
    limits = {
        "options": {"output": ["crop"], "size": [128]},
        "pose_range": {"yaw": 40, "pitch": 10, "roll": 1, "turn": 20},
    }
    file.write_text(json.dumps(json.loads(file.read_text()) | limits))
    return Engine(EngineSettings(device="cpu", models=folder))


def test_an_added_model_has_its_own_defaults(narrow, astronaut_jpeg):
    picture = narrow.reenact(astronaut_jpeg, yaw=10, model="narrow")
    assert (picture.model, picture.pixels.shape) == ("narrow", (128, 128, 3))
    assert narrow.reenact(astronaut_jpeg, yaw=10).model == "pfa"


@pytest.mark.parametrize(
    ("options", "error", "field"),
    [
        ({"yaw": 5, "size": 256}, InvalidParameter, "size"),
        ({"yaw": 5, "output": "photo"}, InvalidParameter, "output"),
        ({"yaw": 30}, PoseOutOfRange, "yaw"),
        ({"roll": 20}, PoseOutOfRange, "roll"),
    ],
)
def test_a_model_refuses_what_its_manifest_lacks(narrow, astronaut_jpeg, options, error, field):
    with pytest.raises(error) as raised:
        narrow.reenact(astronaut_jpeg, model="narrow", **options)
    assert raised.value.field == field


def test_a_misspelt_option_is_refused(engine, astronaut_jpeg):
    with pytest.raises(InvalidParameter, match="yew"):
        engine.reenact(astronaut_jpeg, yew=10)


def test_a_bundle_in_place_of_a_folder_of_bundles_is_explained():
    with pytest.raises(BundleError, match="holds the bundles"):
        Engine(EngineSettings(device="cpu", models=MODELS / "pfa"))
