"""dlib's face recogniser as a differentiable network, and the alignment that it expects."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn_training.losses.dlib_file import learned_layers
from faceturn_training.losses.frozen import load_frozen

CHIP_SIZE = 150
CHIP_PADDING = 0.25
# Where dlib puts the eye corners, the base of the nose and the mouth corners, before padding.
ANCHORS = {
    36: (0.121, 0.214),
    39: (0.334, 0.229),
    42: (0.646, 0.229),
    45: (0.860, 0.214),
    33: (0.490, 0.628),
    48: (0.254, 0.780),
    54: (0.726, 0.780),
}
LEAST_SHARE_OF_HEIGHT = 0.92


def dlib_model_file() -> Path:
    # Located without importing the package, which needs the withdrawn pkg_resources.
    inside = "face_recognition_models/models/dlib_face_recognition_resnet_model_v1.dat"
    return Path(str(distribution("face_recognition_models").locate_file(inside)))


class _DlibBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, halve: bool) -> None:
        super().__init__()
        self.halve = halve
        self.first = nn.Conv2d(inputs, outputs, 3, 2 if halve else 1, 0 if halve else 1)
        self.second = nn.Conv2d(outputs, outputs, 3, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        y = self.second(F.relu(self.first(x)))
        if self.halve:
            # dlib adds tensors of unequal shape by filling the far end of each axis with zeros.
            x = F.avg_pool2d(x, 2)
            y = F.pad(y, (0, x.shape[3] - y.shape[3], 0, x.shape[2] - y.shape[2]))
            x = F.pad(x, (0, 0, 0, 0, 0, y.shape[1] - x.shape[1]))
        return F.relu(x + y)


def _stage(inputs: int, outputs: int, blocks: int, halve: bool = True) -> nn.Sequential:
    rest = (_DlibBlock(outputs, outputs, halve=False) for _ in range(blocks - 1))
    return nn.Sequential(_DlibBlock(inputs, outputs, halve), *rest)


class Recogniser(nn.Module):
    """Chips (RGB in 0..1, N x 3 x 150 x 150) -> N x 128 embeddings, and five stages' maps.

    Embeddings are compared by Euclidean distance; dlib takes under 0.6 as the same person.
    """

    CACHE_NAME = "dlib_face_resnet"
    mean: Tensor

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 32, 7, 2)
        self.stages = nn.ModuleList(
            [
                _stage(32, 32, 3, halve=False),
                _stage(32, 64, 4),
                _stage(64, 128, 3),
                _stage(128, 256, 3),
                _stage(256, 256, 1),
            ]
        )
        self.embed = nn.Linear(256, 128, bias=False)
        mean = torch.tensor([122.782, 117.001, 104.298]).view(3, 1, 1)
        self.register_buffer("mean", mean, persistent=False)
        if pretrained:
            load_frozen(self, self.CACHE_NAME, self._convert)

    def forward(self, chips: Tensor) -> tuple[Tensor, list[Tensor]]:
        x = F.max_pool2d(F.relu(self.stem((chips * 255 - self.mean) / 256)), 3, 2)
        maps = []
        for stage in self.stages:
            x = stage(x)
            maps.append(x)
        return self.embed(x.mean((2, 3))).float(), maps

    def _convert(self) -> dict[str, Tensor]:
        """dlib's weights, each affine layer folded into its convolution."""
        content = dlib_model_file().read_bytes()
        layers = (torch.tensor(values) for _, values in learned_layers(content))
        state = {}
        for name, module in self.named_modules():
            if isinstance(module, nn.Conv2d):
                filters, bias = next(layers).split(module.weight.numel())
                gain, shift = next(layers).chunk(2)
                state[f"{name}.weight"] = filters.view_as(module.weight) * gain.view(-1, 1, 1, 1)
                state[f"{name}.bias"] = bias * gain + shift
        state["embed.weight"] = next(layers).view(256, 128).T
        return state


def chips(pictures: Tensor, landmarks: Tensor) -> Tensor:
    """Cut the recogniser's chips from NCHW pictures, given N x 68 x 2 landmarks in pixels."""
    indices, template, steps = _layout(pictures.device)
    # Sums of products throughout: autocast would round a matrix product to whole pixels.
    points = landmarks.float().index_select(1, indices)
    x, y = (points - points.mean(1, keepdim=True)).unbind(2)
    centre = template.mean(0)
    u, v = (template - centre).unbind(1)
    fitted = torch.stack([(u * x + v * y).sum(1), (u * y - v * x).sum(1)], 1)
    fitted = fitted / (u * u + v * v).sum()
    # A turn narrows the face and would shrink the fit, but it leaves the height alone.
    height = torch.stack([(v * x).sum(1), (v * y).sum(1)], 1).norm(dim=1) / (v * v).sum()
    scale = torch.maximum(fitted.norm(dim=1), LEAST_SHARE_OF_HEIGHT * height)
    cos, sin = (F.normalize(fitted, dim=1) * scale[:, None]).T[..., None, None]

    across, down = (steps - centre[0])[None, :], (steps - centre[1])[:, None]
    middle_x, middle_y = points.mean(1).T[..., None, None]
    grid_x = (middle_x + cos * across - sin * down) / pictures.shape[3]
    grid_y = (middle_y + sin * across + cos * down) / pictures.shape[2]
    grid = torch.stack([grid_x, grid_y], 3) * 2 - 1
    return F.grid_sample(pictures.float(), grid, padding_mode="border", align_corners=False)


@cache
@torch.inference_mode(False)
def _layout(device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The anchors' indices, their places and the pixel centres, in a chip of side 1.

    Kept on the device, because each copy to it waits for the work queued there.
    """
    template = (torch.tensor(list(ANCHORS.values())) + CHIP_PADDING) / (1 + 2 * CHIP_PADDING)
    steps = (torch.arange(CHIP_SIZE) + 0.5) / CHIP_SIZE
    return torch.tensor(list(ANCHORS), device=device), template.to(device), steps.to(device)
