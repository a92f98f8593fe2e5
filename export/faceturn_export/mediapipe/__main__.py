"""Rebuild the faces bundle: `python -m faceturn_export.mediapipe`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from faceturn.runtime.bundle import write_bundle
from faceturn_export.mediapipe.blocked import as_convolutions
from faceturn_export.mediapipe.graph import write_graph
from faceturn_export.mediapipe.networks import load_networks
from faceturn_export.mediapipe.wheel import REQUIREMENT, download, read_models
from faceturn_weights import FACES


def main(
    out: Annotated[Path, typer.Option(help="The bundle's folder.")] = FACES,
    wheel: Annotated[Path | None, typer.Option(help="The wheel; else pip downloads it.")] = None,
) -> None:
    """Convert MediaPipe's face networks to ONNX."""
    with tempfile.TemporaryDirectory() as folder:
        files = read_models(wheel or download(Path(folder)))
    out.mkdir(parents=True, exist_ok=True)
    for name, network in load_networks(files).items():
        layers = as_convolutions(network) if name == "mesh" else network
        write_graph(layers, network.side, network.outputs, out / f"{name}.onnx")
    write_bundle(out, system="faces", size=192, trained_on=f"Google's data; from {REQUIREMENT}")
    typer.echo(f"Wrote {out}")


if __name__ == "__main__":
    typer.run(main)
