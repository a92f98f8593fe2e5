"""FaceNet as Inception-ResNet-v1, laid out to take the weights that facenet-pytorch publishes.

That package pins a PyTorch and a NumPy too old to install beside Faceturn.
"""

from collections import OrderedDict
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SIZE, EPSILON = 160, 0.001
Step = tuple[int, int, int]
"""A convolution's outputs, height and width."""


def _unit(inputs: int, step: Step, stride: int = 1, pads: bool = False) -> nn.Module:
    outputs, height, width = step
    padding = (height // 2, width // 2) if pads else 0
    conv = nn.Conv2d(inputs, outputs, (height, width), stride, padding, bias=False)
    return nn.Sequential(OrderedDict(conv=conv, bn=nn.BatchNorm2d(outputs, EPSILON), act=nn.ReLU()))


class _Branches(nn.Module):
    """With `halves`, the last convolution of each branch has stride 2 and no padding."""

    def __init__(self, inputs: int, branches: list[list[Step]], halves: bool) -> None:
        super().__init__()
        self._branches = []
        for number, steps in enumerate(branches):
            *early, last = zip([inputs] + [step[0] for step in steps], steps, strict=False)
            units = [_unit(*each, pads=True) for each in early]
            units.append(_unit(*last, stride=2 if halves else 1, pads=not halves))
            self._branches.append(nn.Sequential(*units) if early else units[0])
            self.add_module(f"branch{number}", self._branches[-1])

    def joined(self, x: Tensor) -> Tensor:
        return torch.cat([branch(x) for branch in self._branches], 1)


class _Reduction(_Branches):
    def __init__(self, inputs: int, *branches: list[Step]) -> None:
        super().__init__(inputs, list(branches), halves=True)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.joined(x), F.max_pool2d(x, 3, 2)], 1)


class _Residual(_Branches):
    def __init__(self, inputs: int, branches: list[list[Step]], scale: float, last: bool = False):
        super().__init__(inputs, branches, halves=False)
        self.conv2d = nn.Conv2d(sum(steps[-1][0] for steps in branches), inputs, 1)
        self._scale, self._last = scale, last

    def forward(self, x: Tensor) -> Tensor:
        x = x + self._scale * self.conv2d(self.joined(x))
        return x if self._last else F.relu(x)


def _factorised(width: int, kernel: int) -> list[list[Step]]:
    return [[(width, 1, 1)], [(width, 1, 1), (width, 1, kernel), (width, kernel, 1)]]


class FaceNet(nn.Module):
    """RGB in 0..1, of any size -> N x 512 embeddings of length 1."""

    def __init__(self) -> None:
        super().__init__()
        early = [[(32, 1, 1)] + [(32, 3, 3)] * depth for depth in range(3)]
        narrow = (256, 1, 1)
        self.conv2d_1a = _unit(3, (32, 3, 3), stride=2)
        self.conv2d_2a = _unit(32, (32, 3, 3))
        self.conv2d_2b = _unit(32, (64, 3, 3), pads=True)
        self.maxpool_3a = nn.MaxPool2d(3, 2)
        self.conv2d_3b = _unit(64, (80, 1, 1))
        self.conv2d_4a = _unit(80, (192, 3, 3))
        self.conv2d_4b = _unit(192, (256, 3, 3), stride=2)
        self.repeat_1 = nn.Sequential(*(_Residual(256, early, 0.17) for _ in range(5)))
        self.mixed_6a = _Reduction(256, [(384, 3, 3)], [(192, 1, 1), (192, 3, 3), (256, 3, 3)])
        self.repeat_2 = nn.Sequential(
            *(_Residual(896, _factorised(128, 7), 0.1) for _ in range(10))
        )
        self.mixed_7a = _Reduction(
            896, [narrow, (384, 3, 3)], [narrow, (256, 3, 3)], [narrow, (256, 3, 3), (256, 3, 3)]
        )
        self.repeat_3 = nn.Sequential(
            *(_Residual(1792, _factorised(192, 3), 0.2) for _ in range(5))
        )
        self.block8 = _Residual(1792, _factorised(192, 3), 1.0, last=True)
        self.pool = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.last_linear = nn.Linear(1792, 512, bias=False)
        self.last_bn = nn.BatchNorm1d(512, EPSILON)

    def forward(self, pictures: Tensor) -> Tensor:
        x = (F.interpolate(pictures, SIZE, mode="bilinear") * 255 - 127.5) / 128
        for layer in self.children():
            x = layer(x)
        return F.normalize(x.float())


def facenet(state: Mapping[str, Tensor]) -> FaceNet:
    network = FaceNet()
    network.load_state_dict({k: v for k, v in state.items() if not k.startswith("logits.")})
    return network
