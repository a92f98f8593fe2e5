"""The one training loop."""

import math
import time
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import torch

from faceturn_training.errors import TrainingError
from faceturn_training.trainer.checkpoint import Checkpoint, Record
from faceturn_training.trainer.distributed import ProcessGroup, join
from faceturn_training.trainer.monitor import Monitor
from faceturn_training.trainer.recipe import Hyperparameters
from faceturn_training.trainer.schedule import rate_factor
from faceturn_training.trainer.start import (
    RunConfig,
    RunState,
    TrainingData,
    choose_device,
    data_seed,
    start,
)
from faceturn_training.trainer.stopping import stop_request


class Diverged(TrainingError):
    def __init__(self, what: str, step: int, saved_step: int) -> None:
        kept = f"The checkpoint of step {saved_step} is kept" if saved_step else "Nothing is saved"
        super().__init__(
            f"Training diverged by step {step}: {what} not finite. {kept}. "
            "Run the command again with a lower --set rate=VALUE."
        )


def train(config: RunConfig, defaults: Hyperparameters, data: TrainingData) -> Record:
    """Train until the budget is spent or a signal asks to stop. Return what was saved last."""
    device = choose_device(config.device)
    with join(device) as group:
        with group.first_alone():
            state = start(config, defaults, data, device, group)
        return run(config, data.content, state, group)


def run(config: RunConfig, data: Any, state: RunState, group: ProcessGroup) -> Record:
    preset, recipe, average, record = state.preset, state.recipe, state.average, state.record
    parameter_groups = [
        parameters for each in recipe.optimisers.values() for parameters in each.param_groups
    ]
    full_rates = [float(parameters["lr"]) for parameters in parameter_groups]
    saved, factor, pictures = record, 0.0, preset.batch * group.size
    batches = recipe.batches(data, data_seed(record, group.rank), config.workers)

    def report() -> None:
        for name, mean in monitor.report(record, preset.rate * factor).items():
            if not math.isfinite(mean):
                raise Diverged(f"the loss {name} is", record.step, saved.step)

    def save() -> Record:
        report()
        checkpoint = Checkpoint.capture(record, recipe, average.networks())
        if not checkpoint.is_finite():
            raise Diverged("some weights are", record.step, saved.step)
        checkpoint.write(config.run)
        return record

    def show_samples() -> None:
        with torch.no_grad():
            grid = recipe.preview(average.networks(), data)
        if grid is not None:
            monitor.show(grid, record.step)

    with stop_request() as stop, ExitStack() as outputs:
        if group.is_first:
            monitor = outputs.enter_context(Monitor(config.run, record))
        origin = config.clock() - record.seconds
        # The first step is saved and drawn, so that a full disk or a bad preview shows at once.
        next_save = 0.0
        while record.spent < 1:
            recipe.set_progress(record.spent)
            asked = time.monotonic()
            try:
                batch = next(batches)
            except Exception:
                # A signal to the whole process group ends the data workers too.
                if not stop.is_set():
                    if group.is_first and record is not saved:
                        save()
                    raise
            waited = time.monotonic() - asked
            if group.largest(stop.is_set())[0]:
                break

            factor = rate_factor(record.step, record.spent) if recipe.decays else 1.0
            for parameters, rate in zip(parameter_groups, full_rates, strict=True):
                parameters["lr"] = rate * factor
            losses = recipe.step(batch)
            (seconds,) = group.largest(config.clock() - origin)
            record = replace(
                record, step=record.step + 1, images=record.images + pictures, seconds=seconds
            )
            if not group.is_first:
                continue

            average.update(pictures, record.images)
            monitor.add(record, losses, waited)
            if record.seconds >= next_save:
                saved = save()
                show_samples()
                next_save = config.clock() - origin + config.save_seconds
            elif monitor.due():
                report()

        if group.is_first and record is not saved:
            save()
            show_samples()
    return record
