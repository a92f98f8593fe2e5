"""`python -m faceturn_training.occlusion train|score`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from faceturn.faces.finder import FaceFinder
from faceturn.runtime.network import Runtime
from faceturn_training.cli.errors import exit_if_stopped, training_errors
from faceturn_training.cli.options import Assignments, Device, Workers, data_workers
from faceturn_training.data.augment import Backgrounds
from faceturn_training.data.prepared import Prepared
from faceturn_training.occlusion import score as scoring
from faceturn_training.occlusion.labels import read_marks
from faceturn_training.occlusion.recipe import NETWORK, OcclusionPreset
from faceturn_training.occlusion.sampler import OcclusionSampler
from faceturn_training.trainer import loop
from faceturn_training.trainer.checkpoint import COMPACT
from faceturn_training.trainer.schedule import TrainingBudget
from faceturn_training.trainer.start import RunConfig, TrainingData

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
Data = Annotated[Path, typer.Argument(help="A folder from `faceturn prepare`.")]


@app.command()
def train(
    data: Data,
    out: Annotated[Path, typer.Option(help="The run's folder. A run in it is resumed.")],
    hands: Annotated[Path, typer.Option(help="The faces' labelled hands.")],
    backgrounds: Annotated[str, typer.Option(help="A folder of photos without people.")] = "",
    steps: Annotated[int, typer.Option(min=1, help="Steps for the whole run.")] = 12_000,
    init: Annotated[Path | None, typer.Option(help="A checkpoint to start from.")] = None,
    assignments: Assignments = None,
    workers: Workers = None,
    device: Device = "auto",
) -> None:
    """Train the network that finds what covers a face."""
    budget, count = TrainingBudget(steps), data_workers(workers)
    config = RunConfig(NETWORK, data, out, budget, assignments or (), device, count, init=init)
    with training_errors():
        faces = Prepared.open(data)
        faces.require_crop()
        sampler = OcclusionSampler.of(faces, read_marks(hands), Backgrounds(backgrounds))
        record = loop.train(config, OcclusionPreset(), TrainingData(sampler, faces.faces_by_set()))
    exit_if_stopped(record)
    typer.echo(f"Finished at step {record.step}. The weights are {out / COMPACT}.")


@app.command()
def score(data: Data) -> None:
    """Count the served network's finds and false alarms, on faces that it was not trained on."""
    with training_errors():
        counts = scoring.score(Prepared.open(data), read_marks(), FaceFinder(Runtime(threads=1)))
    outcomes = *scoring.OUTCOMES.values(), scoring.CLEAR
    table = Table("", *outcomes)
    for name, counted in counts.items():
        table.add_row(name, *(str(counted[outcome]) for outcome in outcomes))
    Console().print(table)


if __name__ == "__main__":
    app()
