"""ImageNet features for the painters' losses: VGG-16 up to relu3_2 or relu4_2."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn_training.losses.features import IMAGENET_DEVIATION, IMAGENET_MEAN, hub_weights
from faceturn_training.losses.frozen import load_frozen

HUB_MODEL = "timm/vgg16.tv_in1k"
HUB_LAYERS = (0, 2, 5, 7, 10, 12, 14, 17, 19)
HALVED, TAPS = (2, 4, 7), (3, 5, 8)  # of those, the ones after a pooling, and the ones read
WIDTH, DEEP_WIDTH = 256, 512


class Vgg16Features(nn.Module):
    """RGB in 0..1, NCHW -> relu2_2 and relu3_2, at 1/2 and 1/4; if `deep`, relu4_2 too."""

    CACHE_NAME = "vgg16"
    mean: Tensor
    deviation: Tensor

    def __init__(self, pretrained: bool = True, deep: bool = False) -> None:
        super().__init__()
        self._layers = len(HUB_LAYERS) if deep else TAPS[1] + 1
        widths = (3, 64, 64, 128, 128, WIDTH, WIDTH, WIDTH, DEEP_WIDTH, DEEP_WIDTH)
        self.convs = nn.ModuleList(nn.Conv2d(a, b, 3, 1, 1) for a, b in pairwise(widths))
        for name, values in ("mean", IMAGENET_MEAN), ("deviation", IMAGENET_DEVIATION):
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1), persistent=False)
        if pretrained:
            load_frozen(self, self.CACHE_NAME, self._download)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        x = ((pictures - self.mean) / self.deviation).contiguous(memory_format=torch.channels_last)
        stages: list[Tensor] = []
        for number in range(self._layers):
            x = self.convs[number](F.max_pool2d(x, 2) if number in HALVED else x).relu_()
            if number in TAPS:
                stages.append(x)
        return stages

    def _download(self) -> dict[str, Tensor]:
        hub = hub_weights(HUB_MODEL)
        return {
            f"convs.{number}.{part}": hub[f"features.{layer}.{part}"]
            for number, layer in enumerate(HUB_LAYERS)
            for part in ("weight", "bias")
        }
