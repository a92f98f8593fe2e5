"""Which way up a face is.

The detector and MediaPipe's mesh both take an inverted face for an upright one, mouth on the
forehead. The wide mesh's confidence tells them apart.
"""

from dataclasses import dataclass

from faceturn.arrays import Pixels
from faceturn.faces.detector import Detection, Detector
from faceturn.faces.mesh import Mesh, Mesher, mesh_window

CREDIBLE = 0.7
"""The least certainty at which a photo is turned for a face."""

_SURE, _LIKELY = 0.985, 0.9  # certainties: no other way up is tried, and only the opposite one
_UPRIGHT_SCORE = 0.88  # of the detector, which gives inverted faces up to 0.82
_MOST_LEAN = 57  # degrees: a head that leans further is taken to lie with its photo


@dataclass(frozen=True, eq=False)
class Stance:
    """So many quarter turns anticlockwise stand the detection's face up. `certainty` is 0 to 1."""

    detection: Detection
    quarters: int = 0
    certainty: float = 0.0

    def beats(self, other: "Stance") -> bool:
        """With at most half its doubt."""
        return self.certainty >= max((1 + other.certainty) / 2, CREDIBLE)


class StanceFinder:
    def __init__(self, detector: Detector, mesher: Mesher) -> None:
        self._detector, self._mesher = detector, mesher

    def __call__(self, pixels: Pixels, detection: Detection, mesh: Mesh | None) -> Stance:
        """No network runs for a face that is plainly upright."""
        best = self._of(pixels, detection, mesh)
        rolls = [90 * best.quarters + 180] if best.certainty >= _LIKELY else [180, 90, 270]
        for roll in rolls:
            if best.certainty < _SURE and (again := self._detector.again(pixels, detection, roll)):
                other = self._of(pixels, again, self._mesher(pixels, again))
                best = other if other.beats(best) else best
        return best

    def _of(self, pixels: Pixels, detection: Detection, mesh: Mesh | None) -> Stance:
        if mesh is None:
            return Stance(detection)
        roll = (mesh_window(mesh.points).roll + 180) % 360 - 180
        quarters = round(roll / 90) % 4 if abs(roll) > _MOST_LEAN else 0
        if detection.score >= _UPRIGHT_SCORE and not quarters:
            return Stance(detection, 0, 1.0)
        return Stance(detection, quarters, self._mesher.wide_confidence(pixels, mesh))
