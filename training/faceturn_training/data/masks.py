"""Masks of N x 1 x height x width, from 0 to 1. Radii are in their pixels."""

from torch import Tensor
from torch.nn import functional as F

STRAND_RADIUS = 4
"""What is thinner than this beside the head is the matte's error, not hair."""


def loose_hair(body: Tensor, cover: Tensor, margin: int) -> Tensor:
    """On, and within `margin` of, the long hair and torso that the head does not cover."""
    return dilate(erode(body * (1 - cover), STRAND_RADIUS), STRAND_RADIUS + margin)


def dilate(mask: Tensor, radius: int) -> Tensor:
    window = 2 * radius + 1
    across = F.max_pool2d(mask, (1, window), 1, (0, radius))
    return F.max_pool2d(across, (window, 1), 1, (radius, 0))


def erode(mask: Tensor, radius: int) -> Tensor:
    return -dilate(-mask, radius)
