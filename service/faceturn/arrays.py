"""Names for the kinds of array that cross module borders."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""Height x width x RGB, upright sRGB. Pixel (row, column) has its centre at x = column + 0.5."""

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]

Inputs = Mapping[str, NDArray[Any]]
"""A network's inputs by name, each with a batch axis."""
