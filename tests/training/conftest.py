from pathlib import Path

import pytest
import torch
from PIL import Image, ImageOps
from typer.testing import CliRunner

from faceturn.cli import create_app
from faceturn_training.losses.features import ContentFeatures
from faceturn_training.losses.frozen import store
from faceturn_training.losses.vgg16 import Vgg16Features

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def run():
    """Run a training command in this process, and return what it printed."""
    app = create_app()

    def invoke(*arguments, code=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return invoke


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Two people, each as they are, mirrored and tilted."""
    root = tmp_path_factory.mktemp("data") / "photos"
    for name in "astronaut", "grace_hopper":
        (root / name).mkdir(parents=True)
        photo = Image.open(EXAMPLES / f"{name}.jpg")
        photo.save(root / name / "a.jpg", quality=95)
        ImageOps.mirror(photo).save(root / name / "b.jpg", quality=95)
        photo.rotate(12, Image.Resampling.BICUBIC).save(root / name / "c.png")
    return root


@pytest.fixture(scope="session")
def prepared(run, photos):
    run("prepare", photos, "--out", photos.parent / "prepared")
    return photos.parent / "prepared"


@pytest.fixture
def toy(monkeypatch):
    """Offer the preset `toy`."""
    monkeypatch.syspath_prepend(Path(__file__).parent)
    from toy_system import Toy

    from faceturn_training.models.presets import PRESETS

    monkeypatch.setitem(PRESETS, "toy", Toy())
    monkeypatch.setitem(PRESETS, "other-toy", Toy())


@pytest.fixture(scope="session")
def loss_weights(tmp_path_factory):
    """A cache whose content networks are random, so that nothing is downloaded."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACETURN_LOSS_WEIGHTS", str(tmp_path_factory.mktemp("loss")))
        torch.manual_seed(0)
        store(ContentFeatures.CACHE_NAME, ContentFeatures(pretrained=False).state_dict())
        store(Vgg16Features.CACHE_NAME, Vgg16Features(pretrained=False).state_dict())
        yield


@pytest.fixture(scope="session")
def turned_photos(engine, tmp_path_factory):
    """The two people at three yaws each, as the shipped model draws them."""
    root = tmp_path_factory.mktemp("data") / "turned"
    for name in "astronaut", "grace_hopper":
        (root / name).mkdir(parents=True)
        for yaw in -30, 0, 30:
            picture = engine.reenact(EXAMPLES / f"{name}.jpg", yaw=yaw, pitch=0, roll=0)
            Image.fromarray(picture.pixels).save(root / name / f"{yaw}.png")
    return root


@pytest.fixture(scope="session")
def turned(run, turned_photos):
    run("prepare", turned_photos, "--out", turned_photos.parent / "prepared")
    return turned_photos.parent / "prepared"
