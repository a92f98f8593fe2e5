"""Put a trained occlusion network in the faces bundle: `python -m faceturn_export.occlusion`."""

from pathlib import Path
from typing import Annotated

import torch
import typer

from faceturn.faces.occlusion import OCCLUSION_SIZE
from faceturn_export.mediapipe.bundle import write_faces
from faceturn_export.onnx_file import write_onnx
from faceturn_training.cli.errors import training_errors
from faceturn_training.occlusion.network import OcclusionNet
from faceturn_training.occlusion.recipe import NETWORK
from faceturn_training.trainer.checkpoint import Checkpoint
from faceturn_weights import FACES


def load_occlusion(checkpoint: Path) -> OcclusionNet:
    network = OcclusionNet()
    Checkpoint.read(checkpoint).compact().load(f"average.{NETWORK}", network)
    return network.folded()


def main(
    checkpoint: Annotated[Path, typer.Argument(help="A run's folder, or a checkpoint.")],
    out: Annotated[Path, typer.Option(help="The bundle's folder.")] = FACES,
) -> None:
    """The bundle's other graphs stay as they are."""
    with training_errors():
        network = load_occlusion(checkpoint)
    pixels = torch.zeros(2, OCCLUSION_SIZE, OCCLUSION_SIZE, 3, dtype=torch.uint8)
    inputs = {"pixels": pixels, "layout": pixels[..., 0].clone()}
    out.mkdir(parents=True, exist_ok=True)
    write_onnx(network, inputs, network.outputs, out / f"{NETWORK}.onnx", round_weights=True)
    write_faces({}, out)
    typer.echo(f"Wrote {out}")


if __name__ == "__main__":
    typer.run(main)
