"""Putting a redrawn patch back into its photo."""

import numpy as np

from faceturn.arrays import Pixels
from faceturn.imaging.colour import BACKDROP
from faceturn.imaging.photo import Patch


def paste(whole: Pixels, patch: Patch, drawn: Pixels) -> Pixels:
    """Change `whole`, RGB or RGBA, only where `drawn` differs from the patch it came from."""
    height, width = drawn.shape[:2]
    region = whole[patch.y0 : patch.y0 + height, patch.x0 : patch.x0 + width]
    if whole.shape[2] == 3:
        region[:] = drawn
        return whole
    changed = (drawn != patch.pixels).any(axis=2) & (region[..., 3] > 0)
    alpha = region[changed, 3:].astype(np.float32) / 255
    without_backdrop = (drawn[changed] - (1 - alpha) * BACKDROP) / alpha
    region[changed, :3] = np.clip(np.rint(without_backdrop), 0, 255)
    return whole
