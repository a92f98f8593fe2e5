"""The mean texture: what a generator's paint starts from where the source has little to give."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn.geometry.warp.surface import COVER, LACKING, PLACE
from faceturn_training.models.guided.layers import enlarge
from faceturn_weights import ATLAS


def broad_colours(pictures: Tensor, surface: Tensor) -> Tensor:
    """The head's colours, blurred over about three centimetres, from where it is well seen."""
    weight = surface[:, COVER, None] * (1.1 - surface[:, LACKING, None]) + 1e-3
    sums = F.avg_pool2d(torch.cat([pictures * weight, weight], 1), 4)
    for _ in range(2):
        sums = F.avg_pool2d(sums, 3, 1, 1)
    return enlarge(sums[:, :3] / sums[:, 3:], pictures.shape[-1])


class MeanTexture(nn.Module):
    """The warp's broad colours, times the features that most heads have at each place."""

    atlas: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("atlas", torch.from_numpy(np.load(ATLAS)).float()[None])

    def forward(self, warped: Tensor, surface: Tensor) -> Tensor:
        """Colours run from -1 to 1."""
        atlas = self.atlas.expand(warped.shape[0], -1, -1, -1)
        ratios = F.grid_sample(atlas, surface[:, PLACE].permute(0, 2, 3, 1), align_corners=True)
        usual = broad_colours(warped + 1, surface) * ratios - 1
        return warped + surface[:, COVER, None] * (usual - warped)
