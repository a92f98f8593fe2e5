import io
import sys
import zipfile

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from faceturn.errors import InvalidParameter
from faceturn.imaging import animation
from faceturn.imaging.animation import encode_frames
from faceturn.imaging.encode import encode_still

MARK = b"compositeWithTrainedAlgorithmicMedia"


def frames(bands):
    """Flat colours, of which two in a row are equal, and a clear band that moves if it can."""
    made = [
        np.full((33, 47, bands), (60 * i, 90, 200, 255)[:bands], np.uint8) for i in (0, 1, 1, 3)
    ]
    for frame, column in zip(made, (0, 8, 8, 24), strict=True):
        frame[:, column : column + 8, 3:] = 0
    return made


def decoded(data, format):
    if format == "zip":
        archive = zipfile.ZipFile(io.BytesIO(data))
        assert archive.namelist() == ["000.png", "001.png", "002.png", "003.png"]
        return [np.asarray(Image.open(archive.open(name))) for name in archive.namelist()]
    if format == "mp4":
        with av.open(io.BytesIO(data)) as video:
            return [frame.to_ndarray(format="rgb24") for frame in video.decode()]
    image = Image.open(io.BytesIO(data))
    if format == "strip":
        return np.hsplit(np.asarray(image), 4)
    return [np.asarray(frame.convert("RGBA")) for frame in ImageSequence.Iterator(image)]


@pytest.mark.parametrize("format", ["jpeg", "png", "webp"])
def test_a_still_is_marked_as_synthetic(format):
    image = Image.open(io.BytesIO(encode_still(frames(3)[0], format)))
    assert image.format == format.upper()
    assert MARK in image.info["xmp"]


@pytest.mark.parametrize("bands", [3, 4])
@pytest.mark.parametrize("format", ["gif", "webp", "strip", "zip"])
def test_every_frame_comes_back_in_a_marked_file(format, bands):
    data = encode_frames(frames(bands), format, 10)
    assert MARK in data
    for before, after in zip(frames(bands), decoded(data, format), strict=True):
        assert np.abs(after[16, 42, :3].astype(int) - before[16, 42, :3]).max() <= 4
        assert bands == 3 or np.array_equal(after[..., 3], before[..., 3])


@pytest.mark.parametrize("format", ["gif", "webp"])
def test_a_rate_that_the_format_cannot_state_is_right_on_average(format):
    image = Image.open(io.BytesIO(encode_frames(frames(3) * 15, format, 30)))
    durations = [frame.convert("RGB").info["duration"] for frame in ImageSequence.Iterator(image)]
    assert sum(durations) == 2000
    assert image.info["loop"] == 0


def test_an_mp4_of_any_size_is_marked_and_starts_with_its_index():
    data = encode_frames(frames(4), "mp4", 12.5)
    assert MARK in data and data.index(b"moov") < data.index(b"mdat")
    with av.open(io.BytesIO(data)) as video:
        assert (video.streams.video[0].name, video.duration) == ("h264", 320_000)
    for before, after in zip(frames(4), decoded(data, "mp4"), strict=True):
        assert after.shape == (34, 48, 3)
        assert np.abs(after[33, 47].astype(int) - before[32, 46, :3]).max() <= 4


@pytest.mark.parametrize("format", ["gif", "webp", "mp4"])
def test_a_loop_goes_there_and_back(format):
    back_and_forth = decoded(encode_frames(frames(3), format, 10, loop=True), format)
    assert [round(frame[16, 42, 0] / 60) for frame in back_and_forth] == [0, 1, 1, 3, 1, 1]


def test_the_longest_mp4_has_room_for_its_index():
    noise = list(np.random.default_rng(0).integers(0, 256, (120, 16, 16, 3), np.uint8))
    assert len(decoded(encode_frames(noise, "mp4", 49.99, loop=True), "mp4")) == 238


def test_without_pyav_mp4_is_not_offered_and_its_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    assert animation.morph_formats() == ["gif", "webp", "strip", "zip"]
    with pytest.raises(InvalidParameter, match="`mp4` extra"):
        encode_frames(frames(3), "mp4", 10)


def test_jpeg_shows_white_where_a_picture_is_clear():
    image = Image.open(io.BytesIO(encode_still(frames(4)[0], "jpeg")))
    assert min(image.getpixel((2, 16))) > 245


def test_a_panorama_is_refused_as_webp_and_mp4():
    with pytest.raises(InvalidParameter):
        encode_still(np.zeros((2, 17_000, 3), np.uint8), "webp")
    with pytest.raises(InvalidParameter):
        encode_frames([np.zeros((2, 17_000, 3), np.uint8)] * 2, "mp4", 10)
