"""The attention mesh's three custom operations: find a region, crop it, and map points back.

A region is a batch of 2x3 affine maps from a crop's coordinates to the feature map's.
"""

import torch
from torch import Tensor, nn


class FindRegion(nn.Module):
    """The box around some points, turned so that two of them lie level."""

    subset: Tensor

    def __init__(self, subset: list[int], left: int, right: int, margin: float, side: int) -> None:
        super().__init__()
        self.left, self.right, self.side = left, right, side
        self.margin = margin
        self.register_buffer("subset", torch.tensor(subset), persistent=False)

    def forward(self, points: Tensor) -> Tensor:
        along = points[:, self.right, :2] - points[:, self.left, :2]
        along = along / along.square().sum(1, keepdim=True).clamp(min=1e-12).sqrt()
        axes = torch.stack([along, torch.stack([-along[:, 1], along[:, 0]], 1)], 2)
        level = points.index_select(1, self.subset)[..., :2] @ axes
        low, high = level.amin(1, keepdim=True), level.amax(1, keepdim=True)
        size = (high - low) * self.margin
        corner = axes @ ((low + high - size) / 2).mT
        return torch.cat([axes * size / self.side, corner], 2)


class CropRegion(nn.Module):
    grid: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side
        steps = torch.arange(side) + 0.5
        self.register_buffer("grid", torch.cartesian_prod(steps, steps).flip(1), persistent=False)

    def forward(self, features: Tensor, region: Tensor) -> Tensor:
        places = from_region(self.grid, region).reshape(-1, self.side, self.side, 2)
        places = (places - 0.5) * (2 / (features.shape[-1] - 1)) - 1
        crop = nn.functional.grid_sample(features, places, align_corners=True)
        # MediaPipe drops to zero at the last pixel's centre, where grid_sample fades out.
        return crop * (places.abs().amax(3) <= 1)[:, None]


def from_region(points: Tensor, region: Tensor) -> Tensor:
    return points @ region[:, :, :2].mT + region[:, None, :, 2]
