"""`python -m faceturn_training.mesh label|train|score`."""

from pathlib import Path
from typing import Annotated

import typer

from faceturn.faces.finder import FaceFinder
from faceturn.runtime.bundle import Bundle
from faceturn.runtime.network import Runtime
from faceturn_training.mesh import train as training
from faceturn_weights import FACES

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
    from faceturn_training.mesh.label import label

    label(data, backgrounds, profiles, out, FaceFinder(Runtime(threads=1)))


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
    matte = Runtime(threads=workers).load(Bundle.open(FACES), "matte")
    training.train(data, out, settings, lambda pixels: matte(pixels[None])[0][0])


if __name__ == "__main__":
    app()
