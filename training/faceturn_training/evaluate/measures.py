"""Measurements of single pictures and of pairs."""

from dataclasses import astuple, dataclass

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.augment.align import arcface
from faceturn.augment.options import ARCFACE_SIZE
from faceturn.geometry.head.fit import Head, fit_head
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import EYES, IRIS_RADIUS_CM, JAW, LANDMARKS
from faceturn.geometry.head.pose import Pose
from faceturn_training.data.prepared import Portrait

# Mesh points on the cheeks, the nose and the low forehead, clear of beards and fringes.
SKIN = [50, 101, 118, 205, 280, 330, 347, 425, 5, 195, 9]
SPANS = [[33, 263], [129, 358], [61, 291]]  # the eyes, the nose and the mouth
BEST_PSNR = 60.0


@dataclass(frozen=True)
class FittedPicture:
    """A picture and the head in it."""

    pixels: Pixels
    head: Head

    @classmethod
    def of(cls, portrait: Portrait) -> "FittedPicture":
        return cls(portrait.pixels, fit_head(portrait.points))

    def aligned(self, size: int = ARCFACE_SIZE) -> Pixels:
        """The face alone, upright, cut as ArcFace expects it."""
        return arcface(self.pixels, self.head.landmarks, size)


def pose_error(first: Pose, second: Pose) -> float:
    """Mean absolute degrees over the three axes."""
    return float(np.abs(np.subtract(astuple(first), astuple(second))).mean())


def expression_error(first: Head, second: Head) -> float:
    """Mean millimetres between two expressions on one face, at the brows, nose, eyes and lips."""
    modes = head_model().expression[:, LANDMARKS[len(JAW) :]]
    offsets = np.tensordot(first.expression - second.expression, modes, 1)
    return 10 * float(np.linalg.norm(offsets, axis=1).mean())


def psnr(first: Pixels, second: Pixels) -> float:
    return min(cv2.PSNR(first, second), BEST_PSNR)


def ssim(first: Pixels, second: Pixels) -> float:
    """Wang et al. (2004), on luma, with their Gaussian window and constants."""

    def local(values: Floats) -> Floats:
        return np.asarray(cv2.GaussianBlur(values, (11, 11), 1.5), float)[5:-5, 5:-5]

    x, y = (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) / 255 for pixels in (first, second))
    product, squares = local(x) * local(y), local(x) ** 2 + local(y) ** 2
    light = (2 * product + 0.01**2) / (squares + 0.01**2)
    structure = (2 * (local(x * y) - product) + 0.03**2) / (local(x**2 + y**2) - squares + 0.03**2)
    return float((light * structure).mean())


def lightness(picture: FittedPicture) -> float:
    """The skin's CIELAB L* as photographed, from 0 to 100."""
    return float(_colour(picture, picture.head.face[SKIN], 5)[0])


def drift(result: FittedPicture, real: FittedPicture) -> dict[str, float]:
    """How a result's features differ from a real photo's. Only the eyes' figure has no sign."""
    nose, lips = 100 * (_widths(result.head) / _widths(real.head) - 1)
    return {
        "skin_drift": lightness(result) - lightness(real),
        "eye_drift": float(np.linalg.norm(_iris(result) - _iris(real))),
        "nose_drift": float(nose),
        "lip_drift": float(lips),
    }


def _widths(head: Head) -> Floats:
    """The nose's and the mouth's, over the span of the eyes."""
    widths = np.ptp(head.face[SPANS, 0], axis=1)
    return widths[1:] / widths[0]


def _iris(picture: FittedPicture) -> Floats:
    """The colour of the nearer one, from a ring under its pupil."""
    head = picture.head
    middle = head.face[EYES[int(head.pose.yaw < 0), 0, [0, -1]]].mean(0) + np.append(head.gaze, 0)
    angles = np.linspace(0, np.pi, 7)
    ring = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    return _colour(picture, middle + 0.6 * IRIS_RADIUS_CM * ring, 1)


def _colour(picture: FittedPicture, places: Floats, blur: int) -> Floats:
    """The median CIELAB at some places in the head frame."""
    last = len(picture.pixels) - 1
    columns, rows = picture.head.project(places)[:, :2].astype(int).clip(0, last).T
    colours = cv2.blur(picture.pixels, (blur, blur))[None, rows, columns].astype(np.float32) / 255
    return np.median(cv2.cvtColor(colours, cv2.COLOR_RGB2LAB)[0], axis=0)
