"""Bicubic sampling, with OpenCV's kernel."""

import numpy as np
from numba import njit

from faceturn.arrays import Pixels


@njit(nogil=True, cache=True, fastmath=True, inline="always")
def cubic_weights(t: float) -> tuple[float, float, float, float]:
    """Of four pixels in a line, for a place that is `t` of the way from the second to the third."""
    s = 1 - t
    first, last = -0.75 * t * s * s, -0.75 * s * t * t
    second = (1.25 * t - 2.25) * t * t + 1
    return first, second, 1 - first - second - last, last


@njit(nogil=True, cache=True, fastmath=True)
def resample(picture: Pixels, left: float, top: float, step: float, size: int) -> Pixels:
    """A square of RGB whose pixels lie `step` apart. The picture's edge runs on.

    Rows and columns are filtered apart, in a quarter of the time that `cv2.warpAffine` takes.
    """
    height, width, _ = picture.shape
    taps, weights = np.empty((2, size, 4), np.uint64), np.empty((2, size, 4), np.float32)
    for axis, (start, count, stride) in enumerate(((left, width, 3), (top, height, 3 * width))):
        for i in range(size):
            before = np.floor(start + i * step)
            for j, weight in enumerate(cubic_weights(start + i * step - before)):
                taps[axis, i, j] = stride * min(max(int(before) + j - 1, 0), count - 1)
                weights[axis, i, j] = weight
    flat, line = picture.ravel(), np.empty(3 * width, np.float32)
    square, unrounded = np.empty((size, 3 * size), np.uint8), np.empty(3 * size, np.float32)
    for y in range(size):
        (p, q, r, s), (a, b, c, d) = taps[1, y], weights[1, y]
        for k in range(np.uint64(len(line))):
            line[k] = a * flat[p + k] + b * flat[q + k] + c * flat[r + k] + d * flat[s + k]
        for x in range(size):
            p, q, r, s = taps[0, x, 0], taps[0, x, 1], taps[0, x, 2], taps[0, x, 3]
            a, b, c, d = weights[0, x, 0], weights[0, x, 1], weights[0, x, 2], weights[0, x, 3]
            for k in range(np.uint64(3)):
                value = a * line[p + k] + b * line[q + k] + c * line[r + k] + d * line[s + k]
                unrounded[np.uint64(3 * x) + k] = value
        for i in range(3 * size):
            square[y, i] = min(max(unrounded[i] + np.float32(0.5), np.float32(0)), np.float32(255))
    return square.reshape(size, size, 3)


def start_numba() -> None:
    """The first call of any compiled function also loads Numba itself, for about 0.2 s."""
    resample(np.zeros((1, 1, 3), np.uint8), 0.0, 0.0, 1.0, 1)
