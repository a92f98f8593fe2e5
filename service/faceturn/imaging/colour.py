"""From any of Pillow's modes and any ICC profile to 8-bit sRGB."""

import io

import numpy as np
from PIL import Image, ImageCms

from faceturn.arrays import Pixels

BACKDROP = 255
"""The grey level behind transparent pixels, wherever a picture has to be opaque."""

_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "CMYK")


def plain(image: Image.Image) -> Image.Image:
    """The picture with 8 bits a band, no palette, and transparency only as an alpha band."""
    if image.mode.startswith(("I", "F")):
        return _eight_bit(image)
    if image.mode in _PLAIN_MODES and "transparency" not in image.info:
        return image
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    return image.convert(mode + "A" * image.has_transparency_data)


class ToSrgb:
    """Converts parts of one plain picture to RGB or RGBA arrays."""

    def __init__(self, mode: str, profile: object) -> None:
        self._mode = mode.removesuffix("A")
        self._transform = _transform(self._mode, profile) if isinstance(profile, bytes) else None

    def __call__(self, image: Image.Image) -> Pixels:
        has_alpha = image.mode.endswith("A")
        if self._transform:
            converted = self._transform.apply(image.convert(self._mode) if has_alpha else image)
            if has_alpha:
                converted.putalpha(image.getchannel("A"))
            return np.asarray(converted)
        mode = "RGBA" if has_alpha else "RGB"
        return np.asarray(image if image.mode == mode else image.convert(mode))


def opaque(pixels: Pixels) -> Pixels:
    """RGB or RGBA as RGB, over the backdrop."""
    if pixels.shape[2] == 3:
        return pixels
    picture = Image.fromarray(pixels)
    backdrop = Image.new("RGB", picture.size, (BACKDROP,) * 3)
    backdrop.paste(picture, mask=picture)
    return np.array(backdrop)


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep grey pictures to white."""
    values = np.asarray(image)
    brightest = np.nan_to_num(values.max())
    white = next((top for top in (1, 255, 65535) if brightest <= top), brightest)
    scaled = np.nan_to_num(values.astype(np.float32), copy=False)
    np.clip(scaled, 0, white, out=scaled)
    scaled *= 255 / (65535 if image.mode.startswith("I;16") else float(white))
    grey = Image.fromarray(np.rint(scaled, out=scaled).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


def _transform(mode: str, profile: bytes) -> ImageCms.ImageCmsTransform | None:
    srgb = ImageCms.createProfile("sRGB")
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB")
    except ImageCms.PyCMSError:
        # Browsers show such a picture as if it had no profile, so that is how its owner knows it.
        return None
    # Most profiles are one of the many spellings of sRGB, and rounding would change their pixels.
    probe = Image.frombytes(mode, (256, 1), np.random.default_rng(0).bytes(256 * len(mode)))
    change = np.asarray(transform.apply(probe), np.int16) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > 2 else None
