"""ImageNet features for the painters' losses: VGG-16 up to relu3_2."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn_training.losses.features import IMAGENET_DEVIATION, IMAGENET_MEAN, hub_weights
from faceturn_training.losses.frozen import load_frozen

HUB_MODEL = "timm/vgg16.tv_in1k"
HUB_LAYERS = (0, 2, 5, 7, 10, 12)
WIDTH = 256


class Vgg16Features(nn.Module):
    """RGB in 0..1, NCHW -> relu2_2 and relu3_2, at 1/2 and 1/4."""

    CACHE_NAME = "vgg16"
    mean: Tensor
    deviation: Tensor

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        widths = (3, 64, 64, 128, 128, WIDTH, WIDTH)
        self.convs = nn.ModuleList(nn.Conv2d(a, b, 3, 1, 1) for a, b in pairwise(widths))
        for name, values in ("mean", IMAGENET_MEAN), ("deviation", IMAGENET_DEVIATION):
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1), persistent=False)
        if pretrained:
            load_frozen(self, self.CACHE_NAME, self._download)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        x = ((pictures - self.mean) / self.deviation).contiguous(memory_format=torch.channels_last)
        stages: list[Tensor] = []
        for first, second in zip(self.convs[::2], self.convs[1::2], strict=True):
            x = second(first(F.max_pool2d(x, 2) if stages else x).relu_()).relu_()
            stages.append(x)
        return stages[1:]

    def _download(self) -> dict[str, Tensor]:
        hub = hub_weights(HUB_MODEL)
        return {
            f"convs.{number}.{part}": hub[f"features.{layer}.{part}"]
            for number, layer in enumerate(HUB_LAYERS)
            for part in ("weight", "bias")
        }
