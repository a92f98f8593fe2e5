"""The one training loop."""

import math
import time
from contextlib import ExitStack
from dataclasses import replace

import torch

from faceturn_training.data.prepared import Prepared
from faceturn_training.errors import TrainingError
from faceturn_training.trainer.checkpoint import Checkpoint, Record
from faceturn_training.trainer.distributed import Team, join
from faceturn_training.trainer.monitor import Monitor
from faceturn_training.trainer.schedule import rate_factor
from faceturn_training.trainer.start import Plan, Start, choose_device, data_seed, start
from faceturn_training.trainer.stopping import stop_request


class Diverged(TrainingError):
    def __init__(self, what: str, step: int, saved_step: int) -> None:
        kept = f"The checkpoint of step {saved_step} is kept" if saved_step else "Nothing is saved"
        super().__init__(
            f"Training diverged by step {step}: {what} not finite. {kept}. "
            "Run the command again with a lower --set rate=VALUE."
        )


def train(plan: Plan) -> Record:
    """Train until the budget is spent or a signal asks to stop. Return what was saved last."""
    data = Prepared.open(plan.data)
    device = choose_device(plan.device)
    with join(device) as team:
        with team.first_alone():
            begun = start(plan, data, device, team)
        return _run(plan, data, begun, team)


def _run(plan: Plan, data: Prepared, begun: Start, team: Team) -> Record:
    preset, recipe, average, record = begun.preset, begun.recipe, begun.average, begun.record
    groups = [group for each in recipe.optimisers.values() for group in each.param_groups]
    full_rates = [float(group["lr"]) for group in groups]
    saved, factor, pictures = record, 0.0, preset.batch * team.size
    batches = recipe.batches(data, data_seed(record, team.rank), plan.workers)

    def report() -> None:
        for name, mean in monitor.report(record, preset.rate * factor).items():
            if not math.isfinite(mean):
                raise Diverged(f"the loss {name} is", record.step, saved.step)

    def save() -> Record:
        report()
        checkpoint = Checkpoint.capture(record, recipe, average.networks())
        if not checkpoint.is_finite():
            raise Diverged("some weights are", record.step, saved.step)
        checkpoint.write(plan.run)
        return record

    def show_samples() -> None:
        with torch.no_grad():
            monitor.show(recipe.preview(average.networks(), data), record.step)

    with stop_request() as stop, ExitStack() as outputs:
        if team.is_first:
            monitor = outputs.enter_context(Monitor(plan.run, record))
        origin = plan.clock() - record.seconds
        # The first step is saved and drawn, so that a full disk or a bad preview shows at once.
        next_save = 0.0
        while record.spent < 1:
            asked = time.monotonic()
            try:
                batch = next(batches)
            except Exception:
                # A signal to the whole process group ends the data workers too.
                if not stop.is_set():
                    if team.is_first and record is not saved:
                        save()
                    raise
            waited = time.monotonic() - asked
            if team.largest(stop.is_set())[0]:
                break

            factor = rate_factor(record.step, record.spent) if recipe.decays else 1.0
            for group, rate in zip(groups, full_rates, strict=True):
                group["lr"] = rate * factor
            losses = recipe.step(batch)
            (seconds,) = team.largest(plan.clock() - origin)
            record = replace(
                record, step=record.step + 1, images=record.images + pictures, seconds=seconds
            )
            if not team.is_first:
                continue

            average.update(pictures, record.images)
            monitor.add(record, losses, waited)
            if record.seconds >= next_save:
                saved = save()
                show_samples()
                next_save = plan.clock() - origin + plan.save_seconds
            elif monitor.due():
                report()

        if team.is_first and record is not saved:
            save()
            show_samples()
    return record
