"""Types a method's `**options` as the fields of an options class, for editors and type checkers.

The class is given behind a lambda that is never called, so a client need not import pydantic.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from faceturn.imaging.clip import ClipLike
    from faceturn.imaging.photo import PhotoLike
    from faceturn.kept import SourceLike


class SourceMethod[**Fields, Result](Protocol):
    def __call__(self, source: SourceLike, *_: Fields.args, **options: Fields.kwargs) -> Result: ...


class DrivenMethod[**Fields, Result](Protocol):
    def __call__(
        self,
        source: SourceLike,
        driver: PhotoLike | None = None,
        *_: Fields.args,
        **options: Fields.kwargs,
    ) -> Result: ...


class ClipMethod[**Fields, Result](Protocol):
    def __call__(
        self, source: SourceLike, driver: ClipLike, *_: Fields.args, **options: Fields.kwargs
    ) -> Result: ...


def takes_source[**Fields, Result](
    options: Callable[[], Callable[Fields, object]],
) -> Callable[[Callable[..., Result]], SourceMethod[Fields, Result]]:
    return unchanged


def takes_driver[**Fields, Result](
    options: Callable[[], Callable[Fields, object]],
) -> Callable[[Callable[..., Result]], DrivenMethod[Fields, Result]]:
    return unchanged


def takes_clip[**Fields, Result](
    options: Callable[[], Callable[Fields, object]],
) -> Callable[[Callable[..., Result]], ClipMethod[Fields, Result]]:
    return unchanged


def unchanged(function: Any) -> Any:
    return function
