"""Photos cut around their face, with what the stock networks say about each."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.warp.guide import CANVAS

VIEW_SIZE = CANVAS
VIEW_MARGIN = 2.15


@dataclass(frozen=True)
class MeshView:
    """Points are in the pixels of the VIEW_SIZE cut. `yaw` and `pitch` are the data set's own."""

    pixels: Pixels
    detected: Floats
    stock: Floats | None
    yaw: float | None
    pitch: float | None

    @property
    def is_profile(self) -> bool:
        return self.yaw is not None and abs(self.yaw) == 90 and self.pitch == 0


def outline_distance(pixels: Pixels, matte: Floats) -> Floats:
    """Pixels from the person's outline, negative inside, for a photo on a plain backdrop.

    The matte network rounds off nose and lips, so it only says where to read the backdrop's colour.
    """
    colours = cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    clear = cv2.erode((matte < 0.1).astype(np.float32), np.ones((9, 9)))[..., None]
    backdrop = cv2.blur(colours * clear, (61, 61)) / (cv2.blur(clear, (61, 61))[..., None] + 1e-6)
    difference = np.linalg.norm((colours - backdrop) * [0.5, 1, 1], axis=2)
    core = cv2.erode((matte > 0.9).astype(np.float32), np.ones((15, 15)))
    fine = cv2.resize(difference + 20 * core, None, fx=3, fy=3)
    inside = (fine > 9).astype(np.uint8)
    outward, inward = (cv2.distanceTransform(part, cv2.DIST_L2, 5) for part in (1 - inside, inside))
    return cv2.resize(outward - inward, pixels.shape[1::-1], interpolation=cv2.INTER_AREA) / 3
