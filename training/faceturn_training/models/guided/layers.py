"""The guide's four layers in PyTorch. `blend` is geometry.blend, with gradients."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from faceturn.geometry.warp.blend import (
    BLEND_WEIGHTS,
    FLOOR,
    GAIN,
    LAYERS,
    MIRROR_GAIN,
    UNKNOWN_PAINT,
)
from faceturn.geometry.warp.surface import COVER, MIRRORED, UNKNOWN
from faceturn.geometry.warp.surround import BODY, SUPPORT


@dataclass(frozen=True)
class Blend:
    picture: Tensor  # N x RGB x size x size, 0 to 1
    shares: Tensor  # of the four layers and the paint


def layer_flows(surface: Tensor, surround: Tensor) -> Tensor:
    return torch.cat([surface[:, :COVER], surround[:, :BODY]], 1)


def layer_shares(surface: Tensor, surround: Tensor) -> Tensor:
    cover, mirrored, body = surface[:, COVER], surface[:, MIRRORED], surround[:, BODY]
    behind = 1 - cover
    shares = [cover * (1 - mirrored), cover * mirrored, behind * body, behind * (1 - body)]
    return torch.stack(shares, 1)


def sample_layers(source: Tensor, flows: Tensor) -> Tensor:
    """N x RGB x LAYERS x size x size, from the source and N x 2 LAYERS x size x size flows."""
    size = flows.shape[-1]
    steps = (torch.arange(size, device=flows.device) + 0.5) * (2 / size) - 1
    places = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), 2)
    grid = flows.unflatten(1, (LAYERS, 2)).permute(0, 1, 3, 4, 2) * 2 + places
    stacked = F.grid_sample(source, grid.flatten(1, 2), "bicubic", "border", align_corners=False)
    return stacked.unflatten(2, (LAYERS, size))


def enlarge(maps: Tensor, size: int) -> Tensor:
    return maps if maps.shape[-1] == size else F.interpolate(maps, (size, size), mode="bilinear")


def blend(
    source: Tensor, surface: Tensor, surround: Tensor, fields: Tensor, paint: Tensor
) -> Blend:
    size = source.shape[-1]
    surround = enlarge(surround, size)
    groups = fields.tensor_split([BLEND_WEIGHTS, GAIN, MIRROR_GAIN], 1)
    residuals, blend_weights, gain, mirror_gain = (
        enlarge(group.contiguous(), size) for group in groups
    )
    layers = sample_layers(source, layer_flows(surface, surround) + residuals).unbind(2)
    unknown = UNKNOWN_PAINT * surface[:, UNKNOWN, None]
    shares = (torch.cat([layer_shares(surface, surround), unknown], 1) + FLOOR) * blend_weights
    shares = shares / shares.sum(1, keepdim=True)
    colours = (layers[0] * gain, layers[1] * mirror_gain, *layers[2:], paint)
    mixed = torch.zeros_like(source)
    for colour, share in zip(colours, shares.split(1, 1), strict=True):
        mixed = torch.addcmul(mixed, colour, share)
    return Blend(torch.lerp(source, mixed, surround[:, SUPPORT, None]), shares)
