"""A source's own upper teeth. They hang from the skull, so they keep their size as lips move."""

from dataclasses import dataclass

import numpy as np

from faceturn.arrays import Floats
from faceturn.geometry.ramp import ramp

FILLED = 0.7  # of a source's opening, from the top
SHOWN_CM = (0.3, 0.55)  # the gaps between which its teeth come into view
FULLEST = 0.85  # of a narrower opening; the rest holds what the lower lip is hiding
CLEAR_CM, SOFT_CM = 0.7, 0.07


@dataclass(frozen=True)
class Teeth:
    """Their share of the opening's height, where they belong and where the warp puts them."""

    share: float
    warped: float
    shown: float = 1.0

    @classmethod
    def of(cls, was: float, now: float) -> "Teeth":
        """From the source's gap between the lips, and the target's."""
        stretch, shown = (now + 0.01) / (was + 0.01), float(ramp(was, *SHOWN_CM))
        share = min(FILLED / stretch, FULLEST)
        return cls(share, share + (share * stretch - share) * shown, shown)

    def below(self, lips: Floats, shape: tuple[int, int], density: float) -> Floats:
        """0 on them and above, and 1 under them. `lips` are the opening's edges, in a tile."""
        down, height = _in_opening(lips, shape)
        edge = self.share * height / density - (1 - self.shown) * CLEAR_CM
        return ramp(down / density - edge, -SOFT_CM, SOFT_CM)

    def flow(self, lips: Floats, shape: tuple[int, int]) -> Floats:
        """2 x rows x columns: where each of a tile's pixels is to be read in the warp."""
        down, height = _in_opening(lips, shape)
        moved = np.interp(down / height, (0, self.share, 1), (0, self.warped - self.share, 0))
        return np.stack([0 * down, moved * height], dtype=np.float32)


def _in_opening(lips: Floats, shape: tuple[int, int]) -> tuple[Floats, Floats]:
    """How far each pixel is under the upper lip, and how far the lower lip is in each column."""
    rows, columns = (np.arange(n) + 0.5 for n in shape)
    upper, lower = (np.interp(columns, np.maximum.accumulate(x), y) for x, y, _ in lips.mT)
    return rows[:, None] - upper, np.maximum(lower - upper, 1e-3)
