"""A source that is fitted once, for any number of calls."""

import os
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from faceturn.imaging.photo import Photo, PhotoLike
from faceturn.options import FitOptions
from faceturn.settings import EngineSettings

_MOST_FITS = 4


class KeptSource:
    """From `Engine.fit`. Threads may share it.

    The options that it was fitted with are the defaults of every call that takes it. A call that
    needs another fit, such as one for another size, makes that and keeps it too.
    """

    def __init__(self, photo: PhotoLike, options: FitOptions, limits: EngineSettings) -> None:
        """It has a copy of the photo, as the caller's may change."""
        read = partial(
            Photo, field="source", max_bytes=limits.max_bytes, max_pixels=limits.max_pixels
        )
        if isinstance(photo, str | os.PathLike):
            with Path(photo).open("rb") as file:
                photo = file.read(limits.max_bytes + 1)
        self.photo = photo if isinstance(photo, bytes) else read(photo).whole()
        self.opened = read(self.photo)
        self._defaults = options.model_dump(exclude_unset=True)
        self._fits: dict[object, Any] = {}
        self._lock = threading.Lock()

    def with_defaults(self, given: Mapping[str, Any], *, is_pfa: bool) -> dict[str, Any]:
        """Less those that the call rules out."""
        unfit = set() if is_pfa else {"model"}
        if given.get("output") == "photo":
            unfit |= {"size", "frame"}
        elif given.keys() & {"size", "frame"} or given.get("stage") == "sketch":
            unfit.add("output")
        return {name: value for name, value in self._defaults.items() if name not in unfit} | {
            **given
        }

    def fitted[Fitted](
        self, system: object, options: FitOptions, fit: Callable[[], Fitted]
    ) -> Fitted:
        key = system, options.face, options.side, options.frame
        with self._lock:
            self._fits[key] = self._fits.pop(key, None) or fit()
            if len(self._fits) > _MOST_FITS:
                del self._fits[next(iter(self._fits))]
            return self._fits[key]


SourceLike = PhotoLike | KeptSource


def defaulted(
    source: SourceLike, given: Mapping[str, Any], *, is_pfa: bool = True
) -> Mapping[str, Any]:
    return source.with_defaults(given, is_pfa=is_pfa) if isinstance(source, KeptSource) else given


def photo_of(source: SourceLike) -> PhotoLike:
    return source.photo if isinstance(source, KeptSource) else source
