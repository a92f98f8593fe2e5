"""Patch critics. Each sees too little at once to tell a turned face from a frontal one."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm


@dataclass(frozen=True)
class CriticOutput:
    scores: list[Tensor]  # maps of N x 1, higher for real
    pose: Tensor | None  # N x classes, where the critic classifies poses


def high_pass(pictures: Tensor) -> Tensor:
    """Less the mean of 5 x 5 pixels, which a convolution finds faster than pooling does."""
    box = pictures.new_full((pictures.shape[1], 1, 5, 5), 1 / 25)
    with torch.autocast(pictures.device.type, enabled=False):
        return pictures - F.conv2d(F.pad(pictures, [2] * 4, "replicate"), box, groups=len(box))


def _tower(widths: list[int], strides: list[int]) -> nn.Sequential:
    tower = nn.Sequential()
    for inputs, outputs, stride in zip(widths, widths[1:], strides, strict=False):
        tower.append(spectral_norm(nn.Conv2d(inputs, outputs, 2 + stride, stride, 1)))
        tower.append(nn.LeakyReLU(0.2))
    return tower


class GuidedCritic(nn.Module):
    """Judges a picture's pixels, and the frozen content network's maps of it if given."""

    def __init__(self, channels: int, features: tuple[int, ...] = (), poses: int = 0) -> None:
        super().__init__()
        self.towers = nn.ModuleList([_tower([2 * channels, 32, 64, 96, 96], [2, 2, 2, 1])])
        self.towers.extend(_tower([width, 96, 96], [2, 1]) for width in features)
        self.heads = nn.ModuleList(nn.Conv2d(96, 1, 1) for _ in self.towers)
        self.classifier = nn.Linear(96 * 16, poses) if poses else None

    def forward(self, pictures: Tensor, features: list[Tensor]) -> CriticOutput:
        pixels = torch.cat([pictures * 4 - 2, high_pass(pictures) * 16], 1)
        inputs = [pixels.contiguous(memory_format=torch.channels_last), *features]
        maps = [tower(x) for tower, x in zip(self.towers, inputs, strict=True)]
        scores = [head(x).float() for head, x in zip(self.heads, maps, strict=True)]
        if self.classifier is None:
            return CriticOutput(scores, None)
        return CriticOutput(
            scores, self.classifier(F.adaptive_avg_pool2d(maps[0], 4).flatten(1)).float()
        )
