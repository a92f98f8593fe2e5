"""PFA-GAN's G, and DGPR's G_m and G_t."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn.geometry.conditioning import YAWS
from faceturn.geometry.warp.blend import LAYERS
from faceturn.geometry.warp.surface import FLOW, LACKING, SURFACE_CHANNELS, UNKNOWN
from faceturn.geometry.warp.surround import SUPPORT
from faceturn_training.models.codes import IDENTITY_CODE, POSE_CODE
from faceturn_training.models.guided.blocks import (
    SLOPE,
    SelfAttention,
    StyledBlock,
    Up,
    conv,
    zero_conv,
)
from faceturn_training.models.guided.layers import enlarge, layer_shares
from faceturn_training.models.guided.mean_texture import MeanTexture

STYLE = 128


def _mapping(code: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(code, STYLE), nn.LeakyReLU(SLOPE), nn.Linear(STYLE, STYLE), nn.LeakyReLU(SLOPE)
    )


class RepairNet(nn.Module):
    """A U-Net from the guide's layers at 128 px to geometry.blend.Repair."""

    def __init__(self, code: int) -> None:
        super().__init__()
        self.mapping = _mapping(code)
        self.stem = conv(32, 32, 1)
        self.down64 = nn.Sequential(conv(32, 48, stride=2), conv(48, 48))
        self.down32 = nn.Sequential(conv(48, 80, stride=2), conv(80, 80))
        self.down16 = conv(80, 112, stride=2)
        self.down8 = conv(112, 128, stride=2)
        self.attention = SelfAttention(112)
        self.block8 = StyledBlock(128, STYLE)
        self.block16 = StyledBlock(112, STYLE)
        self.block32 = StyledBlock(80, STYLE)
        self.up16, self.up32 = Up(128, 112), Up(112, 80)
        self.up64, self.up128 = Up(80, 48), Up(48, 32)
        self.refine64 = conv(48, 48)
        self.flow_residuals = zero_conv(48, 2 * LAYERS, 3)
        self.fields = zero_conv(32, LAYERS + 1 + 6)
        self.paint = zero_conv(32, 3 * 4)
        self.mean_texture = MeanTexture()

    def forward(
        self,
        layers: Tensor,
        maps: Tensor,
        code: Tensor,
        addition: Tensor | None = None,
        guide_mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """`addition` joins the warp. `guide_mask`, N x 1 x 1 x 1, is 0 to blank the layers."""
        surface, surround = maps[:, :SURFACE_CHANNELS], maps[:, SURFACE_CHANNELS:]
        shares = layer_shares(surface, surround)
        colours = layers.permute(0, 1, 4, 2, 3).float() * (2 / 255) - 1
        if guide_mask is not None:
            colours = colours * guide_mask[..., None]
        warped = (colours * shares[:, :, None]).sum(1)
        seen = warped if addition is None else warped + addition
        usual = self.mean_texture(warped, surface)
        hints = [
            usual,
            surface[:, FLOW] * 6,
            shares,
            surface[:, UNKNOWN:],
            surround[:, SUPPORT, None],
        ]
        x = torch.cat([seen, colours.flatten(1, 2), *hints], 1)
        if x.is_cuda:
            x = x.contiguous(memory_format=torch.channels_last)

        style = self.mapping(code)
        x128 = self.stem(x)
        x64 = self.down64(x128)
        x32 = self.down32(x64)
        x16 = self.attention(self.down16(x32))
        x = self.block8(self.down8(x16), style)
        x = self.block16(self.up16(x, x16), style)
        x = self.block32(self.up32(x, x32), style)
        x64 = self.refine64(self.up64(x, x64))
        x = self.up128(x64, x128)

        residuals = enlarge(
            0.12 * torch.tanh(self.flow_residuals(x64).float().contiguous() / 10), x.shape[-1]
        )
        blend_weights, gains = self.fields(x).float().contiguous().split([LAYERS + 1, 6], 1)
        # Paint that had no share would get no gradient, and so would never earn one.
        head_start = F.pad(2 * surface[:, LACKING, None] + 1, (0, 0, 0, 0, LAYERS, 0))
        factors = torch.cat(
            [10 * torch.tanh((blend_weights + head_start) / 4.5), torch.tanh(gains / 3)], 1
        )
        change = F.pixel_shuffle(self.paint(x).float().contiguous(), 2)
        paint = (enlarge(usual, change.shape[-1]) + change + 1) / 2
        return torch.cat([residuals, factors.exp()], 1), paint


class GuidedGenerator(nn.Module):
    """G(a, p, guide)."""

    def __init__(self) -> None:
        super().__init__()
        self.repairer = RepairNet(IDENTITY_CODE + POSE_CODE)

    def forward(
        self,
        layers: Tensor,
        maps: Tensor,
        identity: Tensor,
        pose: Tensor,
        guide_mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        return self.repairer(layers, maps, torch.cat([identity, pose], 1), guide_mask=guide_mask)


class SketchGenerator(nn.Module):
    """G_m: the warp's sketch, N x 1 x 256 x 256, and a pose code -> the sketch of the real view."""

    def __init__(self) -> None:
        super().__init__()
        self.mapping = _mapping(len(YAWS))
        self.stem = conv(16, 32)
        self.down32, self.down16 = conv(32, 48, stride=2), conv(48, 64, stride=2)
        self.blocks = nn.ModuleList(StyledBlock(64, STYLE) for _ in range(3))
        self.up32, self.up64 = Up(64, 48), Up(48, 32)
        self.out = zero_conv(32, 16, 3)

    def forward(self, sketch: Tensor, code: Tensor) -> Tensor:
        style = self.mapping(code)
        x64 = self.stem(F.pixel_unshuffle(1 - sketch, 4) * 2)
        x32 = self.down32(x64)
        x = self.down16(x32)
        for block in self.blocks:
            x = block(x, style)
        change = self.out(self.up64(self.up32(x, x32), x64))
        return sketch + F.pixel_shuffle(change.float(), 4) / 2


class GuidedFaceGenerator(nn.Module):
    """G_t(x + beta m_f)."""

    def __init__(self) -> None:
        super().__init__()
        self.beta = nn.Parameter(torch.tensor(1.0))
        self.repairer = RepairNet(len(YAWS))

    def forward(
        self, layers: Tensor, maps: Tensor, sketch: Tensor, code: Tensor
    ) -> tuple[Tensor, Tensor]:
        return self.repairer(layers, maps, code, self.beta * (F.avg_pool2d(sketch, 2) - 1))
