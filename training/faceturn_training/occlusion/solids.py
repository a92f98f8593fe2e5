"""Things made of round limbs, drawn with light and shade at CANVAS."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numba import njit
from numpy.random import Generator

from faceturn.arrays import Floats, Indices
from faceturn.geometry.warp.guide import CANVAS

Limbs = Floats
"""N x 2 x 4: x, y, depth and radius at both ends of each, in pixels."""


@dataclass(frozen=True)
class Layer:
    """Something to lay over a picture."""

    colour: Floats
    """CANVAS x CANVAS x RGB float32, from 0 to 255."""
    alpha: Floats

    def over(self, pixels: Floats) -> Floats:
        return cv2.blendLinear(self.colour, pixels, self.alpha, 1 - self.alpha)

    def moved(self, matrix: Floats) -> "Layer":
        """What its picture's edge cut off runs on."""
        move = partial(
            cv2.warpAffine, M=matrix, dsize=(CANVAS, CANVAS), borderMode=cv2.BORDER_REPLICATE
        )
        return Layer(move(self.colour), move(self.alpha))


def silhouette(limbs: Limbs, widen: float = 1.0, margin: float = 0.0) -> Floats:
    """1 on the limbs, once their radii are multiplied by `widen` and `margin` is added."""
    return (_raster(limbs * (1, 1, 1, widen) + (0, 0, 0, margin))[2] >= 0).astype(np.float32)


def shaded(limbs: Limbs, colours: Floats, rng: Generator, gloss: float = 0.1) -> Layer:
    """`colours` has a row of RGB for each limb."""
    depth, normals, owner = _raster(limbs)
    alpha = (owner >= 0).astype(np.float32)
    light = np.array([rng.normal(0, 0.6), rng.normal(-0.35, 0.45), -rng.uniform(0.3, 1)])
    normals = cv2.GaussianBlur(normals, (0, 0), rng.uniform(0.6, 1.6))
    lit = np.maximum(cv2.transform(normals, light[None] / np.linalg.norm(light)), 0)
    ambient = rng.uniform(0.3, 0.85)
    # Creases lie deeper than what is around them.
    depth *= alpha
    sunk = depth - cv2.blur(depth, (7, 7)) / (cv2.blur(alpha, (7, 7)) + 1e-4)
    shade = (ambient + 1.35 * (1 - ambient) * lit) * (
        1 - np.clip(sunk * rng.uniform(0, 0.2), 0, 0.6)
    )
    shine = cv2.pow(lit, 16) * (255 * gloss * rng.random())
    colour = np.take(colours.astype(np.float32), owner, 0) * cv2.merge([shade] * 3)
    return Layer(colour + cv2.merge([shine] * 3), alpha)


@njit(nogil=True, cache=True, fastmath=True)
def _raster(limbs: Limbs) -> tuple[Floats, Floats, Indices]:
    """Each pixel's depth, normal and limb, which is -1 where there is none."""
    depth = np.full((CANVAS, CANVAS), 1e4, np.float32)
    normals = np.zeros((CANVAS, CANVAS, 3), np.float32)
    owner = np.full((CANVAS, CANVAS), -1, np.int64)
    for number in range(len(limbs)):
        x0, y0, z0, r0 = limbs[number, 0]
        dx, dy, dz, dr = limbs[number, 1] - limbs[number, 0]
        reach, length = max(r0, r0 + dr) + 1, dx * dx + dy * dy + 1e-6
        for y in range(
            max(int(y0 + min(dy, 0) - reach), 0), min(int(y0 + max(dy, 0) + reach), CANVAS)
        ):
            for x in range(
                max(int(x0 + min(dx, 0) - reach), 0), min(int(x0 + max(dx, 0) + reach), CANVAS)
            ):
                along = min(max(((x - x0) * dx + (y - y0) * dy) / length, 0), 1)
                across, down, radius = x - x0 - along * dx, y - y0 - along * dy, r0 + along * dr
                bulge = radius * radius - across * across - down * down
                if bulge > 0 and radius > 0:
                    height = np.sqrt(bulge)
                    z = z0 + along * dz - height
                    if z < depth[y, x]:
                        depth[y, x], owner[y, x] = z, number
                        normals[y, x, 0], normals[y, x, 1] = across / radius, down / radius
                        normals[y, x, 2] = -height / radius
    return depth, normals, owner
