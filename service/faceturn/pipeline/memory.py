"""The memory that a request will take, from its photos' headers, its options and its head."""

from collections.abc import Sequence
from dataclasses import dataclass

from faceturn.choices import ClipFormat
from faceturn.geometry.crop import head_crop
from faceturn.geometry.warp.blend import FINEST_SURFACE
from faceturn.imaging.photo import Photo
from faceturn.models.catalog import Model
from faceturn.models.guided import Warp
from faceturn.options import FitOptions, InterpolateOptions, StillOptions
from faceturn.pipeline.fit import Source, head_of
from faceturn.pipeline.frame import MOST_ZOOM
from faceturn.pipeline.locate import LARGEST_CROP, LocatedFace, reduction_to
from faceturn.settings import MB

# Bytes for each pixel of the square that a head is drawn on: to keep it fitted, to draw a frame and
# compose it, and for that frame's surface.
_FITTED, _FRAME, _SURFACE = 5, 7, 76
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
_CLIP_MP4 = 0.06  # in the file, where little changes from one frame to the next
_PATCH_SIDES = 6  # of a crop's side: the most of a photo that is read for it
_EXTENDED = 5  # times its pixels: a photo of only a face, carried on around the head
_USUAL_UPLOADS = 64 * MB
_READ_TOGETHER = 250 * MB
_KEPT_PIXELS = 4_000_000


@dataclass(frozen=True)
class ClipLoad:
    """Of all that a clip takes, only the result's file grows with its `count` of frames."""

    count: int
    decoding_bytes: int
    threads: int
    format: ClipFormat


def upload_bytes(clip: object) -> int:
    """What a clip's file in memory takes beyond the uploads that any request may have."""
    return max(len(clip) - _USUAL_UPLOADS, 0) if isinstance(clip, bytes) else 0


def reads_together(photos: Sequence[Photo]) -> bool:
    """Whether a source and its driver are small enough to be decoded at the same time."""
    return sum(photo.reading_bytes for photo in photos) <= _READ_TOGETHER


def keeps_frames(source: Source, options: InterpolateOptions) -> bool:
    return options.k * _result(source)[0] <= _KEPT_PIXELS


def first_bytes(
    photos: Sequence[Photo], model: Model, options: FitOptions, clip: ClipLoad | None = None
) -> int:
    """A crop's peak, wherever the head is. For a whole photo, what it takes with no head at all."""
    photo = photos[0]
    reading = (sum if reads_together(photos) else max)(each.reading_bytes for each in photos)
    if not options.side:
        return max(reading, _whole(photo, model, 1, options, clip))
    side = model.size_for(options.side)
    readable = photo.pixel_count * (1 if options.frame == "head" else _EXTENDED)
    patch = 3 * min(readable, (_PATCH_SIDES * side) ** 2)
    squares = range(round(MOST_ZOOM * side), side, -side // 16)
    drawing = max(_drawing(side**2, 3, model, square, options, clip) for square in squares)
    return max(reading, patch + max(4 * photo.pixel_count, drawing))


def whole_bytes(
    face: LocatedFace, model: Model, options: FitOptions, clip: ClipLoad | None = None
) -> int:
    """A whole photo's peak, once its head's size is known."""
    side = head_crop(head_of(face)).side
    return _whole(face.photo, model, side // reduction_to(side, LARGEST_CROP), options, clip)


def fitted_bytes(source: Source, options: InterpolateOptions) -> int:
    """What a morph still needs once its photos are freed."""
    pixels, bands = _result(source)
    held = source.patch.pixels.nbytes + (bands * pixels if source.whole else 0)
    return held + _drawing(pixels, bands, source.model, source.size, options)


def _result(source: Source) -> tuple[int, int]:
    """Its pixels and bands."""
    if source.whole:
        height, width, bands = source.whole.pixels.shape
        return height * width, bands
    return (source.view.size if source.view else source.size) ** 2, 3


def _whole(
    photo: Photo, model: Model, square: int, options: FitOptions, clip: ClipLoad | None = None
) -> int:
    pixels, bands = photo.pixel_count, photo.most_bands
    # Transparency is fitted and drawn as a second picture.
    drawing = (
        _drawing(pixels, bands, model, square, options, clip) + (bands - 3) * _FITTED * square**2
    )
    return max(photo.whole_bytes, 3 * min(square**2, pixels) + bands * pixels + drawing)


def _drawing(
    pixels: int,
    bands: int,
    model: Model,
    square: int,
    options: FitOptions,
    clip: ClipLoad | None = None,
) -> int:
    """Beyond the photo and its patch, for results of `pixels` drawn on a `square` of that side."""
    fitted = _FITTED * square**2
    frame = _FRAME * square**2 + _SURFACE * min(square, FINEST_SURFACE) ** 2
    if clip:
        encoder, file = _ENCODING[clip.format]
        written = clip.count * (_CLIP_MP4 if clip.format == "mp4" else file)
        # Each thread draws one frame, and has two more that wait.
        held = (3 * clip.threads + 2) * bands + encoder + written
        return round(fitted + clip.threads * frame + held * pixels + clip.decoding_bytes)
    if isinstance(options, StillOptions):
        return round(max(fitted + frame, sum(_ENCODING[options.format_for(bands)]) * pixels))
    if not isinstance(options, InterpolateOptions):
        return fitted + frame
    at_once = model.system.frames_at_once(square) if isinstance(model.system, Warp) else 1
    encoder, file = _ENCODING[options.format]
    written = options.k * (1 + options.loop) * file * pixels
    kept = bands * min(options.k * pixels, _KEPT_PIXELS)
    return round(fitted + at_once * frame + kept + (bands + encoder) * pixels + written)
