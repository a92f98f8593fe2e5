"""ImageNet features for the content loss: ResNet-18 up to its third stage."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn_training.losses.frozen import load_frozen

HUB_MODEL = "timm/resnet18.a1_in1k"
BATCH_NORM_EPSILON = 1e-5
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def hub_weights(model: str) -> dict[str, Tensor]:
    # Imported here so that a machine with a filled cache needs no hub client.
    from huggingface_hub import hf_hub_download

    return load_file(hf_hub_download(model, "model.safetensors"))


class _BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride))

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.conv2(F.relu(self.conv1(x))) + self.downsample(x))


class ContentFeatures(nn.Module):
    """RGB in 0..1, NCHW -> maps of 64, 64, 128 and 256 channels at 1/2, 1/4, 1/8 and 1/16."""

    CACHE_NAME = "resnet18"
    mean: Tensor
    deviation: Tensor

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3)
        self.layer1 = nn.Sequential(_BasicBlock(64, 64), _BasicBlock(64, 64))
        self.layer2 = nn.Sequential(_BasicBlock(64, 128), _BasicBlock(128, 128))
        self.layer3 = nn.Sequential(_BasicBlock(128, 256), _BasicBlock(256, 256))
        for name, values in ("mean", IMAGENET_MEAN), ("deviation", IMAGENET_DEVIATION):
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1), persistent=False)
        if pretrained:
            load_frozen(self, self.CACHE_NAME, self._download)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        stem = F.relu(self.conv1((pictures - self.mean) / self.deviation))
        first = self.layer1(F.max_pool2d(stem, 3, 2, 1))
        second = self.layer2(first)
        return [stem, first, second, self.layer3(second)]

    def _download(self) -> dict[str, Tensor]:
        """The hub's weights, each batch normalisation folded into its convolution."""
        hub = hub_weights(HUB_MODEL)
        state = {}
        for conv, module in self.named_modules():
            if isinstance(module, nn.Conv2d):
                norm = conv.replace("conv", "bn").replace("downsample.0", "downsample.1")
                variance = hub[f"{norm}.running_var"] + BATCH_NORM_EPSILON
                gain = hub[f"{norm}.weight"] * variance.rsqrt()
                state[f"{conv}.weight"] = hub[f"{conv}.weight"] * gain.view(-1, 1, 1, 1)
                state[f"{conv}.bias"] = hub[f"{norm}.bias"] - hub[f"{norm}.running_mean"] * gain
        return state
