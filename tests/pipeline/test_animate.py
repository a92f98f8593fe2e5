"""Clips and live frames, judged by looking at what comes back."""

import io
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from faceturn.errors import InvalidParameter, NoFace, PoseOutOfRange
from faceturn.options import AnimateOptions

BLANK = np.full((256, 256, 3), 90, np.uint8)


@pytest.fixture(scope="module")
def admiral(engine, hopper_jpeg):
    return engine.fit(hopper_jpeg)


@pytest.fixture
def animated(engine, admiral, filmed):
    return lambda frames, **how: engine.animate(admiral, filmed(frames), format="zip", **how).frames


def yaw_of(engine, pixels):
    return engine.analyze(pixels).faces[0].yaw


def apart(first, second):
    return np.abs(first.astype(int) - second).mean()


def test_the_first_frame_is_the_source_and_the_last_has_turned(engine, admiral, animated, turning):
    frames = animated(turning)
    assert len(frames) == len(turning)
    assert apart(frames[0], engine.reenact(admiral, smile=0).pixels) < 0.05
    turns = [yaw_of(engine, each[-1]) - yaw_of(engine, each[0]) for each in (frames, turning)]
    assert turns[0] == pytest.approx(turns[1], abs=5)


def test_the_lips_follow_speech(engine, acted, animated):
    amounts = [-1, -0.5, 0, -1, -0.3, -1]
    frames = animated(acted(*({"mouth": amount} for amount in amounts)), size=384)
    marks = np.array([engine.analyze(frame).faces[0].landmarks for frame in frames])
    assert np.corrcoef(marks[:, 57, 1] - marks[:, 51, 1], amounts)[0, 1] > 0.9


def test_a_still_and_noisy_driver_moves_nothing(animated, turning):
    def shaking(levels, smooth):
        noise = np.random.default_rng(0).normal(0, levels, (12, 256, 256, 3))
        noisy = list((turning[0] + noise).clip(0, 255).astype(np.uint8))
        faces = np.array(animated(noisy, smooth=smooth), int)[:, 80:190, 80:176]
        return np.abs(np.diff(faces, axis=0)).mean()

    assert shaking(4, smooth=0) == 0
    assert shaking(10, smooth=0.5) < min(0.6, shaking(10, smooth=0) / 2)


def test_frames_without_a_face_hold_the_last_pose(engine, admiral, animated, turning):
    frames = animated([BLANK, *turning[:6], BLANK, BLANK, *turning[6:]], smile=0.5)
    assert (frames[0] == engine.reenact(admiral, smile=0.5).pixels).all()
    assert (frames[6] == frames[7]).all() and (frames[7] == frames[8]).all()
    assert yaw_of(engine, frames[-1]) > yaw_of(engine, frames[8]) + 2


def test_a_clip_on_its_side_with_no_tag_drives_as_an_upright_one(engine, animated, turning):
    upright, lying = (animated([np.rot90(each, turns) for each in turning]) for turns in (0, 1))
    assert yaw_of(engine, lying[-1]) == pytest.approx(yaw_of(engine, upright[-1]), abs=2)


def test_driver_face_chooses_whom_to_follow(engine, animated, turning):
    larger = np.asarray(Image.fromarray(turning[0]).resize((256, 256), box=(30, 30, 226, 226)))
    pairs = [np.hstack([each, larger]) for each in turning]
    still, moving = (animated(pairs, driver_face=index) for index in (0, 1))
    assert apart(still[0], still[-1]) < 1
    assert yaw_of(engine, moving[-1]) > yaw_of(engine, moving[0]) + 8


def test_what_cannot_be_animated_is_refused(animated, turning):
    for frames, options, error, field in [
        ([BLANK] * 3, {}, NoFace, "driver"),
        (turning[:2], {"driver_face": 1}, InvalidParameter, "driver_face"),
        (turning[:2], {"roll": 45, "pitch": 60, "yaw": 90}, PoseOutOfRange, "yaw"),
    ]:
        with pytest.raises(error) as raised:
            animated(frames, **options)
        assert raised.value.field == field


def test_a_longer_clip_takes_no_more_memory(engine, admiral, filmed, turning, tmp_path):
    def peak(count):
        clip = filmed([turning[0], *[BLANK] * count])
        with (tmp_path / "out.mp4").open("wb") as file:
            tracemalloc.start()
            engine.write_clip(file, AnimateOptions(), admiral, clip)
            most = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return most

    assert peak(120) < peak(12) + 15 * BLANK.nbytes


def test_a_whole_photo_changes_only_around_the_head(animated, turning, hopper_jpeg):
    photo = np.asarray(Image.open(io.BytesIO(hopper_jpeg)))
    last = animated(turning[::3], output="photo")[-1]
    assert (last[-20:] == photo[-20:]).all()
    assert apart(last[150:300, 180:330], photo[150:300, 180:330]) > 5


def test_live_frames_come_back_as_a_clips_do(engine, admiral, saved, turning):
    first, *rest = map(Image.fromarray, turning)
    clip = saved(first, "WEBP", save_all=True, append_images=rest, duration=40, lossless=True)
    video = engine.animate(admiral, clip, format="zip", transfer="pose")
    animator, buffer = engine.live(admiral, transfer="pose"), BLANK.copy()
    for frame, (time, pixels) in zip(turning, video.read(), strict=True):
        buffer[:] = frame
        assert apart(animator(buffer, time), pixels) < 0.01
    assert animator.has_face
    assert apart(animator(Image.fromarray(BLANK)), pixels) < 0.01
    assert not animator.has_face
    with pytest.raises(InvalidParameter, match="backward"):
        animator(BLANK, 0)


def test_a_kept_source_draws_what_its_photo_does(engine, admiral, hopper_jpeg, astronaut_jpeg):
    for draw in (
        lambda source: engine.reenact(source, astronaut_jpeg).pixels,
        lambda source: engine.reenact(source, yaw=12, output="photo").pixels,
        lambda source: engine.reenact(source, yaw=-12, output="photo").pixels,
        lambda source: engine.frontalize(source, size=96).pixels,
        lambda source: engine.interpolate(source, yaw=9, k=2).frames[-1],
    ):
        assert (draw(admiral) == draw(hopper_jpeg)).all()
    assert engine.analyze(admiral) == engine.analyze(hopper_jpeg)


def test_a_kept_source_is_fitted_once_and_lends_its_options(engine, turning, monkeypatch):
    photo = turning[0].copy()
    kept = engine.fit(photo, size=128)
    photo[:] = 0
    assert engine.reenact(kept, yaw=5, output="photo").pixels.mean() > 50
    monkeypatch.setattr(engine.finder, "detect", None)
    with ThreadPoolExecutor(3) as pool:
        pictures = list(pool.map(lambda yaw: engine.reenact(kept, yaw=yaw), (0, 5, 10)))
    assert {picture.pixels.shape for picture in pictures} == {(128, 128, 3)}
