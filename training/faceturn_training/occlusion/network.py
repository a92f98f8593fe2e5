"""The occlusion network: a small U-Net on the head's crop."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval

WIDTHS = (16, 32, 48, 64, 64)  # at a half of the crop's side, then at each further half
WAY_UP = (16, 16, 32, 48)
RARE_LOGIT = -4.0


def _convolution(before: int, after: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(before, after, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class OcclusionNet(nn.Module):
    """From uint8 RGB, channels last, and its `face_layout`, to 2 masks of half their side."""

    outputs = ("masks",)

    def __init__(self) -> None:
        super().__init__()
        self.stem = _convolution(4, WIDTHS[0], 4, 2)
        steps = pairwise(WIDTHS)
        self.down = nn.ModuleList(_convolution(before, after, 3, 2) for before, after in steps)
        self.deepen = nn.ModuleList(_convolution(width, width) for width in WIDTHS[1:])
        deeper = (*WAY_UP[1:], WIDTHS[-1])
        self.narrow = nn.ModuleList(
            _convolution(before, after, 1) for before, after in zip(deeper, WIDTHS, strict=False)
        )
        self.up = nn.ModuleList(
            _convolution(before, after, 1 if before == WIDTHS[0] else 3)
            for before, after in zip(WIDTHS, WAY_UP, strict=False)
        )
        self.out = nn.Conv2d(WAY_UP[0], 2, 3, padding=1)
        self.out.load_state_dict({"bias": torch.full((2,), RARE_LOGIT)}, strict=False)

    def forward(self, pixels: Tensor, layout: Tensor) -> Tensor:
        return self.logits(pixels, layout).sigmoid()

    def logits(self, pixels: Tensor, layout: Tensor) -> Tensor:
        # The root spreads the dark levels, where dark skin and black microphones lie.
        levels = (torch.cat([pixels, layout[..., None]], 3).float() / 255).sqrt()
        features, skips = self.stem((levels - 0.6).permute(0, 3, 1, 2)), []
        for down, deepen in zip(self.down, self.deepen, strict=True):
            skips.append(features)
            features = down(features)
            features = features + deepen(features)
        for narrow, up, skip in reversed(list(zip(self.narrow, self.up, skips, strict=True))):
            features = up(F.interpolate(narrow(features), scale_factor=2.0) + skip)
        return self.out(features)

    def folded(self) -> "OcclusionNet":
        """With each normalisation merged into its convolution, as it is served."""
        for block in list(self.eval().modules()):
            match list(block.children()):
                case [nn.Conv2d() as layer, nn.BatchNorm2d() as norm, _]:
                    block.register_module("0", fuse_conv_bn_eval(layer, norm))
                    block.register_module("1", nn.Identity())
        return self
