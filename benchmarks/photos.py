"""Photos made from the two example portraits, as a camera would save them."""

import io
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

EXAMPLES = Path(__file__).parent.parent / "examples"
PORTRAITS = [(EXAMPLES / name).read_bytes() for name in ("astronaut.jpg", "grace_hopper.jpg")]
SIZES = {"256 px": (256, 256), "512 px": (512, 512), "12 MP": (4000, 3000)}

Size = tuple[int, int]


def enlarged(
    size: Size,
    format: str,
    box: tuple[int, int, int, int] | None = (0, 0, 512, 384),
    **options: bool,
) -> bytes:
    """A box of a portrait at some size, or the portrait small on grey."""
    portrait, picture = Image.open(io.BytesIO(PORTRAITS[0])), Image.new("RGB", size, "grey")
    picture.paste(portrait.resize(size, box=box) if box else portrait.resize((1024, 1024)))
    return _saved(picture, np.random.default_rng(0), format, **options)


def blank(size: Size) -> bytes:
    """A PNG with no face."""
    file = io.BytesIO()
    Image.new("RGB", size, "grey").save(file, "PNG", compress_level=1)
    return file.getvalue()


@cache
def varied(size: Size, count: int) -> list[bytes]:
    """JPEGs of the two people in turn, each framed, leant and mirrored in its own way."""
    random, photos = np.random.default_rng(0), []
    for index in range(count):
        upright = Image.open(io.BytesIO(PORTRAITS[index % 2]))
        portrait = upright.rotate(random.uniform(-8, 8), Image.Resampling.BICUBIC)
        width = random.uniform(400, 480)
        left = random.uniform(0, 512 - width)
        picture = portrait.resize(size, box=(left, 0, left + width, width * size[1] / size[0]))
        if random.random() < 0.5:
            picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        photos.append(_saved(picture, random, "JPEG"))
    return photos


def _saved(
    picture: Image.Image, random: np.random.Generator, format: str, **options: bool
) -> bytes:
    """With a sensor's noise, without which an enlarged file is too small and decodes too fast."""
    noise = random.integers(0, 12, (picture.height, picture.width, 1), np.uint8)
    file = io.BytesIO()
    noisy = Image.fromarray(np.minimum(np.asarray(picture), 243) + noise)
    noisy.save(file, format, quality=90, **options)
    return file.getvalue()
