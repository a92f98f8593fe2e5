"""A painter's critic: one tower on pixels, and others on VGG's features and where each lies."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from faceturn.geometry.paint.tile import PLACE
from faceturn_training.losses.vgg16 import DEEP_WIDTH, WIDTH
from faceturn_training.models.guided.critics import high_pass


def _tower(*layers: tuple[int, int, int, int]) -> nn.Sequential:
    """From each layer's inputs, outputs, kernel and stride."""
    tower = nn.Sequential()
    for inputs, outputs, kernel, stride in layers:
        tower.append(spectral_norm(nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2)))
        tower.append(nn.LeakyReLU(0.2, inplace=True))
    tower.pop(-1)
    return tower


class PaintCritic(nn.Module):
    steps: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.pixels = _tower((6, 24, 4, 2), (24, 48, 4, 2), (48, 64, 4, 2), (64, 1, 3, 1))
        self.parts = _tower(
            (WIDTH + 3, 64, 1, 1), (64, 80, 4, 2), (80, 96, 4, 2), (96, 96, 3, 1), (96, 1, 3, 1)
        )
        self.wholes = _tower(
            (DEEP_WIDTH + 3, 64, 1, 1), (64, 80, 4, 2), (80, 80, 3, 1), (80, 1, 3, 1)
        )
        # Kept with the weights, so that a painter that goes on is judged from its first step.
        self.register_buffer("steps", torch.zeros(()))

    def count_step(self) -> Tensor:
        """How many steps its painter has taken, this one included."""
        return self.steps.add_(1)

    def forward(self, pictures: Tensor, features: list[Tensor], maps: Tensor) -> list[Tensor]:
        """Maps of scores, higher for real. `pictures` are about 0.4 bright."""
        pixels = torch.cat([pictures * 4 - 2, high_pass(pictures) * 20], 1)
        placed = (_placed(each, maps) for each in features)
        towers = zip((self.pixels, self.parts, self.wholes), (pixels, *placed), strict=False)
        return [net(x.contiguous(memory_format=torch.channels_last)).float() for net, x in towers]


def _placed(features: Tensor, maps: Tensor) -> Tensor:
    lengths = features.square().mean(1, keepdim=True) + 0.01
    places = F.avg_pool2d(maps[:, PLACE], maps.shape[3] // features.shape[3]) * 4 - 2
    return torch.cat([features * (2 * lengths.rsqrt()), places.to(features.dtype)], 1)
