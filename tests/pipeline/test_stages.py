import numpy as np
import pytest

from faceturn.options import TargetOptions
from faceturn.pipeline.compose import compose
from faceturn.pipeline.fit import fit
from faceturn.pipeline.locate import locate
from faceturn.pipeline.read import read
from faceturn.pipeline.render import render
from faceturn.pipeline.retarget import retarget
from faceturn.runtime import parity


@pytest.fixture
def fitted(engine, astronaut_jpeg):
    face = locate(engine.finder, read(astronaut_jpeg, "source", engine.settings))
    return lambda size: fit(face, engine.catalog.models["pfa"], size)


def turned(source, yaw):
    return render(source, retarget(source, None, TargetOptions(yaw=yaw)))


@pytest.mark.parametrize(("size", "options"), [(128, {"size": 128}), (None, {"output": "photo"})])
def test_one_source_gives_every_frame_that_the_engine_gives(
    engine, fitted, astronaut_jpeg, size, options
):
    source, yaws = fitted(size), (25, -25, 25)
    frames = [compose(turned(source, yaw)) for yaw in yaws]
    for yaw, frame in zip(yaws, frames, strict=True):
        assert np.array_equal(frame, engine.reenact(astronaut_jpeg, yaw=yaw, **options).pixels)


def test_a_frame_repeats_none_of_the_sources_work(engine, fitted):
    source = fitted(128)
    ran = parity.record(engine.runtime, lambda: turned(source, 35))
    names = {network.name for network in ran}
    assert "pfa/side_painter" in names and not names & {"faces/matte", "pfa/identity_encoder"}


def test_a_frame_knows_where_its_head_is(engine, fitted):
    frame = turned(fitted(256), 20)
    (face,) = engine.analyze(frame.pixels).faces
    assert np.abs(face.landmarks - frame.head.landmarks).mean() < 3
