"""The file names of published data sets, which say who is shown and from where.

Their documents do not agree on left and right, so an angle here has no sign. It is given the sign
of the measured one.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from faceturn_training.data.prepared import Labels

# Multi-PIE's cameras from the front outward, 15 degrees apart. 081 and 191 look down from above.
_MULTI_PIE = {
    camera: Labels(15.0 * step, 0.0)
    for side in ("051 140 130 080 090 120 110", "051 050 041 190 200 010 240")
    for step, camera in enumerate(side.split())
} | dict.fromkeys(("081", "191"), Labels(45.0))
# M2FPA's rows of cameras: each one's pitch, its middle camera, and the degrees between cameras.
_M2FPA = {
    "2": (30, 5, 22.5),
    "3": (15, 7, 15),
    "4": (0, 7, 15),
    "5": (15, 7, 15),
    "6": (30, 5, 22.5),
}


@dataclass(frozen=True)
class Layout:
    pattern: str
    """Found in a photo's path inside the set. It has a group `person`, and may have `split`."""
    labels: Callable[[re.Match[str]], Labels]


def _cas_peal(name: re.Match[str]) -> Labels:
    return Labels(float(name["yaw"]), 0.0 if name["gaze"] == "M" else 30.0, name["expression"])


def _m2fpa(name: re.Match[str]) -> Labels:
    if name["row"] not in _M2FPA:
        return Labels()
    pitch, middle, step = _M2FPA[name["row"]]
    return Labels(float(abs(int(name["camera"]) - middle) * step), float(pitch))


LAYOUTS = {
    "multi-pie": Layout(
        r"(?:^|/)(?P<person>\d{3})_\d\d_\d\d_(?P<camera>\d{3})_\d\d[^/]*$",
        lambda name: _MULTI_PIE.get(name["camera"], Labels()),
    ),
    "cas-peal": Layout(
        r"(?:^|/)[FM][YMO]_(?P<person>\d{6})_I\w\w[+-]\d\d_P(?P<gaze>[UMD])[+-](?P<yaw>\d\d)"
        r"_E(?P<expression>\w)_[^/]*$",
        _cas_peal,
    ),
    "m2fpa": Layout(
        # The person is the first folder of three digits, or else the first below the split's.
        r"^(?:(?:[^/]+/)*?(?P<split>(?i:train|test))/)?(?:(?:[^/]+/)*?(?=\d{3}/))?"
        r"(?P<person>(?!(?i:train|test)/)[^/]+)/"
        r".*?(?:(?<!\d)(?P<row>\d)-(?P<camera>\d\d?))?\.\w+$",
        _m2fpa,
    ),
    "cfp": Layout(r"(?:^|/)(?P<person>\d+)/(?:frontal|profile)/[^/]+$", lambda name: Labels()),
}
