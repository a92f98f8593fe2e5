"""Stand-ins for the pixels of a hole."""

from typing import Any

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from faceturn.arrays import Floats, Indices, Pixels


def escape(hole: NDArray[Any], deepest: int = 9) -> Floats:
    """x, y moves that fill a hole by reflecting up to `deepest` pixels, which keeps them sharp."""
    inside = (hole > 0.5).astype(np.uint8)
    if inside.all():
        return np.zeros((*hole.shape, 2), np.float32)
    _, labels = cv2.distanceTransformWithLabels(
        inside, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    flow = cv2.GaussianBlur(_reflections(inside, labels, deepest), (7, 7), 1.5)
    return cv2.copyTo(flow, inside, np.zeros_like(flow))


@njit(nogil=True, cache=True)
def _reflections(inside: Pixels, labels: Indices, deepest: int) -> Floats:
    """To the nearest pixel outside (`labels` counts from 1), and as far again if that is too."""
    outside = np.flatnonzero(inside == 0)
    side = len(inside)
    flow = np.zeros((side, side, 2), np.float32)
    for y in range(side):
        for x in range(side):
            if inside[y, x]:
                row, column = divmod(outside[labels[y, x] - 1], side)
                reach = 1 + min(deepest / np.sqrt((row - y) ** 2 + (column - x) ** 2), 1)
                top = min(max(round(y + (row - y) * reach), 0), side - 1)
                left = min(max(round(x + (column - x) * reach), 0), side - 1)
                reach = 1 if inside[top, left] else reach
                flow[y, x, 0], flow[y, x, 1] = (column - x) * reach, (row - y) * reach
    return flow
