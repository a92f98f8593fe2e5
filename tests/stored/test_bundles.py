import json
import logging
import shutil

import numpy as np
import pytest
from PIL import Image

from faceturn import Engine, EngineSettings, geometry
from faceturn.errors import BundleError, InvalidParameter
from faceturn.geometry.crop import head_crop
from faceturn.geometry.head.retarget import Target
from faceturn.imaging.photo import Patch
from faceturn.models.catalog import bare_warp
from faceturn.options import TargetOptions
from faceturn.pipeline.fit import fit, fit_patch
from faceturn.pipeline.locate import locate
from faceturn.pipeline.read import read
from faceturn.pipeline.render import render, unturned
from faceturn.pipeline.retarget import retarget
from faceturn.runtime.bundle import Bundle


@pytest.fixture(scope="module")
def old(stored):
    return Engine(EngineSettings(device="cpu", models=stored / "models"))


@pytest.fixture
def altered(stored, tmp_path):
    """An engine with a copy of the old guided bundle, whose manifest is changed."""

    def load(change, name="mine"):
        file = shutil.copytree(stored / "models/old-pfa", tmp_path / name) / "manifest.json"
        fields = json.loads(file.read_text())
        del fields["geometry"]
        change(fields)
        file.write_text(json.dumps(fields))
        return Engine(EngineSettings(device="cpu", models=tmp_path))

    return load


def test_the_one_geometry_version_stands_for_both(stored):
    manifests = [Bundle.open(stored / "models" / n).manifest for n in ("old-pfa", "old-pfa-paper")]
    assert [(m.crop_version, m.guide_version) for m in manifests] == [(1, 1), (1, None)]


def test_every_old_bundle_is_served(start_server, stored, astronaut_jpeg):
    server = start_server("--models", stored / "models")
    for name in "old-pfa", "old-dgpr", "old-pfa-paper", "old-dgpr-paper":
        route, fields = "/reenact" if "pfa" in name else "/frontalize", {"model": name, "yaw": 30}
        response = server.client.post(route, files={"source": astronaut_jpeg}, data=fields)
        assert (response.status_code, response.headers["x-faceturn-model"]) == (200, name)
    assert {line["level"].lower() for line in server.log()} == {"info"}


@pytest.mark.parametrize("name", ["old-pfa", "old-dgpr"])
def test_an_old_guided_bundle_draws_no_worse_than_the_warp(old, name, astronaut_jpeg, hopper_jpeg):
    """Each turns back a head that the warp has turned away, and is held against the real photo."""
    warp, model = bare_warp(old.finder), old.catalog.models[name]
    errors = []
    for photo in astronaut_jpeg, hopper_jpeg:
        source = fit(locate(old.finder, read(photo, "source", old.settings)), warp, 256)
        real = unturned(source)
        for yaw in -35, 35:
            away = render(source, retarget(source, None, TargetOptions(yaw=yaw)))
            patch, target = Patch(away.pixels, 0, 0, 1), Target.of(real.head)
            back = [render(fit_patch(patch, away.head, m, 256), target) for m in (warp, model)]
            assert not np.array_equal(back[0].pixels, back[1].pixels)
            truth = head_crop(away.head).cut(real.pixels, 256).astype(int)
            errors.append([np.square(each.pixels - truth).mean() for each in back])
    warp_error, model_error = np.mean(errors, axis=0)
    assert model_error <= warp_error


@pytest.mark.parametrize("name", ["old-pfa-paper", "old-dgpr-paper"])
def test_an_old_paper_bundle_draws_what_it_drew(old, stored, name, astronaut_jpeg):
    draw = old.reenact if "pfa" in name else old.frontalize
    drew = np.asarray(Image.open(stored / f"{name}.png"), int)
    assert np.abs(draw(astronaut_jpeg, yaw=30, model=name).pixels - drew).mean() < 1


def test_an_older_guide_is_still_served(stored, monkeypatch, astronaut_jpeg):
    monkeypatch.setattr(geometry, "GUIDE_VERSION", geometry.GUIDE_VERSION + 1)
    engine = Engine(EngineSettings(device="cpu", models=stored / "models"))
    assert engine.reenact(astronaut_jpeg, yaw=10, model="old-pfa").model == "old-pfa"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"guide_version": geometry.GUIDE_VERSION + 1}, "guide version"),
        ({"crop_version": geometry.CROP_VERSION + 1}, "crop version"),
        ({"novelty": 1}, "novelty"),
        ({"options": {"hat": ["on"]}}, "hat"),
        ({"graphs": {}}, "has no graph"),
    ],
)
def test_an_unusable_bundle_is_reported_and_left_out(
    altered, change, reason, caplog, astronaut_jpeg
):
    engine = altered(lambda fields: fields.update(change))
    (record,) = (each for each in caplog.records if each.levelno == logging.ERROR)
    assert "mine" in record.message and reason in record.message
    assert {model.name for model in engine.models} == {"pfa", "dgpr"}
    with pytest.raises(InvalidParameter, match="mine is unusable"):
        engine.reenact(astronaut_jpeg, yaw=10, model="mine")


def test_a_bundle_that_fails_its_warm_up_is_left_out(altered, astronaut_jpeg):
    engine = altered(lambda fields: fields["graphs"]["generator"]["inputs"][0].update(name="depth"))
    engine.warm_up()
    assert "'depth'" in engine.catalog.unusable["mine"]
    assert not any(network.name.startswith("mine/") for network in engine.runtime.networks)
    assert engine.reenact(astronaut_jpeg, yaw=10).model == "pfa"


@pytest.mark.parametrize(("name", "change"), [("pfa", {"novelty": 1}), ("dgpr", {})])
def test_an_unusable_default_stops_the_engine(altered, name, change):
    with pytest.raises(BundleError, match=name):
        altered(lambda fields: fields.update(change), name)


def test_a_value_that_nothing_reads_is_reported(altered, caplog):
    assert "mine" in altered(lambda fields: fields.update(extra={"tint": 3})).catalog.models
    assert "tint" in caplog.text
