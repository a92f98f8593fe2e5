"""Everything that a worker needs to know, in one value that can be sent to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from faceturn.augment.options import AugmentOptions
from faceturn.settings import EngineSettings


@dataclass(frozen=True)
class AugmentPlan:
    """Paths are absolute. `names` are the input's files, and a photo goes by its index in them."""

    folder: Path
    out: Path
    names: Sequence[str]
    options: AugmentOptions
    settings: EngineSettings
