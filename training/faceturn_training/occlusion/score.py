"""How often the served network is right about a face, by its marks."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from faceturn.faces.finder import FaceFinder
from faceturn.geometry.head.fit import fit_head
from faceturn_training.data.augment import Backgrounds
from faceturn_training.data.prepared import Prepared
from faceturn_training.occlusion.labels import Marks, photo_key
from faceturn_training.occlusion.worn import cloth

OUTCOMES = {(True, True): "found", (True, False): "missed", (False, True): "false alarms"}
CLEAR = "rightly clear"


def score(
    faces: Prepared, marks: Mapping[str, Marks], finder: FaceFinder
) -> dict[str, Counter[str]]:
    """Counts of each outcome. Real masks are rare, so every face is also given a made-up one."""
    counts: dict[str, Counter[str]] = {name: Counter() for name in ("held", "eyes", "mouth")}
    rng, scenes = np.random.default_rng(0), Backgrounds()

    def count(name: str, is_there: bool, is_found: bool) -> None:
        counts[name][OUTCOMES.get((is_there, is_found), CLEAR)] += 1

    for row, key in enumerate(map(photo_key, faces.sets, faces.names)):
        kinds, portrait = marks.get(key, Marks()).kinds, faces[row]
        if "unsure" in kinds:
            continue
        head = fit_head(portrait.points)
        found = finder.occlusion(portrait.pixels, head)
        count("held", "held" in kinds, found.held is not None)
        if not kinds & {"tinted", "held"}:
            count("eyes", "sunglasses" in kinds, found.covered.eyes)
        if "held" not in kinds:
            count("mouth", "mask" in kinds, found.covered.mouth)
            masked = cloth(head, rng, scenes).over(portrait.pixels.astype(np.float32))
            pixels = masked.clip(0, 255).astype(np.uint8)
            count("mouth", True, finder.occlusion(pixels, head).covered.mouth)
    return counts
