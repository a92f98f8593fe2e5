"""The soft threshold that the geometry uses throughout."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from faceturn.arrays import Floats


def ramp(value: ArrayLike, zero: float, one: float) -> Floats:
    """0 at `zero` and beyond, 1 at `one` and beyond, and a smooth step between."""
    if isinstance(value, float):  # a tenth of the time that NumPy takes over one number
        share: Any = np.float64(min(max((value - zero) / (one - zero), 0), 1))
    else:
        share = np.minimum(np.maximum((np.asarray(value) - zero) / (one - zero), 0), 1)
    return share * share * (3 - 2 * share)
