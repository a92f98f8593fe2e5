"""The loss terms. A `mask` is N x 1 x n x n, of any n, and weights each place."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional as F


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean over all places, so that a small mask makes a small loss."""
    method = "area" if mask.shape[-1] % values.shape[-1] == 0 else "bilinear"
    weights = F.interpolate(mask, values.shape[2:], mode=method)
    return (values.mean(1, keepdim=True).float() * weights).mean()


def content(made: list[Tensor], real: list[Tensor], mask: Tensor) -> Tensor:
    """Phi of PFA-GAN's eq. 3 and 8: L1 between feature maps, each over its own usual size."""
    pairs = zip(made, real, strict=True)
    terms = [masked_mean((a - b).abs(), mask) / b.abs().mean().float() for a, b in pairs]
    return torch.stack(terms).mean()


def within(values: Tensor, hole: Tensor) -> Tensor:
    """The mean over a batch's holes, however small they are."""
    weights = F.avg_pool2d(hole, hole.shape[-1] // values.shape[-1])
    return (values.mean(1, keepdim=True).float() * weights).sum() / (weights.sum() + 1e-3)


def perceptual(made: list[Tensor], real: list[Tensor], hole: Tensor) -> Tensor:
    """`content`, within holes."""
    pairs = zip(made, real, strict=True)
    return torch.stack([within((a - b).abs(), hole) / b.mean().float() for a, b in pairs]).mean()


def multi_scale_pixel(made: Tensor, real: Tensor, mask: Tensor) -> Tensor:
    """DGPR's eq. 14: L1 at 128, 64 and 32 px. Two photos never line up to the finest pixel."""
    difference, terms = made - real, []
    for _ in range(3):
        difference = F.avg_pool2d(difference, 2)
        terms.append(masked_mean(difference.abs(), mask))
    return torch.stack(terms).mean()


def lost_contrast(made: Tensor, real: Tensor, mask: Tensor) -> Tensor:
    """How far high-passed pictures fall short in local grey contrast, wherever its strokes lie."""
    weights = F.interpolate(mask, made.shape[2:])
    strokes = (each.mean(1, keepdim=True).abs() * weights for each in (made, real))
    made, real = (F.avg_pool2d(each, each.shape[-1] // 16) for each in strokes)
    return F.relu(real - made).mean()


def streaks(made: Tensor, mask: Tensor) -> Tensor:
    """How much more a picture changes down than across, as one that is stretched sideways does."""
    weights = F.interpolate(mask, made.shape[2:])
    steps = (made.diff(dim=2, prepend=made[:, :, :1]), made.diff(dim=3, prepend=made[..., :1]))
    down, across = (F.avg_pool2d(step.abs() * weights, made.shape[-1] // 32) for step in steps)
    # Detached, or noise would do as well as smoothing.
    return F.relu(down - 1.3 * across.detach()).mean()


def tint(made: Tensor, real: Tensor, mask: Tensor) -> Tensor:
    """L1 of the difference in colour alone. The recogniser is content with blotches of it."""
    difference = made - real
    return masked_mean((difference - difference.mean(1, keepdim=True)).abs(), mask)


def identity(made: Tensor, real: Tensor, weights: Tensor) -> Tensor:
    """DGPR's eq. 13: the squared distance between a recogniser's embeddings."""
    return ((made - real).square().sum(1) * weights).mean()


def smoothing(maps: Tensor) -> Tensor:
    """DGPR's eq. 8, as a mean: squared differences between neighbours."""
    return maps.diff(dim=2).square().mean() + maps.diff(dim=3).square().mean()


def parameter_norm(parameters: Iterable[Tensor]) -> Tensor:
    """PFA-GAN's regulariser: the mean L2 norm of an encoder's parameter tensors."""
    return torch.stack([parameter.norm() for parameter in parameters]).mean()


def critic_hinge(real: list[Tensor], made: list[Tensor], mask: Tensor) -> Tensor:
    pairs = zip(real, made, strict=True)
    return torch.stack([masked_mean(F.relu(1 - a) + F.relu(1 + b), mask) for a, b in pairs]).mean()


def adversarial(made: list[Tensor], mask: Tensor) -> Tensor:
    """A patch that already passes for real is pushed no further."""
    return torch.stack([masked_mean(F.softplus(-2 * scores) / 2, mask) for scores in made]).mean()
