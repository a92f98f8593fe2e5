"""What the pipeline asks of a system."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from faceturn.arrays import Pixels
from faceturn.errors import InvalidParameter
from faceturn.geometry.crop import Crop
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target


class Renderer(ABC):
    """All that a system keeps of one source. It never changes, so threads may share it."""

    @abstractmethod
    def render(self, targets: Sequence[Target]) -> Iterator[Pixels]:
        """The system's crop, once for each target. Several targets are a morph's even steps."""

    def sketch(self, target: Target) -> Pixels:
        """G_m's drawing of the system's crop in the target's pose."""
        raise InvalidParameter("This model draws no sketch.", "stage")

    def warper(self, square: Pixels) -> Callable[[Target], Pixels]:
        """Moves another picture of the crop as the head is moved, and paints nothing."""
        raise InvalidParameter("This model draws only its own crop.", "output")


class System(Protocol):
    def crop(self, head: Head) -> Crop:
        """The square that it reads of a source."""

    def framing(self, source: Head, turned: Head) -> Crop:
        """The square that a rendering shows."""

    def fit(self, pixels: Pixels, head: Head, size: int) -> Renderer:
        """Do all the work that no target changes, for renderings of `size`."""
