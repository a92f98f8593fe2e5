"""Write the faces bundle's graphs and manifest."""

from collections.abc import Mapping
from pathlib import Path

import torch

from faceturn.faces.mesh import MESH_SIZE
from faceturn.runtime.bundle import Bundle, write_bundle
from faceturn_export.mediapipe.blocked import as_convolutions
from faceturn_export.mediapipe.networks import AttentionMesh, MediapipeNetwork
from faceturn_export.onnx_file import write_onnx
from faceturn_training.mesh.network import WideMesh

TRAINED_ON = (
    "Google's data (mediapipe 0.10.21). wide_mesh is then fine-tuned on model-labelled photos from "
    "the Face Research Lab London Set, Pointing'04, FairFace, SFHQ-T2I and faker-js."
)


def write_faces(networks: Mapping[str, MediapipeNetwork | WideMesh], folder: Path) -> Bundle:
    """Graphs that are already in the folder, and not among `networks`, stay in the bundle."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, network in networks.items():
        example = torch.zeros(2, network.side, network.side, 3, dtype=torch.uint8)
        is_mesh = isinstance(network, AttentionMesh | WideMesh)
        layers = as_convolutions(network) if is_mesh else network
        write_onnx(layers, {"pixels": example}, network.outputs, folder / f"{name}.onnx")
    return write_bundle(folder, system="faces", size=MESH_SIZE, trained_on=TRAINED_ON)
