"""DGPR's generators and discriminators.

Pictures and sketches are N x 3 x H x W, from -1 to 1. The paper has `width` 64 and `size` 128.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn_training.models.guided.blocks import SelfAttention

BLOCKS, MLP_WIDTH = 6, 256


def _padded(inputs: int, outputs: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, padding_mode="reflect")


def _normalised(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(layer, nn.InstanceNorm2d(layer.out_channels), nn.ReLU())


def _down(width: int) -> nn.Sequential:
    steps = pairwise(width * times for times in (1, 2, 4, 8))
    layers = [_padded(3, width, 7), *(nn.Conv2d(a, b, 3, 2, 1) for a, b in steps)]
    return nn.Sequential(*map(_normalised, layers))


def _up(width: int) -> nn.Sequential:
    steps = pairwise(width * times for times in (8, 4, 2, 1))
    layers = [_normalised(nn.ConvTranspose2d(a, b, 3, 2, 1, 1)) for a, b in steps]
    return nn.Sequential(*layers, _padded(width, 3, 7), nn.Tanh())


def adain(x: Tensor, style: Tensor) -> Tensor:
    """`style` is N x 2: one mean and one deviation for all of a layer's channels."""
    mean, deviation = style[..., None, None].split(1, 1)
    return F.instance_norm(x) * deviation + mean


class StyledBlocks(nn.Module):
    """The residual blocks with AdaIN, and the MLP that makes their styles from the pose code."""

    def __init__(self, channels: int, poses: int) -> None:
        super().__init__()
        styles = nn.Linear(MLP_WIDTH, 4 * BLOCKS)
        nn.init.ones_(styles.bias[1::2])
        self.mlp = nn.Sequential(
            nn.Linear(poses, MLP_WIDTH),
            nn.ReLU(),
            nn.Linear(MLP_WIDTH, MLP_WIDTH),
            nn.ReLU(),
            styles,
        )
        self.first = nn.ModuleList(_padded(channels, channels, 3) for _ in range(BLOCKS))
        self.second = nn.ModuleList(_padded(channels, channels, 3) for _ in range(BLOCKS))

    def forward(self, x: Tensor, code: Tensor) -> Tensor:
        styles = self.mlp(code).split(4, 1)
        for first, second, style in zip(self.first, self.second, styles, strict=True):
            x = x + adain(second(F.relu(adain(first(x), style[:, :2]))), style[:, 2:])
        return x


class BatchNormBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *(_padded(channels, channels, 3), nn.BatchNorm2d(channels), nn.ReLU()),
            *(_padded(channels, channels, 3), nn.BatchNorm2d(channels)),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


class CodedGenerator(nn.Module):
    """G_m(m_x, c). With `attends` it is the G_t of the ablation that has no G_m."""

    def __init__(self, width: int, poses: int, attends: bool = False) -> None:
        super().__init__()
        self.down = _down(width)
        self.attention = SelfAttention(8 * width, width) if attends else nn.Identity()
        self.blocks = StyledBlocks(8 * width, poses)
        self.up = _up(width)

    def forward(self, picture: Tensor, code: Tensor) -> Tensor:
        return self.up(self.blocks(self.attention(self.down(picture)), code))


class FaceGenerator(nn.Module):
    """G_t(x, m_f)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.beta = nn.Parameter(torch.tensor(1.0))
        self.down = _down(width)
        self.attention = SelfAttention(8 * width, width)
        self.blocks = nn.Sequential(*(BatchNormBlock(8 * width) for _ in range(BLOCKS)))
        self.up = _up(width)

    def forward(self, face: Tensor, sketch: Tensor) -> Tensor:
        return self.up(self.blocks(self.attention(self.down(face + self.beta * sketch))))


class PatchCritic(nn.Module):
    """D_m and D_t: a picture -> a map of scores, and the logits of its pose."""

    def __init__(self, width: int, size: int, poses: int) -> None:
        super().__init__()
        self.features = nn.Sequential()
        steps = pairwise([3, width, 2 * width, 4 * width, 8 * width])
        for (inputs, outputs), stride in zip(steps, (2, 2, 2, 1), strict=True):
            self.features.extend([nn.Conv2d(inputs, outputs, 4, stride, 1), nn.LeakyReLU(0.2)])
        self.scores = nn.Conv2d(8 * width, 1, 4, 1, 1)
        self.classifier = nn.Linear(8 * width * (size // 8 - 1) ** 2, poses)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(pictures)
        return self.scores(features), self.classifier(features.flatten(1))
