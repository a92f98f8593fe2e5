"""Which way up a photo is read, and what a crop shows of it."""

import io
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from faceturn.errors import InvalidParameter
from faceturn.geometry.crop import Crop
from faceturn.geometry.framing import closed_in
from faceturn.runtime import parity


@pytest.fixture(scope="module")
def astronaut(astronaut_jpeg):
    return np.asarray(Image.open(io.BytesIO(astronaut_jpeg)))[:400]


@pytest.fixture(scope="module")
def hopper(hopper_jpeg):
    return np.asarray(Image.open(io.BytesIO(hopper_jpeg)))


def cut(pixels, crop):
    return pixels[crop.y0 : crop.y0 + crop.side, crop.x0 : crop.x0 + crop.side]


def fill(crop, pixels):
    x0, y0, x1, y1 = crop.inside(pixels)
    return 1 - (x1 - x0) * (y1 - y0) / crop.side**2


def marks(engine, pixels):
    padded = np.pad(pixels, ((128, 128), (128, 128), (0, 0)), "edge")
    return np.array(engine.analyze(padded).faces[0].landmarks) - 128


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_lying_photo_gives_the_upright_crop_and_keeps_its_own_frame(
    engine, astronaut, hopper, quarters
):
    lying = np.rot90(astronaut, quarters)
    upright, result = (
        engine.reenact(photo, np.rot90(hopper, turns), yaw=20)
        for photo, turns in ((astronaut, 0), (lying, quarters))
    )
    assert np.array_equal(result.pixels, upright.pixels) and result.pose == upright.pose
    assert np.array_equal(cut(lying, result.crop), np.rot90(cut(astronaut, upright.crop), quarters))
    whole, own = (engine.reenact(p, yaw=20, output="photo").pixels for p in (astronaut, lying))
    assert np.array_equal(own, np.rot90(whole, quarters))

    (face,), (found,) = (engine.analyze(photo).faces for photo in (astronaut, lying))
    assert (found.roll - face.roll + 90 * quarters + 1) % 360 == pytest.approx(1, abs=0.1)
    for (x, y), (u, v) in zip(np.int_(face.landmarks), np.int_(found.landmarks), strict=True):
        assert np.abs(astronaut[y, x].astype(int) - lying[v, u]).max() < 40
    x0, y0, x1, y1 = found.box
    assert x0 < found.landmarks[30][0] < x1 and y0 < found.landmarks[30][1] < y1


def test_one_lying_face_in_an_upright_photo_is_stood_up_alone(engine, astronaut, hopper):
    pair = np.hstack([hopper[:400], np.rot90(astronaut[:300, 25:425])])
    first, second = engine.analyze(pair).faces
    assert abs(first.roll) < 15 and second.roll == pytest.approx(-90, abs=15)
    alone, picked = engine.reenact(astronaut, yaw=10), engine.reenact(pair, yaw=10, face=1)
    assert np.abs(marks(engine, picked.pixels) - marks(engine, alone.pixels)).mean() < 8


def test_a_leaning_head_does_not_turn_its_photo(engine, hopper):
    leaning = np.asarray(Image.fromarray(hopper).rotate(-42, Image.BICUBIC))
    picture = engine.reenact(leaning, leaning)
    shown = Image.fromarray(cut(leaning, picture.crop)).resize((256, 256))
    assert np.abs(picture.pixels.astype(int) - shown).mean() < 8


def test_a_plainly_upright_face_is_detected_once(engine, hopper):
    ran = parity.record(engine.runtime, lambda: engine.frontalize(hopper))
    assert [len(runs) for net, runs in ran.items() if "detector" in net.name] == [1]


@pytest.mark.parametrize("box", [(0, 0, 512, 400), (150, 40, 300, 200), (165, 50, 290, 300)])
def test_a_crop_closes_in_on_the_photos_own_pixels(engine, astronaut, box):
    photo = np.asarray(Image.fromarray(astronaut).crop(box))
    picture = engine.reenact(photo, photo)
    assert fill(picture.crop, photo) == 0
    shown = Image.fromarray(cut(photo, picture.crop)).resize((256, 256), Image.BICUBIC)
    assert np.abs(picture.pixels.astype(int) - shown).mean() < 4
    assert (abs(marks(engine, picture.pixels) - 128) < 128).all()


@given(
    corner=st.tuples(st.integers(-40, 140), st.integers(-40, 140)),
    far=st.tuples(st.integers(160, 340), st.integers(160, 340)),
    face=st.integers(60, 180),
)
def test_at_most_a_tenth_is_fill_and_none_if_the_face_fits(corner, far, face):
    photo, landmarks = np.array([corner, far]), 150 + np.array([[-0.5, -0.4], [0.5, 0.6]]) * face
    crop = closed_in(Crop(0, 0, 300), photo, landmarks)
    start = np.array([crop.x0, crop.y0])
    assert (start >= 0).all() and (start + crop.side <= 300).all()
    share = np.ptp(photo.clip(start, start + crop.side), axis=0).prod() / crop.side**2
    assert share >= 0.9
    if (photo[0] <= landmarks[0] - 1).all() and (photo[1] >= landmarks[1] + 1).all():
        assert share == 1
        assert (start <= landmarks[0] + 1).all() and (start + crop.side >= landmarks[1] - 1).all()


def test_face_follows_the_turned_face(engine, astronaut):
    for yaw in (-25, 25):
        points = marks(engine, engine.reenact(astronaut, yaw=yaw, frame="face").pixels)
        assert np.ptp(points[:, 1]) > 140 and (abs(points - 128) < 128).all()


def test_arcface_is_upright_on_its_points_in_every_frame(engine, astronaut):
    options = {"yaw": 10, "roll": 25, "frame": "arcface", "size": 112}
    morph = engine.interpolate(astronaut, k=2, **options)
    for frame in morph.frames:
        points = marks(engine, frame)
        eyes = np.array([points[36:42].mean(0), points[42:48].mean(0)])
        assert eyes == pytest.approx(np.array([[38.8, 52.2], [74, 52]]), abs=4)
    assert morph.crop == engine.reenact(astronaut, **options).crop


def test_a_close_frame_has_the_sources_detail(engine, hopper):
    grain = np.random.default_rng(0).integers(0, 16, (*hopper.shape[:2], 1), np.uint8)
    photo = np.minimum(hopper, 239) + grain
    side = engine.reenact(photo, photo, frame="face").crop.side
    picture = engine.reenact(photo, photo, frame="face", size=side)
    own, shown = (
        np.diff(p.astype(int), axis=1).std() for p in (cut(photo, picture.crop), picture.pixels)
    )
    assert shown > 0.85 * own


def test_a_still_knows_its_pose(engine, astronaut):
    assert astuple(engine.reenact(astronaut, yaw=20, pitch=-5, roll=3).pose) == (20, -5, 3)


@pytest.mark.parametrize(
    ("options", "field"),
    [({"frame": "face", "output": "photo"}, "frame"), ({"quality": 9, "format": "png"}, "quality")],
)
def test_an_option_that_cannot_apply_is_refused(engine, astronaut, options, field):
    with pytest.raises(InvalidParameter) as raised:
        engine.reenact(astronaut, yaw=5, **options)
    assert raised.value.field == field
