"""One 3D face that explains every view of one person with one expression.

The frontal view gives the face's width and height. Depth comes from where the stock mesh puts the
visible features in turned views, and from the outline of each true profile.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import Tensor

from faceturn.arrays import Floats
from faceturn.geometry.head.fit import fit_head, similarity
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import IRIS_CENTRES, MESH_POINTS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.ramp import ramp
from faceturn_training.mesh.shape import facing, off_axis, shape_modes, with_irises
from faceturn_training.mesh.views import VIEW_SIZE, MeshView

# From the forehead to under the chin, without the insides of the lips.
_NOSE_LINE = [10, 151, 9, 8, 168, 6, 197, 195, 5, 4, 1, 19, 2]
MIDLINE = [*_NOSE_LINE, 164, 0, 11, 16, 17, 18, 200, 199, 175, 152]
PROFILE_YAW = 88.0
# In centimetres. The stock mesh's points stray together, so each counts for little.
STOCK_NOISE, OUTLINE_NOISE, DETECTOR_NOISE = 0.5, 0.06, 0.3


def fit_views(views: Sequence[MeshView], outlines: dict[int, Floats]) -> Floats:
    """Views x 478 x 3 points. A view needs a stock mesh, or a distance map in `outlines`."""
    fit = _Fit(views, outlines)
    optimiser = torch.optim.LBFGS(fit.parameters(), max_iter=120, line_search_fn="strong_wolfe")

    def cost() -> Tensor:
        optimiser.zero_grad()
        (total := fit.cost()).backward()
        return total

    optimiser.step(cost)
    fitted = fit.points().detach().numpy()
    for index, view in enumerate(views):
        if index not in outlines and view.stock is not None:
            fitted[index] = _with_stock_detail(fitted[index], view.stock)
    return fitted


class _Fit(torch.nn.Module):
    """Every parameter is an offset from the first guess, in units of its own prior."""

    def __init__(self, views: Sequence[MeshView], outlines: dict[int, Floats]) -> None:
        super().__init__()
        read = {
            i: v.stock for i, v in enumerate(views) if v.stock is not None and i not in outlines
        }
        nearest = sorted(read.values(), key=off_axis)[: 1 + len(views) // 12]
        face = np.mean([_in_head_frame(points) for points in nearest], 0)
        starts = [
            similarity(face, read[i]) if i in read else _profile_start(face, view)
            for i, view in enumerate(views)
        ]
        self.face = _tensor(face)
        self.scales, self.rotations, self.shifts = map(_tensor, zip(*starts, strict=True))
        self.read, self.profiles = list(read), list(outlines)
        self.stock = _tensor(list(read.values()))
        self.seen = _tensor(
            [ramp(facing(points), 0.0, 0.6) ** 2 + 0.01 for points in read.values()]
        )
        self.outlines = _tensor(list(outlines.values()))
        self.detected = _tensor([views[i].detected for i in outlines])
        self.near_eye = [int(_yaw(views[i]) < 0) for i in outlines]
        self.modes = _tensor(shape_modes())
        self.expressions = _tensor(with_irises(head_model().expression)) * 0.3
        # Radians about the picture's axes: an outline says little about turns out of the picture.
        self.turns = _tensor(
            [[0.04, 0.06, 0.2] if i in outlines else [0.2] * 3 for i in range(len(views))]
        )
        self.shape = torch.nn.Parameter(torch.zeros(len(self.modes)))
        self.acting = torch.nn.Parameter(torch.zeros(len(views), len(self.expressions)))
        self.motion = torch.nn.Parameter(torch.zeros(len(views), 6))

    def points(self) -> Tensor:
        faces = self.face + torch.tensordot(self.shape, self.modes, 1)
        faces = faces + torch.tensordot(self.acting, self.expressions, 1)
        turn, shift, growth = (self.motion * 0.2).split([3, 2, 1], 1)
        cross = torch.linalg.cross(torch.eye(3)[None], (turn * self.turns)[:, None])
        rotations = torch.linalg.matrix_exp(cross) @ self.rotations
        centre = self.face.mean(0)
        turned = (faces - centre) @ rotations.mT * (growth * 0.1).exp()[..., None]
        places = (
            turned + (self.rotations @ centre + torch.nn.functional.pad(shift, (0, 1)))[:, None]
        )
        return places * self.scales[:, None, None] + self.shifts[:, None]

    def cost(self) -> Tensor:
        points = self.points()[..., :2]
        scales = self.scales[:, None, None]
        misses = ((points[self.read] - self.stock[..., :2]) / scales[self.read]).square().sum(2)
        total = (self.seen * _robust(misses / 0.25**2)).sum() * (0.25 / STOCK_NOISE) ** 2
        total += self.shape.square().sum() + self.acting.square().sum()
        total += (self.motion * 0.2).square().sum()
        if self.profiles:
            total += self._profile_cost(points[self.profiles], scales[self.profiles])
        return total

    def _profile_cost(self, points: Tensor, scales: Tensor) -> Tensor:
        places = points[:, None] * (2 / VIEW_SIZE) - 1
        outside = torch.nn.functional.grid_sample(
            self.outlines[:, None], places, padding_mode="border", align_corners=False
        )[:, 0, 0]
        # Short of a true profile the outline is made by the midline's neighbours.
        misses = outside[:, _ridges()].amax(2) / scales[:, 0] / OUTLINE_NOISE
        total = (_robust(misses.square() / 9) * 9 * _tensor(ramp(range(len(MIDLINE)), -1, 4))).sum()
        eyes = points[torch.arange(len(points)), IRIS_CENTRES[self.near_eye]]
        found = torch.stack([eyes, points[:, 4], points[:, [13, 14]].mean(1)], 1)
        wanted = torch.stack(
            [self.detected[range(len(points)), self.near_eye], *self.detected[:, 2:4].unbind(1)], 1
        )
        return (
            total + (_robust(((found - wanted) / scales / DETECTOR_NOISE).square() / 9) * 9).sum()
        )


def _robust(squares: Tensor) -> Tensor:
    return squares.log1p()


def _tensor(values: object) -> Tensor:
    return torch.from_numpy(np.array(values, np.float32))


def _yaw(view: MeshView) -> float:
    return float(np.copysign(PROFILE_YAW, view.yaw or 0))


def _in_head_frame(points: Floats) -> Floats:
    scale, rotation, shift = similarity(fit_head(points).face, points[:MESH_POINTS])
    return (points - shift) @ rotation / scale


def _profile_start(face: Floats, view: MeshView) -> tuple[float, Floats, Floats]:
    """A profile, laid on the detector's nearer eye, nose and mouth, and its nearer ear."""
    eye = int(_yaw(view) < 0)
    turned = face[[IRIS_CENTRES[eye], 4, 13, [234, 454][eye]]] @ Pose(_yaw(view)).matrix().T
    ours, theirs = turned[:, :2] @ [1, 1j], view.detected[[eye, 2, 3, 4 + eye]] @ [1, 1j]
    weights = np.array([1, 1, 1, 0.3])
    terms = np.column_stack([ours, np.ones(4)]) * weights[:, None]
    factor, shift = np.linalg.lstsq(terms, theirs * weights)[0]
    rotation = Pose(_yaw(view), 0, np.degrees(np.angle(factor))).matrix()
    return abs(factor), rotation, np.array([shift.real, shift.imag, 0])


@cache
def _ridges() -> Tensor:
    """For each midline point, the five that are most nearly beside it."""
    mean = head_model().mean[:MESH_POINTS] * [1, 5, 1]
    return torch.from_numpy(cdist(mean[MIDLINE], mean).argsort(1)[:, :5])


def _with_stock_detail(fitted: Floats, stock: Floats) -> Floats:
    """The stock mesh places what it can see better than a fit does, and all of a frontal face."""
    hidden = 0.6 * ramp(off_axis(stock), 60, 40)
    weight = np.maximum(ramp(facing(fitted), -0.1, 0.5), hidden)[:, None] * [1, 1, 0]
    weight = np.maximum(weight, ramp(off_axis(stock), 30, 12))
    level = stock + (fitted - stock).mean(0) * [0, 0, 1]
    return fitted + weight * (level - fitted)
