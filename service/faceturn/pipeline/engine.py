"""The four operations. The HTTP service and the command line are thin layers over this class."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack, cast

from faceturn.arrays import Pixels
from faceturn.errors import InvalidParameter, SetupError, TooLarge
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.crop import Crop, head_crop
from faceturn.geometry.head.fit import Head, fit_head
from faceturn.geometry.head.retarget import Target, frontal, morph, retarget
from faceturn.imaging.animation import check_format
from faceturn.imaging.photo import Photo, PhotoLike
from faceturn.models import Sketcher
from faceturn.models.catalog import Catalog, Model, ModelInfo
from faceturn.options import (
    DEFAULT_SIZE,
    FrontalizeOptions,
    InterpolateOptions,
    ReenactOptions,
    StillFormat,
)
from faceturn.pipeline.drawing import Subject, draw
from faceturn.pipeline.locate import LARGEST_CROP, Found, Locator
from faceturn.results import Analysis, Face, Morph, Picture
from faceturn.runtime import parity
from faceturn.runtime.batcher import Watcher
from faceturn.runtime.device import choose_device
from faceturn.runtime.network import Runtime
from faceturn.scheduling.job import current_job, stage
from faceturn.settings import EngineSettings
from faceturn.validation import validate

_AXES = ("yaw", "pitch", "roll")
_WARM_UP_PHOTO = Path(__file__).with_name("warm_up.jpg")
# Bytes for each pixel of the results: the frames, Pillow's copy of them, and the file.
_RESULT_BYTES = 9
# Bytes for each pixel of the square that a whole photo's head is drawn on, which can exceed it.
_SQUARE_BYTES = 12


class Engine:
    """Make one and share it: calls block, and calls from several threads are batched.

    A photo is a file's bytes, a path, a Pillow image or an RGB array. What cannot be done raises
    a `faceturn.errors.RequestError`.
    """

    def __init__(
        self,
        settings: EngineSettings | None = None,
        *,
        watch: Callable[[str], Watcher] = lambda network: Watcher(),
    ) -> None:
        self.settings = settings = settings or EngineSettings()
        device = choose_device(settings.device)
        self.runtime = Runtime(device, settings.threads, settings.max_batch, watch)
        self._finder = FaceFinder(self.runtime, settings.landmarker)
        self._locator = Locator(self._finder)
        self._catalog = Catalog(settings.models, self.runtime, self._finder)
        if settings.fp16:
            parity.use_half_precision(self.runtime, parity.record(self.runtime, self.warm_up))

    @property
    def models(self) -> list[ModelInfo]:
        return [model.info for model in self._catalog.models.values()]

    def reenact(
        self, source: PhotoLike, driver: PhotoLike | None = None, **options: Unpack[ReenactOptions]
    ) -> Picture:
        """The source's person with the driver's pose and expression, or at the angles given."""
        model, asked = self._read("pfa", ReenactOptions, options)
        subject, target = self._aim(model, source, driver, asked, frames=1)
        (pixels,) = self._draw(model, subject, [target])
        return Picture(pixels, model.info.name, subject.crop(model), _format(asked, pixels))

    def interpolate(
        self,
        source: PhotoLike,
        driver: PhotoLike | None = None,
        **options: Unpack[InterpolateOptions],
    ) -> Morph:
        """`k` even steps from the source as it is to what `reenact` gives."""
        model, asked = self._read("pfa", InterpolateOptions, options)
        check_format(asked["format"], loop=asked["loop"])
        subject, target = self._aim(model, source, driver, asked, frames=asked["k"])
        frames = self._draw(model, subject, morph(subject.head, target, asked["k"]))
        playing = {name: asked[name] for name in ("format", "fps", "loop")}
        return Morph(frames, model.info.name, subject.crop(model), **playing)

    def frontalize(self, source: PhotoLike, **options: Unpack[FrontalizeOptions]) -> Picture:
        """The source's person seen from the front, or from `yaw`."""
        model, asked = self._read("dgpr", FrontalizeOptions, options)
        if asked["stage"] == "sketch" and asked["output"] == "photo":
            raise InvalidParameter("A sketch is always a crop. Leave out output=photo.", "stage")
        photo = self._open(source, "source")
        self._begin([photo], asked, frames=1)
        subject = self._subject(photo, asked)
        target = frontal(subject.head, yaw=asked["yaw"], expression=asked["expression"])
        blame = dict.fromkeys(_AXES, "source") | ({"yaw": "yaw"} if asked["yaw"] else {})
        model.check_turn(subject.head.pose, target.pose, blame)
        if asked["stage"] == "sketch":
            with stage("draw"):
                system, patch = cast(Sketcher, model.system), subject.patch.pixels
                pixels = system.sketch(patch, subject.head, target, asked["size"])
        else:
            (pixels,) = self._draw(model, subject, [target])
        return Picture(pixels, model.info.name, subject.crop(model), _format(asked, pixels))

    def analyze(self, source: PhotoLike) -> Analysis:
        """Every face in a photo, largest first, with its pose and 68 landmarks."""
        photo = self._open(source, "source")
        current_job().begin(photo.reading_bytes)
        return Analysis([_describe(found) for found in self._locator.every_face(photo)])

    def warm_up(self) -> None:
        """Draw a face with every model, so that no caller waits for code to be compiled."""
        try:
            self.runtime.warm()
            self.analyze(_WARM_UP_PHOTO)
            for model in self.models:
                for output in model.options["output"]:
                    if model.system == "pfa":
                        self.reenact(
                            _WARM_UP_PHOTO, _WARM_UP_PHOTO, model=model.name, output=output
                        )
                        self.reenact(_WARM_UP_PHOTO, model=model.name, output=output, yaw=10)
                    else:
                        self.frontalize(_WARM_UP_PHOTO, model=model.name, output=output)
        except Exception as error:
            raise SetupError(
                f"Warm-up could not draw a face ({error!r}). Export your own bundles again with "
                "this version, or reinstall Faceturn; on a GPU, try `--device cpu`."
            ) from error

    def _read(
        self, system: str, options: type, given: Mapping[str, Any]
    ) -> tuple[Model, dict[str, Any]]:
        asked: dict[str, Any] = validate(options, given)
        if asked["output"] == "photo" and asked["size"] is not None:
            raise InvalidParameter("output=photo keeps the photo's size. Leave out size.", "size")
        model = self._catalog.choose(system, asked["model"])
        if asked["output"] == "crop":
            asked["size"] = asked["size"] or DEFAULT_SIZE
        return model, model.narrow(asked, given)

    def _open(self, source: PhotoLike, field: str) -> Photo:
        limits = self.settings
        with stage("decode"):
            return Photo(source, field, max_bytes=limits.max_bytes, max_pixels=limits.max_pixels)

    def _begin(self, photos: Sequence[Photo], asked: Mapping[str, Any], frames: int) -> None:
        result = frames * (asked["size"] ** 2 if asked["size"] else photos[0].pixel_count)
        if frames > 1 and result > self.settings.max_morph_pixels:
            raise TooLarge(
                f"{frames} such frames are {result:,} pixels, and the limit is "
                f"{self.settings.max_morph_pixels:,}. Ask for fewer or smaller frames.",
                "k",
            )
        square = 0 if asked["size"] else min(4 * photos[0].pixel_count, LARGEST_CROP**2)
        reading = sum(photo.reading_bytes for photo in photos)
        current_job().begin(reading + _RESULT_BYTES * result + _SQUARE_BYTES * square)

    def _aim(
        self,
        model: Model,
        source: PhotoLike,
        driver: PhotoLike | None,
        asked: Mapping[str, Any],
        frames: int,
    ) -> tuple[Subject, Target]:
        angles = {axis: asked[axis] for axis in _AXES}
        if driver is None and (asked["driver_face"] or set(angles.values()) == {None}):
            raise InvalidParameter("Send a driver photo, or only yaw, pitch or roll.", "driver")
        photos = [self._open(source, "source")]
        photos += [] if driver is None else [self._open(driver, "driver")]
        self._begin(photos, asked, frames)
        subject, driving = self._fit_both(asked, *photos)
        target = retarget(
            subject.head, driving, transfer=asked["transfer"], strength=asked["strength"], **angles
        )
        blame = {axis: "driver" if angle is None else axis for axis, angle in angles.items()}
        model.check_turn(subject.head.pose, target.pose, blame)
        return subject, target

    def _fit_both(
        self, asked: Mapping[str, Any], source: Photo, driver: Photo | None = None
    ) -> tuple[Subject, Head | None]:
        if driver is None:
            return self._subject(source, asked), None
        fits = [lambda: self._subject(source, asked), lambda: self._driver(driver, asked)]
        subject, driving = self.runtime.side_by_side(lambda fit: fit(), fits)
        return cast(Subject, subject), cast(Head, driving)

    def _subject(self, photo: Photo, asked: Mapping[str, Any]) -> Subject:
        found, points = self._locator.face(photo, asked["face"], "face")
        with stage("fit"):
            head = fit_head(points)
        patch = found.surroundings(head_crop(head), asked["size"])
        one_pixel = Crop(patch.x0, patch.y0, patch.reduction)
        return Subject(photo, patch, one_pixel.local_head(head, 1), asked["size"])

    def _driver(self, photo: Photo, asked: Mapping[str, Any]) -> Head:
        _, points = self._locator.face(photo, asked["driver_face"], "driver_face")
        photo.release()
        with stage("fit"):
            return fit_head(points)

    def _draw(self, model: Model, subject: Subject, targets: Sequence[Target]) -> list[Pixels]:
        frames = []
        with stage("draw"):
            for frame in draw(model.system, self._finder, subject, targets):
                frames.append(frame)
                if len(frames) < len(targets):
                    current_job().pause()
        return frames


def _format(asked: Mapping[str, Any], pixels: Pixels) -> StillFormat:
    default: StillFormat = "png" if pixels.shape[2] == 4 else "jpeg"
    return asked["format"] or default


def _describe(found: Found) -> Face:
    x0, y0, x1, y1 = (round(edge, 2) for edge in found.detection.box)
    box, score = (x0, y0, x1, y1), round(found.detection.score, 4)
    if found.points is None:
        return Face(box, score)
    with stage("fit"):
        head = fit_head(found.points)
    yaw, pitch, roll = (round(getattr(head.pose, axis), 2) for axis in _AXES)
    landmarks = [(round(x, 2), round(y, 2)) for x, y in head.landmarks.tolist()]
    return Face(box, score, yaw, pitch, roll, landmarks)
