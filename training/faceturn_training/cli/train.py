"""`faceturn train`, which also runs where the service's packages are missing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from faceturn.errors import FaceturnError
from faceturn_training.cli.options import Assignments, Device, Workers, data_workers

TRAIN_EXTRA = {"onnx", "onnxscript", "safetensors", "tensorboard", "torch", "huggingface_hub"}
TRAIN_EXTRA |= {"face_recognition_models", "torchmetrics"}


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the command with one message, for errors that the user can put right."""
    try:
        yield
    except (FaceturnError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from error
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in TRAIN_EXTRA:
            raise
        remedy = "In the checkout, run: pip install '.[train]'"
        typer.echo(f"Error: this needs {error.name}. {remedy}", err=True)
        raise typer.Exit(1) from error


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
    with plain_errors():
        from faceturn_training.trainer import loop
        from faceturn_training.trainer.schedule import Budget
        from faceturn_training.trainer.start import Plan

        plan = Plan(
            preset,
            data,
            out,
            Budget(steps, minutes),
            [*(assignments or []), *([f"batch={batch}"] if batch else [])],
            device,
            data_workers(workers),
            seed,
            init,
            save_every,
        )
        record = loop.train(plan)
    if os.environ.get("RANK", "0") != "0":
        return  # torchrun would answer a status of 130 by killing the process that is saving.
    if record.spent < 1:
        typer.echo(f"Stopped at step {record.step}. Run the same command to go on.")
        raise typer.Exit(130)
    typer.echo(
        f"Finished at step {record.step}, after {record.seconds / 60:.1f} minutes. "
        f"Train on with a larger budget, or run: faceturn export {out} --out BUNDLE"
    )
