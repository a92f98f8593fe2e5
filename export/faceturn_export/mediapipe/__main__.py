"""Rebuild the faces bundle: `python -m faceturn_export.mediapipe`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer
from safetensors.torch import save_file

from faceturn_export.mediapipe.bundle import write_faces
from faceturn_export.mediapipe.networks import load_networks
from faceturn_export.mediapipe.wheel import download, read_models
from faceturn_export.mediapipe.wide import from_stock, load_wide
from faceturn_weights import FACES


def main(
    out: Annotated[Path, typer.Option(help="The bundle's folder.")] = FACES,
    wheel: Annotated[Path | None, typer.Option(help="The wheel; else pip downloads it.")] = None,
    wide: Annotated[Path | None, typer.Option(help="Trained wide-mesh weights to add.")] = None,
    start: Annotated[
        Path | None, typer.Option(help="Only write the wide mesh's first weights, to this file.")
    ] = None,
) -> None:
    """Convert MediaPipe's face networks to ONNX."""
    with tempfile.TemporaryDirectory() as folder:
        networks = load_networks(read_models(wheel or download(Path(folder))))
    if start:
        save_file(from_stock(networks["mesh"]).half().state_dict(), start)
    else:
        write_faces({**networks, **({"wide_mesh": load_wide(wide)} if wide else {})}, out)
    typer.echo(f"Wrote {start or out}")


if __name__ == "__main__":
    typer.run(main)
