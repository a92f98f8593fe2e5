"""From each older checkpoint format to the next."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

Stored = tuple[dict[str, Any], dict[str, Tensor]]

_RENAMED_IN_2 = {
    ".repairer.nudges.": ".repairer.flow_residuals.",
    ".repairer.usual_face.": ".repairer.mean_texture.",
}


def _from_1(fields: dict[str, Any], tensors: dict[str, Tensor]) -> Stored:
    """Format 1 has one `geometry` number, and only ever had the first crop.

    Its `pfa` and `dgpr` repair the warp, and those presets now have names of their own.
    """
    fields = fields | {"format": 2, "crop_version": 1, "guide_version": fields["geometry"]}
    del fields["geometry"]
    if fields["preset"] in ("pfa", "dgpr"):
        fields["preset"] += "-repair"
    for old, new in _RENAMED_IN_2.items():
        tensors = {name.replace(old, new): tensor for name, tensor in tensors.items()}
    return fields, tensors


MIGRATIONS: dict[int, Callable[[dict[str, Any], dict[str, Tensor]], Stored]] = {1: _from_1}
