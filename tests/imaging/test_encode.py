import io
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageSequence

from faceturn.errors import InvalidParameter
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


def test_jpeg_shows_white_where_a_picture_is_clear():
    image = Image.open(io.BytesIO(encode_still(frames(4)[0], "jpeg")))
    assert min(image.getpixel((2, 16))) > 245


def test_a_panorama_is_refused_as_webp():
    with pytest.raises(InvalidParameter):
        encode_still(np.zeros((2, 17_000, 3), np.uint8), "webp")
