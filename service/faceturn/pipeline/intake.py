"""From a call's photos to its fitted source, within the limits and the memory that is free."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import call
from typing import Any

from faceturn.errors import InvalidParameter, TooLarge
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.head.fit import Head
from faceturn.imaging.encode import check_quality
from faceturn.imaging.photo import Photo, PhotoLike
from faceturn.kept import KeptSource, SourceLike
from faceturn.models.catalog import Model
from faceturn.options import DrawOptions, FitOptions, InterpolateOptions, TargetOptions
from faceturn.pipeline import memory
from faceturn.pipeline.fit import Source, fit, fit_driver
from faceturn.pipeline.locate import LocatedFace, locate
from faceturn.pipeline.read import read
from faceturn.runtime.network import Runtime
from faceturn.scheduling.job import current_job
from faceturn.settings import EngineSettings


@dataclass(frozen=True)
class Intake:
    settings: EngineSettings
    finder: FaceFinder
    runtime: Runtime

    def for_drawing(
        self, model: Model, options: DrawOptions, source: SourceLike, driver: PhotoLike | None
    ) -> tuple[Source, Head | None]:
        """The fitted source, and the driver's head."""
        if driver is None and isinstance(options, TargetOptions) and options.needs_driver:
            raise InvalidParameter(
                "Send a driver photo, or only angles and controls, such as yaw or smile.", "driver"
            )
        photos = [self.open(source)]
        if driver is not None:
            photos.append(read(driver, "driver", self.settings))
        self._begin(photos, model, options)

        def driving() -> Head | None:
            if driver is None or not isinstance(options, TargetOptions):
                return None
            return fit_driver(locate(self.finder, photos[1], options.driver_face, "driver_face"))

        if driver is None or isinstance(source, KeptSource) or not memory.reads_together(photos):
            head = driving()
            return self.fitted(model, options, source, photos[0]), head
        searches: list[Callable[[], Any]] = [lambda: self._locate(photos[0], options), driving]
        face, head = self.runtime.side_by_side(call, searches)
        return _fit(face, model, options), head

    def open(self, source: SourceLike) -> Photo:
        if isinstance(source, KeptSource):
            return source.opened
        return read(source, "source", self.settings)

    def fitted(
        self,
        model: Model,
        options: FitOptions,
        source: SourceLike,
        opened: Photo,
        beside: memory.ClipLoad | None = None,
    ) -> Source:
        def anew() -> Source:
            return _fit(self._locate(opened, options), model, options, beside)

        if isinstance(source, KeptSource):
            return source.fitted(model.system, options, anew)
        return anew()

    def _locate(self, photo: Photo, options: FitOptions) -> LocatedFace:
        face = locate(self.finder, photo, options.face)
        # A whole photo is read anew, and may first wait for its memory with none held.
        return face if options.side else replace(face, seen_in=None)

    def _begin(self, photos: list[Photo], model: Model, options: DrawOptions) -> None:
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


def _fit(
    face: LocatedFace, model: Model, options: FitOptions, beside: memory.ClipLoad | None = None
) -> Source:
    if not options.side:
        current_job().grow(memory.whole_bytes(face, model, options, beside), face.photo.release)
    return fit(face, model, options.side, options.frame)
