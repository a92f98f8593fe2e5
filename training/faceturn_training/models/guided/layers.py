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
    UNMOVED,
)
from faceturn.geometry.warp.matting import ALPHA, CARRIED, REPLACED
from faceturn.geometry.warp.surface import COVER, MIRRORED, UNKNOWN
from faceturn.geometry.warp.surround import BODY, BODY_FLOW, SUPPORT


@dataclass(frozen=True)
class Blend:
    picture: Tensor  # N x RGB x size x size, 0 to 1
    shares: Tensor  # of the four layers and the paint


def layer_flows(surface: Tensor, surround: Tensor) -> Tensor:
    return torch.cat([surface[:, :COVER], surround[:, BODY_FLOW]], 1)


def layer_shares(surface: Tensor, surround: Tensor) -> Tensor:
    cover, mirrored, body = surface[:, COVER], surface[:, MIRRORED], surround[:, BODY]
    behind = 1 - cover
    shares = [cover * (1 - mirrored), cover * mirrored, behind * body, behind * (1 - body)]
    return torch.stack(shares, 1)


def sample_layers(source: Tensor, flows: Tensor, mode: str) -> Tensor:
    """N x channels x layers x size x size, from the source and N x 2 layers x size x size flows."""
    size = flows.shape[-1]
    steps = (torch.arange(size, device=flows.device) + 0.5) * (2 / size) - 1
    places = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), 2)
    grid = flows.unflatten(1, (-1, 2)).permute(0, 1, 3, 4, 2) * 2 + places
    stacked = F.grid_sample(source, grid.flatten(1, 2), mode, "border", align_corners=False)
    return stacked.unflatten(2, (-1, size))


def _person(separated: Tensor, flows: Tensor) -> tuple[Tensor, Tensor]:
    """Each layer's premultiplied colours, and its transparency."""
    colours = sample_layers(separated[:, :3], flows, "bicubic")
    plate, masks = sample_layers(separated[:, 3:], flows, "bilinear").split(3, 1)
    alpha, carried, replaced = (masks[:, k, None] for k in (ALPHA, CARRIED, REPLACED))
    moved = flows.detach().unflatten(1, (-1, 2)).abs().sum(2)[:, None]
    carried = torch.maximum(carried, replaced * (1 - moved / UNMOVED))
    return alpha * colours + (1 - alpha) * carried * (colours - plate), 1 - alpha


def enlarge(maps: Tensor, size: int) -> Tensor:
    return maps if maps.shape[-1] == size else F.interpolate(maps, (size, size), mode="bilinear")


def blend(
    source: Tensor, surface: Tensor, surround: Tensor, fields: Tensor, paint: Tensor
) -> Blend:
    """`source` is a `Separated`: the channels of its picture, its plate and its masks."""
    size, separated = source.shape[-1], source
    source, plate, masks = separated.split(3, 1)
    behind = torch.lerp(source, plate, masks[:, REPLACED, None])
    surround = enlarge(surround, size)
    groups = fields.tensor_split([BLEND_WEIGHTS, GAIN, MIRROR_GAIN], 1)
    residuals, blend_weights, gain, mirror_gain = (
        enlarge(group.contiguous(), size) for group in groups
    )
    flows = layer_flows(surface, surround) + residuals[:, : 2 * (LAYERS - 1)]
    layers, clear = (each.unbind(2) for each in _person(separated, flows))
    unknown = UNKNOWN_PAINT * surface[:, UNKNOWN, None]
    shares = (torch.cat([layer_shares(surface, surround), unknown], 1) + FLOOR) * blend_weights
    shares = shares / shares.sum(1, keepdim=True)
    lit = zip((layers[0] * gain, layers[1] * mirror_gain, layers[2]), clear, strict=True)
    colours = (*(torch.addcmul(layer, through, behind) for layer, through in lit), behind, paint)
    mixed = torch.zeros_like(source)
    for colour, share in zip(colours, shares.split(1, 1), strict=True):
        mixed = torch.addcmul(mixed, colour, share)
    return Blend(torch.lerp(source, mixed, surround[:, SUPPORT, None]), shares)
