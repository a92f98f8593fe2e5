"""The operations. The HTTP service and the command line are thin layers over this class."""

import io
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from faceturn.errors import SetupError
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.crop import Crop
from faceturn.geometry.head.retarget import morph
from faceturn.imaging.animation import FrameSequence, check_format
from faceturn.imaging.clip import ClipLike, ClipLimits
from faceturn.imaging.containers import open_clip
from faceturn.imaging.encode import check_quality
from faceturn.imaging.photo import PhotoLike
from faceturn.kept import KeptSource, SourceLike, defaulted, photo_of
from faceturn.keywords import takes_clip, takes_driver, takes_source
from faceturn.models.catalog import Catalog, ModelInfo
from faceturn.options import (
    AnimateOptions,
    DrawOptions,
    FitOptions,
    FrontalizeOptions,
    InterpolateOptions,
    LiveOptions,
    ReenactOptions,
    StillOptions,
)
from faceturn.pipeline import memory
from faceturn.pipeline.animate import Animator, Progress, timeouts_for, write_clip
from faceturn.pipeline.compose import MorphFrames, compose
from faceturn.pipeline.describe import describe, rounded
from faceturn.pipeline.intake import Intake
from faceturn.pipeline.locate import locate_all
from faceturn.pipeline.read import read
from faceturn.pipeline.render import Frame, render, render_sketch
from faceturn.pipeline.retarget import retarget, retarget_frontal
from faceturn.pipeline.track import TRACKED_SIDE, Track
from faceturn.results import Analysis, Animation, Morph, Picture, Video
from faceturn.runtime import parity
from faceturn.runtime.batcher import Watcher
from faceturn.runtime.device import choose_device
from faceturn.runtime.network import Runtime
from faceturn.scheduling.job import current_job, stage
from faceturn.settings import EngineSettings
from faceturn_weights import FACES

_WARM_UP_PHOTO = Path(__file__).with_name("warm_up.jpg")
_MOST_DRAWING_THREADS = 4  # any more would only wait for the GIL


class Engine:
    """Make one and share it: calls block, and calls from several threads are batched.

    A photo is a file's bytes, a path, a Pillow image or an RGB array, and a clip is a path or
    bytes. What cannot be done raises a `faceturn.errors.RequestError`.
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
        self._intake = Intake(settings, self.finder, self.runtime)
        if settings.fp16:
            parity.use_half_precision(self.runtime, parity.record(self.runtime, self.warm_up))

    @property
    def models(self) -> list[ModelInfo]:
        return [model.info for model in self.catalog.models.values()]

    @takes_driver(lambda: ReenactOptions)
    def reenact(
        self, source: SourceLike, driver: PhotoLike | None = None, **options: Any
    ) -> Picture:
        """The source's person with the driver's pose and expression, or at the angles given."""
        return self._reenact(ReenactOptions.parse(defaulted(source, options)), source, driver)

    @takes_driver(lambda: InterpolateOptions)
    def interpolate(
        self, source: SourceLike, driver: PhotoLike | None = None, **options: Any
    ) -> Morph:
        """`k` even steps from the source as it is to what `reenact` gives."""
        parsed = InterpolateOptions.parse(defaulted(source, options))
        animation = self._interpolate(parsed, source, driver)
        return Morph(**vars(replace(animation, frames=list(animation.frames))))

    @takes_source(lambda: FrontalizeOptions)
    def frontalize(self, source: SourceLike, **options: Any) -> Picture:
        """The source's person seen from the front, or from `yaw`."""
        parsed = FrontalizeOptions.parse(defaulted(source, options, is_pfa=False))
        return self._frontalize(parsed, source)

    @takes_clip(lambda: AnimateOptions)
    def animate(self, source: SourceLike, driver: ClipLike, **options: Any) -> Video:
        """The source's person moving as the person in a clip does, with its timing and sound."""
        parsed, file = AnimateOptions.parse(defaulted(source, options)), io.BytesIO()
        return Video(*self.write_clip(file, parsed, source, driver), parsed.format, file.getvalue())

    @takes_source(lambda: LiveOptions)
    def live(self, source: SourceLike, **options: Any) -> Animator:
        """As `animate`, for frames that are fed one at a time, as from a camera."""
        model, parsed = self.catalog.choose_for(
            "pfa", LiveOptions.parse(defaulted(source, options))
        )
        fitted = self._intake.fitted(model, parsed, source, self._intake.open(source))
        return Animator(fitted, Track(self.finder, self.settings, parsed), parsed, self.settings)

    @takes_source(lambda: FitOptions)
    def fit(self, source: SourceLike, **options: Any) -> KeptSource:
        """Do all the work that no pose changes. Every method takes the result as its `source`."""
        parsed = FitOptions.parse(options)
        kept = KeptSource(photo_of(source), parsed, self.settings)
        self._intake.fitted(*self.catalog.choose_for("pfa", parsed), kept, kept.opened)
        return kept

    def analyze(self, source: SourceLike) -> Analysis:
        """Every face in a photo, largest first, with its pose and 68 landmarks."""
        photo = read(photo_of(source), "source", self.settings)
        current_job().begin(photo.reading_bytes)
        return Analysis([describe(face) for face in locate_all(self.finder, photo)])

    def draw(
        self, options: DrawOptions, source: SourceLike, driver: PhotoLike | None = None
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

    def write_clip(
        self,
        file: BinaryIO,
        options: AnimateOptions,
        source: SourceLike,
        driver: ClipLike,
        *,
        limits: ClipLimits | None = None,
        progress: Progress = lambda done, count: None,
    ) -> tuple[str, Crop | None]:
        """As `animate`, to a new file that can seek. Gives the model's name and the crop."""
        model, options = self.catalog.choose_for("pfa", options)
        check_format(options.format, loop=False)
        check_quality(options.format, options.quality)
        photo, threads = self._intake.open(source), min(self.runtime.threads, _MOST_DRAWING_THREADS)
        with stage("decode"):
            limits = limits or ClipLimits(self.settings.max_pixels)
            clip = open_clip(driver, limits, TRACKED_SIDE)
        reading = clip.decoding_bytes + memory.upload_bytes(driver)
        load = memory.ClipLoad(clip.count, reading, threads, options.format)
        current_job().timeouts = timeouts_for(clip, options.side or math.isqrt(photo.pixel_count))
        current_job().begin(memory.first_bytes([photo], model, options, load), is_long=True)
        fitted = self._intake.fitted(model, options, source, photo, load)
        track = Track(self.finder, self.settings, options)
        rest = write_clip(file, fitted, clip, track, options, threads, progress)
        return model.info.name, fitted.crop(rest)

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
                # Far enough for every painter to have work.
                yaw = min(35, model.pose_range.yaw, model.pose_range.turn - 10)
                mouth = float("mouth" in model.controls)
                self.reenact(_WARM_UP_PHOTO, model=model.name, output=output, yaw=yaw, mouth=mouth)
            else:
                self.frontalize(_WARM_UP_PHOTO, model=model.name, output=output)

    def _reenact(
        self, options: ReenactOptions, photo: SourceLike, driver: PhotoLike | None
    ) -> Picture:
        model, options = self.catalog.choose_for("pfa", options)
        source, driving = self._intake.for_drawing(model, options, photo, driver)
        target = retarget(source, driving, options)
        with stage("draw"):
            return _picture(render(source, target), options, photo)

    def _interpolate(
        self, options: InterpolateOptions, photo: SourceLike, driver: PhotoLike | None
    ) -> Animation[FrameSequence]:
        model, options = self.catalog.choose_for("pfa", options)
        check_format(options.format, loop=options.loop)
        source, driving = self._intake.for_drawing(model, options, photo, driver)
        current_job().keep(memory.fitted_bytes(source, options))
        steps = morph(source.head, retarget(source, driving, options), options.k)
        frames: FrameSequence = MorphFrames(source, steps)
        # A GIF's palette and a loop's way back read frames again, which would draw them again.
        if memory.keeps_frames(source, options):
            frames = list(frames)
        how = options.format, options.fps, options.loop, options.quality
        return Animation(frames, model.info.name, source.crop(steps[-1]), *how)

    def _frontalize(self, options: FrontalizeOptions, photo: SourceLike) -> Picture:
        model, options = self.catalog.choose_for("dgpr", options)
        source, _ = self._intake.for_drawing(model, options, photo, None)
        target = retarget_frontal(source, options)
        with stage("draw"):
            frame = (render_sketch if options.stage == "sketch" else render)(source, target)
            return _picture(frame, options, photo)


def _picture(frame: Frame, options: StillOptions, photo: SourceLike) -> Picture:
    pixels, source = compose(frame, in_place=not isinstance(photo, KeptSource)), frame.source
    return Picture(
        pixels,
        source.model.info.name,
        source.crop(frame.target),
        options.format_for(pixels.shape[2]),
        rounded(frame.target.pose),
        options.quality,
        source.whole.compression if source.whole else None,
    )
