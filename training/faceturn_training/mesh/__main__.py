"""`python -m faceturn_training.mesh label|train|score`."""

from collections.abc import Callable
from dataclasses import astuple, fields
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from faceturn.arrays import Pixels
from faceturn.faces.detector import Detection
from faceturn.faces.finder import FaceFinder
from faceturn.faces.mesh import Mesh
from faceturn.runtime.network import Runtime
from faceturn_training.cli.errors import exit_if_stopped, training_errors
from faceturn_training.cli.options import Assignments, Device, Workers, data_workers
from faceturn_training.mesh import label as labelling
from faceturn_training.mesh import score as scoring
from faceturn_training.mesh import train as training
from faceturn_training.mesh.examples import HELD_OUT, load_examples
from faceturn_training.mesh.recipe import NETWORK
from faceturn_training.trainer.schedule import TrainingBudget
from faceturn_training.trainer.start import RunConfig

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
Out = Annotated[Path, typer.Option()]


@app.command()
def label(
    data: Path,
    out: Out,
    backgrounds: Annotated[Path, typer.Option(help="A folder of photos without people.")],
    profiles: Annotated[str, typer.Option(help="The set with true profiles.")] = "london",
) -> None:
    """Label the photos of a manifest."""
    with training_errors():
        labelling.label(data, backgrounds, profiles, out, FaceFinder(Runtime(threads=1)))


@app.command()
def train(
    data: Path,
    out: Out,
    minutes: Annotated[float, typer.Option(min=0.001, help="Minutes for the whole run.")] = 4,
    batch: Annotated[int | None, typer.Option(min=1, help="As --set batch=N.")] = None,
    renders: Annotated[int | None, typer.Option(min=0, help="As --set renders=N.")] = None,
    assignments: Assignments = None,
    workers: Workers = None,
    device: Device = "auto",
) -> None:
    """Train on a labelled folder that also holds the first weights. A run in --out is resumed."""
    flags = {"batch": batch, "renders": renders}
    values = [*(assignments or ()), *(f"{k}={v}" for k, v in flags.items() if v is not None)]
    budget, count = TrainingBudget(minutes=minutes), data_workers(workers)
    config = RunConfig(NETWORK, data, out, budget, values, device, count)
    with training_errors():
        record = training.train(config, FaceFinder(Runtime(threads=count + 1)).matte)
    exit_if_stopped(record)
    typer.echo(f"Finished at step {record.step}. The weights are {out / training.WEIGHTS}.")


@app.command()
def score(data: Path) -> None:
    """Compare the stock mesh and the served one on a labelled folder's held-out people."""
    with training_errors():
        finder, examples = FaceFinder(Runtime(threads=1)), load_examples(data / HELD_OUT)

    def largest(mesh: Callable[[Pixels, Detection], Mesh | None], pixels: Pixels) -> Mesh | None:
        return next((mesh(pixels, face) for face in finder.detect(pixels, limit=1)), None)

    table = Table("mesh", "degrees", *(field.name for field in fields(scoring.Score)))
    for name, mesh in {"stock": finder.stock_mesh, "served": finder.mesh}.items():
        for band, result in scoring.score(examples, partial(largest, mesh)).items():
            table.add_row(name, band, *(f"{value:.3g}" for value in astuple(result)))
    Console().print(table)


if __name__ == "__main__":
    app()
