"""`faceturn train`, which also runs where the service's packages are missing."""

import os
from pathlib import Path
from typing import Annotated

import typer

from faceturn_training.cli.errors import exit_if_stopped, training_errors
from faceturn_training.cli.options import Assignments, Device, Workers, data_workers


def train(
    preset: Annotated[str, typer.Argument(help="pfa, dgpr, pfa-paper or dgpr-paper.")],
    data: Annotated[Path, typer.Option(help="A folder made by `faceturn prepare`.")],
    out: Annotated[Path, typer.Option(help="The run's folder. A run found there is resumed.")],
    steps: Annotated[int | None, typer.Option(min=1, help="Steps for the whole run.")] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.001, help="Minutes for the whole run.")
    ] = None,
    batch: Annotated[
        int | None, typer.Option(min=1, help="Pictures a step, in each process.")
    ] = None,
    assignments: Assignments = None,
    init: Annotated[
        Path | None,
        typer.Option(help="Start from a run, a .safetensors file or a shipped checkpoint's name."),
    ] = None,
    device: Device = "auto",
    workers: Workers = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Default: 0.")] = None,
    save_every: Annotated[
        float, typer.Option(min=0, help="Seconds between checkpoints and sample grids.")
    ] = 60,
) -> None:
    """Train a system on prepared faces."""
    with training_errors():
        from faceturn_training.models.presets import train_preset
        from faceturn_training.trainer.schedule import TrainingBudget
        from faceturn_training.trainer.start import RunConfig

        config = RunConfig(
            preset,
            data,
            out,
            TrainingBudget(steps, minutes),
            [*(assignments or []), *([f"batch={batch}"] if batch else [])],
            device,
            data_workers(workers),
            seed,
            init,
            save_every,
        )
        record = train_preset(config)
    if os.environ.get("RANK", "0") != "0":
        return  # torchrun would answer a status of 130 by killing the process that is saving.
    exit_if_stopped(record)
    typer.echo(
        f"Finished at step {record.step}, after {record.seconds / 60:.1f} minutes. "
        f"Train on with a larger budget, or run: faceturn export {out} --out BUNDLE"
    )
