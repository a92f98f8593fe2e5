"""The meshes of real faces that the head model is derived from."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from faceturn.arrays import Floats
from faceturn.geometry.head.parts import EYES, INNER_LIPS
from faceturn_training.data.prepared import Prepared


@dataclass(frozen=True)
class FaceMeshes:
    """Meshes of 478 x 3 points, each in its own picture's pixels."""

    neutral: Floats  # people x mesh: frontal and without expression
    expressions: Floats  # pairs x 2 x mesh: a frontal face at rest, and with an expression
    views: Floats  # pairs x 2 x mesh: a frontal face, and the same face turned

    @classmethod
    def of(cls, data: Prepared) -> "FaceMeshes":
        """From people photographed with several expressions, and from talking clips."""
        by_person: dict[str, dict[tuple[float, str], Floats]] = defaultdict(dict)
        clips = defaultdict(list)
        for row, (yaw, pitch) in enumerate(data.nominal):
            clip, _, frame = data.names[row].partition("#")
            if frame:
                clips[clip].append(data[row].points)
            elif pitch == 0:
                by_person[data.people[row]][yaw, data.expressions[row]] = data[row].points
        full = [s for s in by_person.values() if {(0, "neutral"), (0, "smiling")} <= s.keys()]
        smiles = [(s[0, "neutral"], s[0, "smiling"]) for s in full]
        rests = {clip: min(frames, key=_effort) for clip, frames in clips.items()}
        speech = [(rests[clip], frame) for clip, frames in clips.items() for frame in frames]
        views = [(s[0, look], mesh) for s in full for (yaw, look), mesh in s.items() if yaw]
        # Frames of a clip are much alike, so a smile counts for three of them.
        return cls(np.array(smiles)[:, 0], np.array(smiles * 3 + speech), np.array(views))


def _effort(mesh: Floats) -> float:
    """Least where the mouth is shut and the eyes are open."""
    return float(np.diff(mesh[INNER_LIPS[:, 5], 1])[0] - np.diff(mesh[EYES[0, :, 4], 1])[0])
