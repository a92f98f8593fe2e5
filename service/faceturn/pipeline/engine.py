"""The four operations. The HTTP service and the command line are thin layers over this class."""

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, replace
from operator import call
from pathlib import Path
from typing import Any

import numpy as np

from faceturn.errors import InvalidParameter, SetupError, TooLarge
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.head.retarget import morph
from faceturn.imaging.animation import FrameSequence, check_format
from faceturn.imaging.encode import check_quality
from faceturn.imaging.photo import Photo, PhotoLike
from faceturn.keywords import takes_driver, takes_source
from faceturn.models.catalog import Catalog, Model, ModelInfo
from faceturn.options import (
    DrawOptions,
    FrontalizeOptions,
    InterpolateOptions,
    ReenactOptions,
    StillOptions,
)
from faceturn.pipeline import memory
from faceturn.pipeline.compose import MorphFrames, compose
from faceturn.pipeline.fit import Source, fit, fit_driver, head_of
from faceturn.pipeline.locate import DetectedFace, LocatedFace, locate, locate_all
from faceturn.pipeline.read import read
from faceturn.pipeline.render import Frame, render, render_sketch
from faceturn.pipeline.retarget import retarget, retarget_frontal
from faceturn.results import Analysis, Animation, Face, Morph, Picture
from faceturn.runtime import parity
from faceturn.runtime.batcher import Watcher
from faceturn.runtime.device import choose_device
from faceturn.runtime.network import Runtime
from faceturn.scheduling.job import current_job, stage
from faceturn.settings import EngineSettings
from faceturn_weights import FACES

_WARM_UP_PHOTO = Path(__file__).with_name("warm_up.jpg")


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
        animation = self._interpolate(InterpolateOptions.parse(options), source, driver)
        return Morph(**vars(replace(animation, frames=list(animation.frames))))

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
    ) -> Picture | Animation[FrameSequence]:
        """The operation that some options belong to, for a caller who has parsed them.

        A large morph's frames are drawn only as they are encoded.
        """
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
        source, driving = self._fit_driven(model, options, photo, driver)
        target = retarget(source, driving, options)
        with stage("draw"):
            return _picture(render(source, target), options)

    def _interpolate(
        self, options: InterpolateOptions, photo: PhotoLike, driver: PhotoLike | None
    ) -> Animation[FrameSequence]:
        model, options = self.catalog.choose_for("pfa", options)
        check_format(options.format, loop=options.loop)
        source, driving = self._fit_driven(model, options, photo, driver)
        current_job().keep(memory.fitted_bytes(source, options))
        steps = morph(source.head, retarget(source, driving, options), options.k)
        frames: FrameSequence = MorphFrames(source, steps)
        # A GIF's palette and a loop's way back read frames again, which would draw them again.
        if memory.keeps_frames(source, options):
            frames = list(frames)
        how = options.format, options.fps, options.loop, options.quality
        return Animation(frames, model.info.name, source.crop(steps[-1]), *how)

    def _frontalize(self, options: FrontalizeOptions, photo: PhotoLike) -> Picture:
        model, options = self.catalog.choose_for("dgpr", options)
        opened = read(photo, "source", self.settings)
        self._begin([opened], model, options)
        source = _fit(self._locate(opened, options), model, options)
        target = retarget_frontal(source, options)
        with stage("draw"):
            frame = (render_sketch if options.stage == "sketch" else render)(source, target)
            return _picture(frame, options)

    def _fit_driven(
        self,
        model: Model,
        options: ReenactOptions | InterpolateOptions,
        source: PhotoLike,
        driver: PhotoLike | None,
    ) -> tuple[Source, Head | None]:
        if driver is None and options.needs_driver:
            raise InvalidParameter(
                "Send a driver photo, or only angles and controls, such as yaw or smile.", "driver"
            )
        photos = [read(source, "source", self.settings)]
        if driver is not None:
            photos.append(read(driver, "driver", self.settings))
        self._begin(photos, model, options)
        searches: list[Callable[[], Any]] = [
            lambda: self._locate(photos[0], options),
            lambda: fit_driver(locate(self.finder, photos[1], options.driver_face, "driver_face")),
        ]
        if driver is None:
            face, driving = searches[0](), None
        elif memory.reads_together(photos):
            face, driving = self.runtime.side_by_side(call, searches)
        else:
            driving, face = map(call, searches[::-1])
        return _fit(face, model, options), driving

    def _locate(self, photo: Photo, options: DrawOptions) -> LocatedFace:
        face = locate(self.finder, photo, options.face)
        # A whole photo is read anew, and may first wait for its memory with none held.
        return face if options.side else replace(face, seen_in=None)

    def _begin(self, photos: Sequence[Photo], model: Model, options: DrawOptions) -> None:
        """Refuse what cannot be written, and wait for the memory that the work will take."""
        check_quality(options.format, options.quality)
        side = options.side and model.size_for(options.side)
        if is_morph := isinstance(options, InterpolateOptions):
            pixels = options.k * (side**2 if side else photos[0].pixel_count)
            if pixels > self.settings.max_morph_pixels:
                raise TooLarge(
                    f"{options.k} such frames are {pixels:,} pixels, and the limit is "
                    f"{self.settings.max_morph_pixels:,}. Ask for fewer or smaller frames.",
                    "k",
                )
        current_job().begin(memory.first_bytes(photos, model, options), is_long=is_morph)


def _fit(face: LocatedFace, model: Model, options: DrawOptions) -> Source:
    if not options.side:
        current_job().grow(memory.whole_bytes(face, model, options), face.photo.release)
    return fit(face, model, options.side, options.frame)


def _picture(frame: Frame, options: StillOptions) -> Picture:
    pixels, source = compose(frame, in_place=True), frame.source
    return Picture(
        pixels,
        source.model.info.name,
        source.crop(frame.target),
        options.format_for(pixels.shape[2]),
        _rounded(frame.target.pose),
        options.quality,
        source.whole.compression if source.whole else None,
    )


def _rounded(pose: Pose) -> Pose:
    return Pose(*(round(angle, 2) + 0.0 for angle in astuple(pose)))


def _describe(face: DetectedFace) -> Face:
    """In the photo's own frame, however it was turned to fit the face."""
    to_own, corners = face.photo.to_own, np.reshape(face.detection.box, (2, 2))
    x0, y0, x1, y1 = np.sort(to_own.points(corners), axis=0).round(2).ravel().tolist()
    box, score = (x0, y0, x1, y1), round(face.detection.score, 4)
    if not isinstance(face, LocatedFace):
        return Face(box, score)
    head = head_of(face)
    roll = math.remainder(head.pose.roll + 90 * face.photo.quarters, 360)
    landmarks = [(x, y) for x, y in to_own.points(head.landmarks).round(2).tolist()]
    pose = _rounded(replace(head.pose, roll=roll))
    return Face(box, score, pose.yaw, pose.pitch, pose.roll, landmarks)
