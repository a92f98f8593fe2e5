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
from faceturn_training.mesh import label as labelling
from faceturn_training.mesh import score as scoring
from faceturn_training.mesh import train as training
from faceturn_training.mesh.examples import HELD_OUT, load_examples

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
Out = Annotated[Path, typer.Option()]
_USUAL = training.Settings()


@app.command()
def label(
    data: Path,
    out: Out,
    backgrounds: Annotated[Path, typer.Option(help="A folder of photos without people.")],
    profiles: Annotated[str, typer.Option(help="The set with true profiles.")] = "london",
) -> None:
    """Label the photos of a manifest."""
    labelling.label(data, backgrounds, profiles, out, FaceFinder(Runtime(threads=1)))


@app.command()
def train(
    data: Path,
    out: Out,
    minutes: float = _USUAL.minutes,
    batch: int = _USUAL.batch,
    renders: int = _USUAL.renders,
    workers: int = _USUAL.workers,
    device: str = _USUAL.device,
) -> None:
    """Train on a labelled folder that also holds the first weights."""
    settings = training.Settings(minutes, batch, renders, workers=workers, device=device)
    training.train(data, out, settings, FaceFinder(Runtime(threads=workers)).matte)


@app.command()
def score(data: Path) -> None:
    """Compare the stock mesh and the served one on a labelled folder's held-out people."""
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
