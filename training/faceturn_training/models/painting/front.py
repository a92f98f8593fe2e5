"""DGPR's G_t: a painter of the whole crop, which also chooses between the head's two layers."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn.geometry.conditioning import YAWS
from faceturn.geometry.paint.front import FRONT_MAPS
from faceturn.geometry.paint.tile import MAPS, RELIT
from faceturn_training.models.codes import IDENTITY_CODE, POSE_CODE
from faceturn_training.models.guided.blocks import from_bytes, zero_conv
from faceturn_training.models.painting.painter import Painter, Painting, level_of

DARK = 0.04  # added to both sides of a ratio of pixels


class FrontPainter(Painter):
    relights_face = True

    def __init__(self) -> None:
        super().__init__((32, 64, 96, 128), (1, 1, 2, 2), IDENTITY_CODE + POSE_CODE, sees_hole=True)
        self.beta = nn.Parameter(torch.tensor(0.5))
        self.pose = nn.Linear(len(YAWS), POSE_CODE)
        self.layers = zero_conv(3 + FRONT_MAPS - MAPS, 32)
        self.choice = zero_conv(64, 1, 3)

    def draw(
        self,
        picture: Tensor,
        apart: Tensor,
        maps: Tensor,
        sketch: Tensor,
        identity: Tensor,
        code: Tensor,
    ) -> Painting:
        """G_t(x + beta m_f). `apart` is the head's own layer less its mirrored one."""
        apart = apart * maps[:, RELIT, None]
        layers = torch.cat([apart * 4 / level_of(picture, maps), maps[:, MAPS:]], 1)
        painting, features = self.paint(
            picture,
            maps[:, :MAPS],
            torch.cat([identity, self.pose(code).float()], 1),
            lines=self.beta * (sketch - 1),
            more=self.layers(F.avg_pool2d(layers, 2)),
        )
        share = torch.tanh(self.choice(features).float().contiguous())
        share = F.interpolate(share, scale_factor=4.0, mode="bilinear")
        shifted = (1 + share * apart / (picture + DARK)).clamp(0.25, 4.0)
        return replace(painting, gain=painting.gain * shifted)


class ServedFrontPainter(nn.Module):
    """With the inputs and outputs of its graph."""

    def __init__(self, painter: FrontPainter) -> None:
        super().__init__()
        self.painter = painter

    def forward(
        self,
        picture: Tensor,
        own: Tensor,
        twin: Tensor,
        maps: Tensor,
        sketch: Tensor,
        identity: Tensor,
        code: Tensor,
    ) -> tuple[Tensor, ...]:
        apart = from_bytes(own) - from_bytes(twin)
        return self.painter.draw(from_bytes(picture), apart, maps, sketch, identity, code).outputs()
