"""Opening picture files of any ordinary kind, and saying what is wrong with the rest."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import pillow_heif
from PIL import Image, JpegImagePlugin, UnidentifiedImageError

from faceturn.errors import CorruptImage, RequestError, TooLarge, UnsupportedImage
from faceturn.imaging.jpeg import count_scans

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.init()

FORMATS = "JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP, GIF, PGM, PPM or JPEG 2000"

# Pillow's name for each format, and the most bytes a pixel that its decoder holds at once.
_DECODERS = {
    "JPEG": 4,
    "PNG": 5,
    "WEBP": 16,
    "AVIF": 13,
    "HEIF": 12,
    "TIFF": 12,
    "BMP": 5,
    "GIF": 6,
    "PPM": 5,
    "JPEG2000": 24,
}
_DEEP_GREY_BYTES = 12  # with the copies that finding its white takes
_MAX_SIDE = 65_500
# A camera writes about ten scans, and each costs a pass over the whole picture.
_MAX_SCANS = 1000
# Pillow reads some kinds of file in Python, a sample at a time, while no other thread can run.
_MAX_SLOW_PIXELS = 2**22


def open_image(data: bytes, field: str, max_bytes: int, max_pixels: int) -> Image.Image:
    """Read a file's header and check it against the limits. No pixel is decoded."""
    if len(data) > max_bytes:
        raise too_many_bytes(field, max_bytes)
    with reading(field):
        try:
            image = Image.open(io.BytesIO(data), formats=list(_DECODERS))
        except UnidentifiedImageError:
            if _has_known_signature(data):
                raise
            raise UnsupportedImage(f"{field} is not a {FORMATS} picture.", field) from None
    is_slow = image.format == "PPM" and image.tile[0].codec_name != "raw"
    check_size(image, field, min(max_pixels, _MAX_SLOW_PIXELS) if is_slow else max_pixels)
    if image.info.get("progressive") and count_scans(data) > _MAX_SCANS:
        raise TooLarge(f"{field} has over {_MAX_SCANS} scans. Save it as a baseline JPEG.", field)
    return image


def check_size(image: Image.Image, field: str, max_pixels: int) -> None:
    if image.width * image.height > max_pixels or max(image.size) > _MAX_SIDE:
        raise TooLarge(
            f"{field} is {image.width} x {image.height}. Scale it down to at most "
            f"{max_pixels:,} pixels, and {_MAX_SIDE:,} a side.",
            field,
        )


def too_many_bytes(field: str, max_bytes: int) -> TooLarge:
    return TooLarge(f"{field} is over {max_bytes:,} bytes. Scale it down or compress it.", field)


def decoding_bytes(image: Image.Image) -> int:
    """The memory that decoding an opened picture at full size takes."""
    each: float = _DECODERS.get(image.format or "", 4)
    if image.mode.startswith(("I", "F")):
        each = max(each, _DEEP_GREY_BYTES)
    if isinstance(image, JpegImagePlugin.JpegImageFile) and image.info.get("progressive"):
        samples = [across * down for _, across, down, _ in image.layer]
        each += 2 * sum(samples) / max([*samples, 1])
    return round(image.width * image.height * each)


@contextmanager
def reading(field: str) -> Iterator[None]:
    """Blame the file for what a decoder raises: between them they raise nearly every type."""
    try:
        yield
    except (RequestError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise TooLarge(f"{field} has too many pixels. Scale it down.", field) from error
    except Exception as error:
        raise CorruptImage(f"{field} is damaged or cut short. Save it again.", field) from error


def _has_known_signature(data: bytes) -> bool:
    tests = (Image.OPEN[name][1] for name in _DECODERS)
    return any(accepts and accepts(data[:16]) for accepts in tests)
