"""Starting a run: new, from another run's weights, or from where it stopped."""

import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from faceturn import geometry
from faceturn_training.errors import TrainingError
from faceturn_training.trainer.checkpoint import COMPACT, FULL, Checkpoint, Record
from faceturn_training.trainer.distributed import ProcessGroup
from faceturn_training.trainer.ema import Ema
from faceturn_training.trainer.overrides import assign, require_positive
from faceturn_training.trainer.recipe import Hyperparameters, Trainable
from faceturn_training.trainer.schedule import TrainingBudget


@dataclass(frozen=True)
class RunConfig:
    """What a run is asked for. A resumed run keeps what is left out here."""

    preset: str
    data: Path
    run: Path
    budget: TrainingBudget = field(default_factory=TrainingBudget)
    assignments: Sequence[str] = ()
    device: str = "auto"
    workers: int = 0
    seed: int | None = None
    init: Path | None = None
    save_seconds: float = 60.0
    clock: Callable[[], float] = time.monotonic
    """What the budget's minutes are counted on."""


@dataclass(frozen=True)
class TrainingData:
    """What a recipe draws its batches from, and what a checkpoint records of that."""

    content: Any
    faces: Mapping[str, int]
    """How many there are of each set."""
    landmarker: str = "mediapipe"
    reach: Sequence[float] = (0.0, 0.0)


@dataclass(frozen=True)
class RunState:
    preset: Hyperparameters
    recipe: Trainable[Any]
    average: Ema
    record: Record


def start(
    config: RunConfig,
    defaults: Hyperparameters,
    data: TrainingData,
    device: torch.device,
    group: ProcessGroup,
) -> RunState:
    last = _last_checkpoint(config)
    preset = assign(defaults, last.record.settings if last else {}, config.assignments)
    require_positive(preset, "batch", "rate", "ema_images")
    first = Checkpoint.read(config.init) if config.init and not last else None
    record = replace(_record(config, data, last, first), settings=asdict(preset))

    torch.manual_seed(data_seed(record))
    recipe = preset.build(device, training=True)
    if first:
        fresh, unused = first.initialise(recipe)
        if fresh:
            print(f"{config.init} has nothing to fit {len(fresh)} tensors, such as {fresh[0]}.")
        if unused:
            print(f"{len(unused)} tensors of {config.init} are not used, such as {unused[0]}.")
    average = Ema(recipe.generators, preset.ema_images)
    if last:
        last.resume(recipe, average.networks())
        if (guide := last.record.guide_version) != record.guide_version:
            print(
                f"{config.run} had guide version {guide}, and goes on with {record.guide_version}."
            )
    for optimiser in recipe.optimisers.values():
        group.share_gradients(optimiser)
    if not group.is_first:
        torch.manual_seed(data_seed(record, group.rank))
    place = f"{group.size} x {device.type}" if group.size > 1 else device
    print(
        f"{'Resuming' if last else 'Starting'} {config.preset} at step {record.step} on {place}: "
        f"{sum(data.faces.values())} faces, {preset}",
        flush=True,
    )
    return RunState(preset, recipe, average, record)


def _record(
    config: RunConfig, data: TrainingData, last: Checkpoint | None, first: Checkpoint | None
) -> Record:
    """That of the run so far, or of the weights that it starts from, with this data added."""
    crop, guide = geometry.CROP_VERSION, geometry.GUIDE_VERSION
    record = Record(config.preset, {}, crop, guide, data.landmarker, TrainingBudget(), seed=0)
    if last:
        record = last.record
    elif first:
        seen = first.record.earlier_images + first.record.images
        record = replace(
            record, faces=first.record.faces, reach=first.record.reach, earlier_images=seen
        )
    if record.landmarker != data.landmarker:
        raise TrainingError(
            f"{config.run} was trained on {record.landmarker} landmarks and {config.data} holds "
            f"{data.landmarker}'s. Start a new run from it with --init."
        )
    return replace(
        record,
        guide_version=guide,
        budget=record.budget if config.budget == TrainingBudget() else config.budget,
        seed=record.seed if config.seed is None else config.seed,
        faces={**record.faces, **data.faces},
        reach=np.maximum(record.reach, data.reach).tolist(),
    )


def data_seed(record: Record, rank: int = 0) -> int:
    """Differs with progress, so that a continued run does not replay its first batches."""
    seen = record.earlier_images + record.images
    return (record.seed * 1_000_003 + rank * 15_485_863 + seen) % 2**31


def _last_checkpoint(config: RunConfig) -> Checkpoint | None:
    if not (config.run / FULL).exists():
        if (config.run / COMPACT).exists():
            raise TrainingError(
                f"{config.run} holds weights but no {FULL} to resume from. "
                f"Give another --out, and --init {config.run}."
            )
        return None
    last = Checkpoint.read(config.run)
    if last.record.preset != config.preset:
        raise TrainingError(
            f"{config.run} is a run of {last.record.preset}, not {config.preset}. "
            "Give another --out."
        )
    last.record.require_geometry(config.run)
    return last


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise TrainingError(f"There is no device {name!r}. Choose auto, cpu, cuda or cuda:N.")
    if name == "cuda":
        name += f":{os.environ.get('LOCAL_RANK', 0)}"
    device = torch.device(name)
    if device.type == "cuda":
        if device.index >= torch.cuda.device_count():
            raise TrainingError(f"PyTorch sees no {name}. Install its CUDA build, or use the CPU.")
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
        torch.set_float32_matmul_precision("high")
    return device
