"""The wide mesh's two ends: first weights from MediaPipe's mesh, and trained ones to export."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn

from faceturn_export.mediapipe.networks import MediapipeNetwork
from faceturn_training.mesh.network import WideMesh
from faceturn_training.mesh.shape import with_irises


@torch.no_grad()
def from_stock(stock: MediapipeNetwork) -> WideMesh:
    """A wide mesh that answers as the stock one does before its refinements."""
    wide, theirs = WideMesh(), stock.parameters()
    for tensor in (*wide.trunk.parameters(), *wide.narrow.parameters()):
        tensor.copy_(next(theirs))
    for tensor in wide.points.parameters():
        rows = next(theirs).reshape(468, 3, -1).permute(2, 0, 1).numpy()
        tensor.copy_(torch.from_numpy(with_irises(rows)).permute(1, 2, 0).reshape(tensor.shape))
    for tensor in wide.correction.parameters():
        nn.init.zeros_(tensor)
    return wide


def load_wide(weights: Path) -> WideMesh:
    """Rounded to float16 first, like MediaPipe's own weights, which halves the file."""
    wide = WideMesh()
    wide.load_state_dict({name: tensor.half() for name, tensor in load_file(weights).items()})
    return wide
