"""What `faceturn train` can train, by name."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from faceturn_training.data.prepared import Prepared
from faceturn_training.errors import TrainingError
from faceturn_training.models.guided.dgpr import DgprPreset
from faceturn_training.models.guided.pfa import PfaPreset
from faceturn_training.models.painting.dgpr import FrontPreset
from faceturn_training.models.painting.pfa import PaintingPreset
from faceturn_training.models.painting.recipe import PaintSettings
from faceturn_training.models.paper.dgpr import DgprPaper
from faceturn_training.models.paper.pfa import PfaPaper
from faceturn_training.trainer import loop
from faceturn_training.trainer.checkpoint import FULL, Checkpoint, Record
from faceturn_training.trainer.overrides import assign
from faceturn_training.trainer.recipe import Preset
from faceturn_training.trainer.start import RunConfig, TrainingData, choose_device

PRESETS: dict[str, Preset] = {
    "pfa": PaintingPreset(),
    "pfa-repair": PfaPreset(),
    "dgpr": FrontPreset(),
    "dgpr-repair": DgprPreset(),
    "pfa-paper": PfaPaper(),
    "dgpr-paper": DgprPaper(),
}


def choose(name: str, stored: Mapping[str, Any], assignments: Iterable[str] = ()) -> Preset:
    """The named preset, with a checkpoint's values and then each `name=value` applied."""
    if name not in PRESETS:
        raise TrainingError(f"There is no preset {name!r}. Choose from {', '.join(PRESETS)}.")
    return assign(PRESETS[name], stored, assignments)


def train_preset(config: RunConfig) -> Record:
    data = Prepared.open(config.data)
    data.require_crop()
    reach = np.abs(data.angles).max(0).tolist()
    described = TrainingData(data, data.faces_by_set(), data.index.landmarker, reach)
    if (earlier := _earlier_preset(config)) == f"{config.preset}-repair":
        print(f"These weights are of preset {earlier}, and go on as that.")
        config = replace(config, preset=earlier)
    preset, device = choose(config.preset, {}), choose_device(config.device)
    if device.type == "cuda" and isinstance(preset, PaintSettings):
        preset = preset.for_gpu(torch.cuda.get_device_properties(device).total_memory / 2**30)
    return loop.train(config, preset, described)


def _earlier_preset(config: RunConfig) -> str | None:
    """That of the run to resume, or else of the weights to start from."""
    earlier = config.run if (config.run / FULL).exists() else config.init
    return Checkpoint.read(earlier).record.preset if earlier else None
