"""The four operations. The HTTP service and the command line are thin layers over this class."""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

from faceturn.errors import InvalidParameter, SetupError, TooLarge
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import morph
from faceturn.imaging.animation import check_format
from faceturn.imaging.photo import Photo, PhotoLike
from faceturn.keywords import takes_driver, takes_source
from faceturn.models.catalog import Catalog, Model, ModelInfo
from faceturn.options import (
    DrawOptions,
    FrontalizeOptions,
    InterpolateOptions,
    PictureOptions,
    ReenactOptions,
    StillOptions,
    TargetOptions,
)
from faceturn.pipeline.compose import compose
from faceturn.pipeline.fit import Source, fit, fit_driver, head_of
from faceturn.pipeline.locate import LARGEST_CROP, DetectedFace, LocatedFace, locate, locate_all
from faceturn.pipeline.read import read
from faceturn.pipeline.render import Frame, render, render_morph, render_sketch
from faceturn.pipeline.retarget import retarget, retarget_frontal
from faceturn.results import Analysis, Face, Morph, Picture
from faceturn.runtime import parity
from faceturn.runtime.batcher import Watcher
from faceturn.runtime.device import choose_device
from faceturn.runtime.network import Runtime
from faceturn.scheduling.job import current_job, stage
from faceturn.settings import EngineSettings
from faceturn_weights import FACES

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
        self.finder = FaceFinder(self.runtime, settings.landmarker)
        self.catalog = Catalog(settings.models, self.runtime, self.finder)
        if settings.fp16:
            parity.use_half_precision(self.runtime, parity.record(self.runtime, self.warm_up))

    @property
    def models(self) -> list[ModelInfo]:
        return [model.info for model in self.catalog.models.values()]

    @takes_driver(lambda: ReenactOptions)
    def reenact(
        self, source: PhotoLike, driver: PhotoLike | None = None, **options: Any
    ) -> Picture:
        """The source's person with the driver's pose and expression, or at the angles given."""
        return self._reenact(ReenactOptions.parse(options), source, driver)

    @takes_driver(lambda: InterpolateOptions)
    def interpolate(
        self, source: PhotoLike, driver: PhotoLike | None = None, **options: Any
    ) -> Morph:
        """`k` even steps from the source as it is to what `reenact` gives."""
        return self._interpolate(InterpolateOptions.parse(options), source, driver)

    @takes_source(lambda: FrontalizeOptions)
    def frontalize(self, source: PhotoLike, **options: Any) -> Picture:
        """The source's person seen from the front, or from `yaw`."""
        return self._frontalize(FrontalizeOptions.parse(options), source)

    def analyze(self, source: PhotoLike) -> Analysis:
        """Every face in a photo, largest first, with its pose and 68 landmarks."""
        photo = read(source, "source", self.settings)
        current_job().begin(photo.reading_bytes)
        return Analysis([_describe(face) for face in locate_all(self.finder, photo)])

    def draw(
        self, options: DrawOptions, source: PhotoLike, driver: PhotoLike | None = None
    ) -> Picture | Morph:
        """The operation that some options belong to, for a caller who has parsed them."""
        match options:
            case ReenactOptions():
                return self._reenact(options, source, driver)
            case InterpolateOptions():
                return self._interpolate(options, source, driver)
            case FrontalizeOptions():
                return self._frontalize(options, source)

    def warm_up(self) -> None:
        """Draw a face with every model, so that no caller waits for code to be compiled."""
        try:
            self.runtime.warm(FACES)
            self.analyze(_WARM_UP_PHOTO)
            for model in self.models:
                with self.catalog.trying(model.name) as bundle:
                    self.runtime.warm(bundle)
                    self._try_out(model)
        except Exception as error:
            raise SetupError(
                f"Warm-up could not draw a face ({error!r}). Export your own bundles again with "
                "this version, or reinstall Faceturn; on a GPU, try `--device cpu`."
            ) from error

    def _try_out(self, model: ModelInfo) -> None:
        for output in model.options["output"]:
            if model.system == "pfa":
                self.reenact(_WARM_UP_PHOTO, _WARM_UP_PHOTO, model=model.name, output=output)
                self.reenact(_WARM_UP_PHOTO, model=model.name, output=output, yaw=10)
            else:
                self.frontalize(_WARM_UP_PHOTO, model=model.name, output=output)

    def _reenact(
        self, options: ReenactOptions, photo: PhotoLike, driver: PhotoLike | None
    ) -> Picture:
        model, options = self.catalog.choose_for("pfa", options)
        source, driving = self._fit_driven(model, options, photo, driver, frames=1)
        target = retarget(source, driving, options)
        with stage("draw"):
            return _picture(render(source, target), options)

    def _interpolate(
        self, options: InterpolateOptions, photo: PhotoLike, driver: PhotoLike | None
    ) -> Morph:
        model, options = self.catalog.choose_for("pfa", options)
        check_format(options.format, loop=options.loop)
        source, driving = self._fit_driven(model, options, photo, driver, frames=options.k)
        steps = morph(source.head, retarget(source, driving, options), options.k)
        frames = []
        with stage("draw"):
            for frame in render_morph(source, steps):
                frames.append(compose(frame))
                if len(frames) < len(steps):
                    current_job().pause()
        return Morph(
            frames, model.info.name, source.crop, options.format, options.fps, options.loop
        )

    def _frontalize(self, options: FrontalizeOptions, photo: PhotoLike) -> Picture:
        model, options = self.catalog.choose_for("dgpr", options)
        opened = read(photo, "source", self.settings)
        self._begin([opened], model, options, frames=1)
        source = fit(locate(self.finder, opened, options.face), model, options.side)
        target = retarget_frontal(source, options)
        with stage("draw"):
            frame = (render_sketch if options.stage == "sketch" else render)(source, target)
            return _picture(frame, options)

    def _fit_driven(
        self,
        model: Model,
        options: TargetOptions,
        source: PhotoLike,
        driver: PhotoLike | None,
        frames: int,
    ) -> tuple[Source, Head | None]:
        if driver is None and (options.driver_face or set(options.angles.values()) == {None}):
            raise InvalidParameter("Send a driver photo, or only yaw, pitch or roll.", "driver")
        wanted = [(read(source, "source", self.settings), options.face, "face")]
        if driver is not None:
            wanted.append(
                (read(driver, "driver", self.settings), options.driver_face, "driver_face")
            )
        self._begin([photo for photo, _, _ in wanted], model, options, frames)
        face, *drivers = self.runtime.side_by_side(lambda each: locate(self.finder, *each), wanted)
        driving = fit_driver(drivers.pop()) if drivers else None
        return fit(face, model, options.side), driving

    def _begin(
        self, photos: Sequence[Photo], model: Model, options: PictureOptions, frames: int
    ) -> None:
        """Refuse a morph that is too large, and wait for the memory that the work will take."""
        side = options.side and model.size_for(options.side)
        result = frames * (side**2 if side else photos[0].pixel_count)
        if frames > 1 and result > self.settings.max_morph_pixels:
            raise TooLarge(
                f"{frames} such frames are {result:,} pixels, and the limit is "
                f"{self.settings.max_morph_pixels:,}. Ask for fewer or smaller frames.",
                "k",
            )
        square = 0 if side else min(4 * photos[0].pixel_count, LARGEST_CROP**2)
        reading = sum(photo.reading_bytes for photo in photos)
        current_job().begin(reading + _RESULT_BYTES * result + _SQUARE_BYTES * square)


def _picture(frame: Frame, options: StillOptions) -> Picture:
    pixels, source = compose(frame), frame.source
    return Picture(pixels, source.model.info.name, source.crop, options.format_for(pixels.shape[2]))


def _describe(face: DetectedFace) -> Face:
    x0, y0, x1, y1 = (round(edge, 2) for edge in face.detection.box)
    box, score = (x0, y0, x1, y1), round(face.detection.score, 4)
    if not isinstance(face, LocatedFace):
        return Face(box, score)
    head = head_of(face)
    yaw, pitch, roll = (round(angle, 2) for angle in astuple(head.pose))
    landmarks = [(round(x, 2), round(y, 2)) for x, y in head.landmarks.tolist()]
    return Face(box, score, yaw, pitch, roll, landmarks)
