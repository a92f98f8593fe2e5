"""Carrying a photo on past its edges, by quilting patches of its own hair and background."""

import cv2
import numpy as np

from faceturn.arrays import Floats, Indices, Pixels
from faceturn.geometry.crop import Crop
from faceturn.geometry.head.fit import Head
from faceturn.geometry.ramp import ramp

_PATCH_CM, _SEAM_CM = 3.0, 0.5
_FINEST = 768  # pixels a side: the fill of a larger crop is made at this size and enlarged
_CELLS = 5  # a patch is matched by the colours of so many cells a side
_CHOICES = 3  # of the best matches, one is taken at random, or the best would repeat in stripes
_FEWEST_CLEAR = 0.15  # of the patches: so many serve even if they touch the face
_EARS = np.array([(side * x, y, 0.5) for side in (-1, 1) for x, y in ((10, -4), (9, 4))])  # cm


def extended(pixels: Pixels, crop: Crop, head: Head) -> Pixels:
    """The crop at the photo's own scale. The same photo always gives the same."""
    left, top, right, bottom = crop.inside(pixels)
    photo = pixels[top:bottom, left:right]
    if photo.shape[:2] == (crop.side, crop.side):
        return photo
    x, y = left - crop.x0, top - crop.y0
    if crop.side > _FINEST:
        square = _coarsely(photo, Crop(-x, -y, crop.side), crop.local_head(head, _FINEST))
        square[y : y + photo.shape[0], x : x + photo.shape[1]] = photo
        return square
    after = crop.side - y - photo.shape[0], crop.side - x - photo.shape[1]
    mirrored = cv2.copyMakeBorder(photo, y, after[0], x, after[1], cv2.BORDER_REFLECT)
    places = np.arange(crop.side)[:, None]
    beyond = np.maximum((x, y) - places, places + 1 - (right - crop.x0, bottom - crop.y0))
    outside = np.maximum.outer(*beyond.T[::-1].astype(np.float32))

    side = min(max(round(_PATCH_CM * head.scale), _CELLS), *photo.shape[:2])
    face = head.project(np.vstack([head.face, _EARS]))[:, :2] - (left, top)
    patches = [photo[v : v + side, u : u + side] for u, v in _clear_corners(photo, side, face)]
    quilt = _quilt(mirrored.copy(), outside, patches)
    share = ramp(outside, 0, max(_SEAM_CM * head.scale, 1)).astype(np.float32)
    return cv2.blendLinear(quilt, mirrored, share, 1 - share)


def _coarsely(photo: Pixels, crop: Crop, head: Head) -> Pixels:
    """`head` is in the crop's pixels at _FINEST."""
    scaled = np.array([crop.x0, crop.y0, *photo.shape[1::-1]]) * _FINEST / crop.side
    x0, y0, width, height = np.rint(scaled).astype(int).tolist()
    small = cv2.resize(photo, (max(width, 1), max(height, 1)), interpolation=cv2.INTER_AREA)
    square = extended(small, Crop(x0, y0, _FINEST), Crop(-x0, -y0, 1).local_head(head, 1))
    return cv2.resize(square, (crop.side, crop.side), interpolation=cv2.INTER_CUBIC)


def _quilt(canvas: Pixels, outside: Floats, patches: list[Pixels]) -> Pixels:
    """From the photo outward, lay the patch that best agrees with what is there already."""
    side, random = len(patches[0]), np.random.default_rng(0)
    colours = np.stack([_cells(patch).ravel() for patch in patches]).astype(np.float32)
    edge = ramp(np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5, 0, side / 3)
    feather, known = np.outer(edge, edge).astype(np.float32), (outside <= 0).astype(np.float32)
    corners = _grid(np.full(2, len(canvas) - side), max(side // 2, 1))
    xs, ys = corners.T
    farthest = np.maximum(outside[ys, xs], outside[ys + side - 1, xs + side - 1])
    for x, y in corners[np.argsort(farthest, kind="stable")][np.sort(farthest) > 0]:
        under, sure = canvas[y : y + side, x : x + side], known[y : y + side, x : x + side]
        misses = np.square(colours - _cells(under).ravel()) @ _cells(sure).repeat(3) ** 4
        best = np.argsort(misses)[:_CHOICES]
        kept = sure * (1 - feather)
        under[:] = cv2.blendLinear(patches[best[random.integers(len(best))]], under, 1 - kept, kept)
        sure[:] = 1
    return canvas


def _cells(patch: Pixels | Floats) -> Floats:
    return cv2.resize(patch, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)


def _clear_corners(photo: Pixels, side: int, face: Floats) -> Indices:
    """Of the photo's patches that lie outside the hull of a face's points, so that none repeats."""
    corners = _grid(np.subtract(photo.shape[1::-1], side), max(side // 4, 1))
    hull = cv2.convexHull(face.astype(np.float32))
    centres = (corners + side / 2).tolist()
    depths = np.array([cv2.pointPolygonTest(hull, centre, True) for centre in centres])
    return corners[depths <= max(-side / 2, np.quantile(depths, _FEWEST_CLEAR))]


def _grid(last: Indices, step: int) -> Indices:
    """Rows of x, y from 0 to `last`."""
    xs, ys = (np.linspace(0, end, end // step + 1).round().astype(int) for end in last)
    return np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2)
