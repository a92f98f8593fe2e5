"""What the engine asks of a system."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from faceturn.arrays import Pixels
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target


class System(Protocol):
    def draw(
        self, pixels: Pixels, head: Head, targets: Sequence[Target], size: int
    ) -> Iterator[Pixels]:
        """The system's crop at `size`, once for each target. Several targets are a morph."""


class Sketcher(Protocol):
    def sketch(self, pixels: Pixels, head: Head, target: Target, size: int) -> Pixels:
        """G_m's drawing of the system's crop in the target's pose."""
