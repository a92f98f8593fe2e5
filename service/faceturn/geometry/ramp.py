"""The soft threshold that the geometry uses throughout."""

import numpy as np
from numpy.typing import ArrayLike

from faceturn.arrays import Floats


def ramp(value: ArrayLike, zero: float, one: float) -> Floats:
    """0 at `zero` and beyond, 1 at `one` and beyond, and a smooth step between."""
    share = np.minimum(np.maximum((np.asarray(value) - zero) / (one - zero), 0), 1)
    return share * share * (3 - 2 * share)
