"""The two feature networks of PFA-GAN's Phi, as far as it looks into them."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn_training.losses.features import IMAGENET_DEVIATION, IMAGENET_MEAN

WIDTHS = (64, 128, 256, 512, 512)


class Vgg(nn.Module):
    """RGB in 0..1 -> the first ReLU of each of the five stages."""

    mean: Tensor
    deviation: Tensor

    def __init__(
        self, depths: tuple[int, ...], mean: Sequence[float], deviation: Sequence[float]
    ) -> None:
        super().__init__()
        self.stages, channels = nn.ModuleList(), 3
        for depth, width in zip((*depths, 1), WIDTHS, strict=True):
            inputs = [channels] + [width] * (depth - 1)
            self.stages.append(nn.Sequential(*(nn.Conv2d(n, width, 3, padding=1) for n in inputs)))
            channels = width
        for name, values in ("mean", mean), ("deviation", deviation):
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1), persistent=False)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        x = (pictures - self.mean) / self.deviation
        maps: list[Tensor] = []
        for first, *rest in (stage.children() for stage in self.stages):
            x = F.relu(first(F.max_pool2d(x, 2) if maps else x))
            maps.append(x)
            for layer in rest:
                x = F.relu(layer(x))
        return maps

    def fill(self, state: Mapping[str, Tensor], layers: list[str]) -> "Vgg":
        """`layers` names the convolutions in `state`, in order."""
        convolutions = [layer for stage in self.stages for layer in stage.children()]
        for layer, name in zip(convolutions, layers, strict=True):
            layer.load_state_dict({key: state[f"{name}.{key}"] for key in ("weight", "bias")})
        return self


def vgg19(state: Mapping[str, Tensor]) -> Vgg:
    """From torchvision's weights."""
    places = 0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28
    network = Vgg((2, 2, 4, 4), IMAGENET_MEAN, IMAGENET_DEVIATION)
    return network.fill(state, [f"features.{place}" for place in places])


def vggface(state: Mapping[str, Tensor]) -> Vgg:
    """From `vgg_face_dag`, Albanie's conversion of Parkhi et al.'s weights. It takes 0..255."""
    layers = "1_1", "1_2", "2_1", "2_2", "3_1", "3_2", "3_3", "4_1", "4_2", "4_3", "5_1"
    network = Vgg((2, 2, 3, 3), [mean / 255 for mean in (129.186, 104.762, 93.594)], [1 / 255] * 3)
    return network.fill(state, [f"conv{layer}" for layer in layers])
