"""Restate layers as convolutions, with the same results.

ONNX Runtime's fast CPU convolutions keep channels in blocks. It has no PRelu or Pad for that
layout, so it would reorder the whole tensor before and after each one.
"""

import torch
from torch import Tensor, nn

from faceturn_training.mesh.network import PadChannels


class _Leaky(nn.Module):
    """x + (1 - slope) relu(-x): two per-channel convolutions, which absorb the relu and the sum."""

    def __init__(self, slopes: Tensor) -> None:
        super().__init__()
        self.negate = _pointwise(-torch.ones_like(slopes)[:, None], groups=len(slopes))
        self.scale = _pointwise(1 - slopes[:, None], groups=len(slopes))

    def forward(self, features: Tensor) -> Tensor:
        return self.scale(torch.relu(self.negate(features))) + features


def as_convolutions(network: nn.Module) -> nn.Module:
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.PReLU):
            network.set_submodule(name, _Leaky(layer.weight.detach()))
        elif isinstance(layer, PadChannels):
            network.set_submodule(name, _pointwise(torch.eye(layer.after, layer.before)))
    return network


def _pointwise(weight: Tensor, groups: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(weight.shape[1] * groups, len(weight), 1, groups=groups, bias=False)
    layer.load_state_dict({"weight": weight[..., None, None]})
    return layer
