"""ResNet-50 and its relatives (He et al., 2016), with torchvision's names for the layers."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional as F

RESNET_50, RESNET_101 = (3, 4, 6, 3), (3, 4, 23, 3)


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, width, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, 3, stride, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.conv3 = nn.Conv2d(width, 4 * width, 1, bias=False)
        self.bn3 = nn.BatchNorm2d(4 * width)
        nn.init.zeros_(self.bn3.weight)
        self.downsample = nn.Sequential()
        if stride > 1 or inputs != 4 * width:
            self.downsample.append(nn.Conv2d(inputs, 4 * width, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(4 * width))

    def forward(self, x: Tensor) -> Tensor:
        y = F.relu(self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x))))))
        return F.relu(self.bn3(self.conv3(y)) + self.downsample(x))


class ResNet(nn.Module):
    def __init__(self, outputs: int, width: int = 64, blocks: Sequence[int] = RESNET_50) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, width, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self._stages, channels = [], width
        for number, count in enumerate(blocks):
            stage, narrow = nn.Sequential(), width * 2**number
            for place in range(count):
                stage.append(Bottleneck(channels, narrow, 2 if number and not place else 1))
                channels = 4 * narrow
            self.add_module(f"layer{number + 1}", stage)
            self._stages.append(stage)
        self.fc = nn.Linear(channels, outputs)

    def pooled(self, pictures: Tensor) -> Tensor:
        x = F.max_pool2d(F.relu(self.bn1(self.conv1(pictures))), 3, 2, 1)
        for stage in self._stages:
            x = stage(x)
        return x.mean((2, 3))

    def forward(self, pictures: Tensor) -> Tensor:
        return self.fc(self.pooled(pictures))
