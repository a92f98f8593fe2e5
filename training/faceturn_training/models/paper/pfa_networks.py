"""PFA-GAN's encoders, and the generator and critic that it takes from CR-GAN (Tian et al., 2018).

Pictures are NCHW, from -1 to 1. The paper has `width` 64 and `size` 128.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn_training.models.paper.resnet import ResNet

SCALE = 32  # five halvings


def encoder(code: int, width: int, blocks: Sequence[int]) -> nn.Module:
    """E_A and E_P. A code is bounded like the noise that stands in for it."""
    return nn.Sequential(ResNet(code, width, blocks), nn.Tanh())


def _conv(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1)


class UpBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *(nn.BatchNorm2d(inputs), nn.ReLU(), nn.Upsample(scale_factor=2)),
            *(_conv(inputs, outputs), nn.BatchNorm2d(outputs), nn.ReLU(), _conv(outputs, outputs)),
        )
        self.shortcut = _conv(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.shortcut(F.interpolate(x, scale_factor=2.0))


class DownBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.ReLU(), _conv(inputs, outputs), nn.ReLU(), _conv(outputs, outputs), nn.AvgPool2d(2)
        )
        self.shortcut = _conv(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.shortcut(F.avg_pool2d(x, 2))


class Generator(nn.Module):
    """G: `code` is the length of `a` and `p` together."""

    def __init__(self, code: int, width: int, size: int) -> None:
        super().__init__()
        widths, side = [width * times for times in (8, 8, 4, 2, 1, 1)], size // SCALE
        self.stem = nn.Sequential(
            nn.Linear(code, widths[0] * side**2), nn.Unflatten(1, (widths[0], side, side))
        )
        self.blocks = nn.Sequential(*(UpBlock(a, b) for a, b in pairwise(widths)))
        self.head = nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(), _conv(width, 3), nn.Tanh())

    def forward(self, identity: Tensor, pose: Tensor) -> Tensor:
        return self.head(self.blocks(self.stem(torch.cat([identity, pose], 1))))


class Critic(nn.Module):
    """D."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        widths = [width * times for times in (1, 1, 2, 4, 8, 8)]
        self.stem = _conv(3, width)
        self.blocks = nn.Sequential(*(DownBlock(a, b) for a, b in pairwise(widths)))
        self.head = nn.Linear(widths[-1] * (size // SCALE) ** 2, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.head(self.blocks(self.stem(pictures)).flatten(1))
