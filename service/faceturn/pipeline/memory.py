"""The memory that a request will take, from its photos' headers and its options."""

from collections.abc import Sequence

from faceturn.imaging.photo import Photo
from faceturn.options import DrawOptions, InterpolateOptions
from faceturn.pipeline.fit import Source
from faceturn.pipeline.frame import MOST_ZOOM
from faceturn.pipeline.locate import LARGEST_CROP
from faceturn.settings import MB

# Bytes for each pixel of the square that a head is drawn on.
_SQUARE = 18
# Bytes for each pixel of a result: in its encoder at once, and in the file.
_ENCODING = {
    "jpeg": (4, 1.0),
    "png": (4, 2.5),
    "webp": (11, 0.5),
    "gif": (8, 0.8),
    "mp4": (24, 0.3),
    "zip": (7, 2.0),
    "strip": (4, 4 + 2.0),  # a strip is one picture until it is written
}
_READ_TOGETHER = 250 * MB
_KEPT_PIXELS = 4_000_000


def reads_together(photos: Sequence[Photo]) -> bool:
    """Whether a source and its driver are small enough to be decoded at the same time."""
    return sum(photo.reading_bytes for photo in photos) <= _READ_TOGETHER


def keeps_frames(source: Source, options: InterpolateOptions) -> bool:
    return options.k * _result(source)[0] <= _KEPT_PIXELS


def most_bytes(photos: Sequence[Photo], side: int | None, options: DrawOptions) -> int:
    """The peak, for crops of `side` or with None for the whole photo, wherever the head is."""
    photo = photos[0]
    reading = (sum if reads_together(photos) else max)(each.reading_bytes for each in photos)
    if side:
        return max(reading, _drawing(side**2, 3, round(MOST_ZOOM * side) ** 2, options))
    count, bands = photo.pixel_count, photo.most_bands
    # The square can exceed the photo.
    square = min(4 * count, LARGEST_CROP**2)
    return max(reading, photo.whole_bytes, _drawing(count, bands, square, options))


def fitted_bytes(source: Source, options: InterpolateOptions) -> int:
    """What a morph still needs once its photos are freed and its head's size is known."""
    return source.patch.pixels.nbytes + _drawing(*_result(source), source.size**2, options)


def _result(source: Source) -> tuple[int, int]:
    """Its pixels and bands."""
    if source.whole:
        height, width, bands = source.whole.pixels.shape
        return height * width, bands
    return (source.view.size if source.view else source.size) ** 2, 3


def _drawing(pixels: int, bands: int, square: int, options: DrawOptions) -> int:
    drawing = _SQUARE * square + 2 * bands * pixels
    if not isinstance(options, InterpolateOptions):
        return round(max(drawing, (bands + sum(_ENCODING[options.format_for(bands)])) * pixels))
    encoder, file = _ENCODING[options.format]
    frames = options.k * (1 + options.loop)
    kept = bands * min(options.k * pixels, _KEPT_PIXELS)
    return round(drawing + kept + (encoder + frames * file) * pixels)
