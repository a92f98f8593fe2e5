"""Drawing by lot."""

import numpy as np
from numpy.random import Generator

from faceturn.arrays import Floats


def draw_row(odds: Floats, rng: Generator) -> int:
    cumulative = np.cumsum(odds)
    return int(np.searchsorted(cumulative, rng.random() * cumulative[-1], side="right"))
