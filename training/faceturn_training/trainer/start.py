"""Starting a run: new, from another run's weights, or from where it stopped."""

import os
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import torch

from faceturn import geometry
from faceturn_training.data.prepared import Prepared
from faceturn_training.errors import TrainingError
from faceturn_training.trainer.checkpoint import COMPACT, FULL, Checkpoint, Record
from faceturn_training.trainer.distributed import Team
from faceturn_training.trainer.ema import Average
from faceturn_training.trainer.overrides import choose
from faceturn_training.trainer.recipe import Preset, Recipe
from faceturn_training.trainer.schedule import Budget


@dataclass(frozen=True)
class Plan:
    """What `faceturn train` is asked for. A resumed run keeps what is left out here."""

    preset: str
    data: Path
    run: Path
    budget: Budget = field(default_factory=Budget)
    assignments: Sequence[str] = ()
    device: str = "auto"
    workers: int = 0
    seed: int | None = None
    init: Path | None = None
    save_seconds: float = 60.0
    clock: Callable[[], float] = time.monotonic
    """What the budget's minutes are counted on."""


@dataclass(frozen=True)
class Start:
    preset: Preset
    recipe: Recipe
    average: Average
    record: Record


def start(plan: Plan, data: Prepared, device: torch.device, team: Team) -> Start:
    data.require_geometry()
    last = _last_checkpoint(plan)
    preset = choose(plan.preset, last.record.settings if last else {}, plan.assignments)
    first = Checkpoint.read(plan.init) if plan.init and not last else None

    record = Record(plan.preset, {}, geometry.VERSION, data.index.landmarker, Budget(), seed=0)
    if last:
        record = last.record
    elif first:
        seen = first.record.earlier_images + first.record.images
        record = replace(
            record, faces=first.record.faces, reach=first.record.reach, earlier_images=seen
        )
    record = replace(
        record,
        settings=asdict(preset),
        budget=record.budget if plan.budget == Budget() else plan.budget,
        seed=record.seed if plan.seed is None else plan.seed,
        faces={**record.faces, **data.faces_by_set()},
        reach=np.maximum(record.reach, np.abs(data.angles).max(0)).tolist(),
    )
    if record.landmarker != data.index.landmarker:
        raise TrainingError(
            f"{plan.run} was trained on {record.landmarker} landmarks and {plan.data} holds "
            f"{data.index.landmarker}'s. Start a new run from it with --init."
        )

    torch.manual_seed(data_seed(record))
    recipe = preset.build(device, training=True)
    if first and (fresh := first.initialise(recipe)):
        print(f"{plan.init} has nothing to fit {len(fresh)} tensors, such as {fresh[0]}.")
    average = Average(recipe.generators, preset.ema_images)
    if last:
        last.resume(recipe, average.networks())
    for optimiser in recipe.optimisers.values():
        team.share_gradients(optimiser)
    if not team.is_first:
        torch.manual_seed(data_seed(record, team.rank))
    place = f"{team.size} x {device.type}" if team.size > 1 else device
    print(
        f"{'Resuming' if last else 'Starting'} {plan.preset} at step {record.step} on {place}: "
        f"{len(data)} faces of {len(set(data.people))} people, {preset}",
        flush=True,
    )
    return Start(preset, recipe, average, record)


def data_seed(record: Record, rank: int = 0) -> int:
    """Differs with progress, so that a continued run does not replay its first batches."""
    seen = record.earlier_images + record.images
    return (record.seed * 1_000_003 + rank * 15_485_863 + seen) % 2**31


def _last_checkpoint(plan: Plan) -> Checkpoint | None:
    if not (plan.run / FULL).exists():
        if (plan.run / COMPACT).exists():
            raise TrainingError(
                f"{plan.run} holds weights but no {FULL} to resume from. "
                f"Give another --out, and --init {plan.run}."
            )
        return None
    last = Checkpoint.read(plan.run)
    if last.record.preset != plan.preset:
        raise TrainingError(
            f"{plan.run} is a run of {last.record.preset}, not {plan.preset}. Give another --out."
        )
    if last.record.geometry != geometry.VERSION:
        raise TrainingError(
            f"{plan.run} was trained with geometry version {last.record.geometry}, and this "
            f"Faceturn has version {geometry.VERSION}. Give another --out, and --init {plan.run}."
        )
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
