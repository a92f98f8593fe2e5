"""From any of Pillow's modes and any colour space to 8-bit sRGB."""

import io

import numpy as np
from PIL import ExifTags, Image, ImageCms

from faceturn.arrays import Pixels
from faceturn.imaging.spaces import ColourSpace

BACKDROP = 255
"""The grey level behind transparent pixels, wherever a picture has to be opaque."""

_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "CMYK")
# Cameras put 8, 10 or 12 bits in 16 and do not say so. Read as 16, all of it would be black.
_WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**16 - 1)
_WHITE_IS_ZERO = 0


class ToSrgb:
    """Converts parts of one decoded picture to RGB or RGBA arrays."""

    def __init__(self, image: Image.Image, space: ColourSpace | None) -> None:
        self._levels = _black_and_white(image) if image.mode.startswith(("I", "F")) else None
        self._mode = self.plain(image.crop((0, 0, 1, 1))).mode.removesuffix("A")
        self._space, profile = space, image.info.get("icc_profile")
        has_profile = isinstance(profile, bytes) and not space
        self._transform = _transform(self._mode, image.info["icc_profile"]) if has_profile else None

    def plain(self, part: Image.Image) -> Image.Image:
        """With 8 bits a band, no palette, and transparency only as an alpha band."""
        if self._levels:
            return _eight_bit(part, *self._levels)
        if part.mode in _PLAIN_MODES and "transparency" not in part.info:
            return part
        mode = "L" if part.mode in ("1", "L", "LA") else "RGB"
        return part.convert(mode + "A" * part.has_transparency_data)

    def __call__(self, part: Image.Image, reduction: int) -> Pixels:
        image = self.plain(part)
        image = image.reduce(reduction) if reduction > 1 else image
        has_alpha = image.mode.endswith("A")
        if self._transform:
            converted = self._transform.apply(image.convert(self._mode) if has_alpha else image)
            if has_alpha:
                converted.putalpha(image.getchannel("A"))
            return np.asarray(converted)
        mode = "RGBA" if has_alpha else "RGB"
        pixels = np.asarray(image if image.mode == mode else image.convert(mode))
        if self._space:
            return np.dstack([self._space.to_srgb(pixels[..., :3]), pixels[..., 3:]])
        return pixels


def opaque(pixels: Pixels) -> Pixels:
    """RGB or RGBA as RGB, over the backdrop."""
    return pixels if pixels.shape[2] == 3 else np.array(opaque_image(pixels))


def opaque_image(pixels: Pixels) -> Image.Image:
    picture = Image.fromarray(pixels)
    if picture.mode == "RGB":
        return picture
    backdrop = Image.new("RGB", picture.size, (BACKDROP,) * 3)
    backdrop.paste(picture, mask=picture)
    return backdrop


def _black_and_white(image: Image.Image) -> tuple[float, float]:
    tags = getattr(image, "tag_v2", {})
    brightest = float(np.nanmax(np.asarray(image), initial=0))
    stated = np.ravel(tags.get(ExifTags.Base.MaxSampleValue, ())).tolist()
    if tags.get(ExifTags.Base.BitsPerSample) == (12,):
        stated.append(2**12 - 1)
    white = next((top for top in (*stated, *_WHITES) if 0 < top >= brightest), brightest)
    is_negative = tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO
    return (white, 0) if is_negative else (0, white)


def _eight_bit(part: Image.Image, black: float, white: float) -> Image.Image:
    """Pillow's own conversion clips deep grey pictures to white."""
    values = np.asarray(part)
    shares = np.nan_to_num((values.astype(np.float32) - black) / (white - black)).clip(0, 1)
    grey = Image.fromarray(np.rint(shares * 255).astype(np.uint8))
    if "transparency" in part.info:
        grey.putalpha(Image.fromarray(values != part.info["transparency"]))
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
