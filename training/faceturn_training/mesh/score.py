"""How a way of fitting meshes does on the held-out people, against their model-made labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from faceturn.arrays import Floats, Pixels
from faceturn.faces.mesh import BROW, CHIN, Mesh
from faceturn.geometry.head.parts import LANDMARKS
from faceturn_training.mesh.examples import Example
from faceturn_training.mesh.shape import facing, off_axis, placement

BANDS = {"0-30": (0, 30), "30-70": (30, 70), "profile": (70, 180)}
UNLABELLED = "unlabelled"


@dataclass(frozen=True)
class Score:
    """Means over the photos that were fitted, and NaN where there is nothing to compare."""

    photos: int
    fitted: float  # share of the photos
    turn: float  # degrees off axis, as read
    landmark_error: float  # visible landmarks, in hundredths of the face's height
    pose_error: float  # degrees of rotation from the label's pose


def score(examples: Sequence[Example], fit: Callable[[Pixels], Mesh | None]) -> dict[str, Score]:
    """By the label's degrees off axis. Unlabelled photos are the other turned heads."""
    labelled = [(each, off_axis(each.points)) for each in examples if each.points is not None]
    groups = {
        name: [each for each, turn in labelled if low <= turn < high]
        for name, (low, high) in BANDS.items()
    }
    groups[UNLABELLED] = [each for each in examples if each.points is None]
    scores = {}
    for name, group in groups.items():
        rows = [_compare(mesh.points, each.points) for each in group if (mesh := fit(each.pixels))]
        if group:
            means = np.mean(rows or [(np.nan,) * 3], axis=0).tolist()
            scores[name] = Score(len(group), len(rows) / len(group), *means)
    return scores


def _compare(points: Floats, label: Floats | None) -> tuple[float, float, float]:
    if label is None:
        return off_axis(points), np.nan, np.nan
    visible = LANDMARKS[facing(label)[LANDMARKS] > 0]
    error = np.linalg.norm((points - label)[visible, :2], axis=1).mean()
    between = Rotation.from_matrix(placement(points)[1] @ placement(label)[1].T)
    height = np.linalg.norm(label[BROW] - label[CHIN])
    return off_axis(points), float(100 * error / height), float(np.degrees(between.magnitude()))
