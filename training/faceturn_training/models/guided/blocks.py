"""Layers that the generators share."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SLOPE = 0.1


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2)
    nn.init.kaiming_normal_(layer.weight, SLOPE)
    return nn.Sequential(layer, nn.LeakyReLU(SLOPE))


def zero_conv(inputs: int, outputs: int, kernel: int = 1) -> nn.Conv2d:
    """A convolution that starts at zero, so that its branch starts as no change."""
    layer = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def from_bytes(pictures: Tensor) -> Tensor:
    """N x H x W x RGB bytes -> NCHW in 0..1."""
    return pictures.permute(0, 3, 1, 2).float() / 255


class StyledBlock(nn.Module):
    """A residual block whose features a code scales and shifts (AdaIN)."""

    def __init__(self, channels: int, code: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(channels, channels, 3, padding=1)
        self.norm = nn.InstanceNorm2d(channels)
        self.style = nn.Linear(code, 2 * channels)
        self.second = zero_conv(channels, channels, 3)

    def forward(self, x: Tensor, code: Tensor) -> Tensor:
        scale, shift = self.style(code)[..., None, None].chunk(2, dim=1)
        return x + self.second(F.leaky_relu(self.norm(self.first(x)) * (1 + scale) + shift, SLOPE))


class SelfAttention(nn.Module):
    """Lets each place borrow from any other: hair from hair, one cheek from the other."""

    def __init__(self, channels: int, keys: int = 32) -> None:
        super().__init__()
        self.sizes = [keys, keys, channels // 2]
        self.project = nn.Conv2d(channels, sum(self.sizes), 1)
        self.out = zero_conv(channels // 2, channels)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.project(x).flatten(2).split(self.sizes, dim=1)
        weights = torch.softmax(key.transpose(1, 2) @ query * self.sizes[0] ** -0.5, dim=1)
        return x + self.out((value @ weights).unflatten(2, x.shape[2:]))


class Up(nn.Module):
    """Doubles the size, and joins the encoder's features of that size."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(inputs, outputs, 1)
        self.mix = conv(outputs, outputs)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.mix(F.interpolate(self.narrow(x), scale_factor=2.0) + skip)


class Encoder(nn.Module):
    """E_A and E_P: a 128 px picture as bytes -> a code in -1..1."""

    def __init__(self, code: int) -> None:
        super().__init__()
        widths = [3, 16, 32, 48, 64, 64]
        self.features = nn.Sequential(*(conv(a, b, stride=2) for a, b in pairwise(widths)))
        self.code = nn.Linear(widths[-1] * 16, code)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.summary(self.features(from_bytes(pictures) * 2 - 1))

    def summary(self, features: Tensor) -> Tensor:
        features = features.flatten(1)
        return torch.tanh(self.code(F.layer_norm(features, features.shape[1:])) / 2)
