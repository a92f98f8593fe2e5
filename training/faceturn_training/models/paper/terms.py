"""The papers' loss terms, unweighted. Those that the guided presets share are in losses.terms."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from faceturn_training.losses.terms import content


def wasserstein_critic(real: Tensor, made: Tensor) -> Tensor:
    """The critic's side of PFA-GAN's Wasserstein terms and of DGPR's eq. 4 and 5, from scores."""
    return made.float().mean() - real.float().mean()


def wasserstein_generator(made: Tensor) -> Tensor:
    """The generator's side of the same."""
    return -made.float().mean()


def gradient_penalty(critic: Callable[[Tensor], Tensor], real: Tensor, made: Tensor) -> Tensor:
    """WGAN-GP's, with the norm taken for each sample.

    A map of scores counts as its sum. With its mean, DGPR's adversarial term drowns the others.
    """
    shares = torch.rand(len(real), 1, 1, 1, device=real.device)
    between = torch.lerp(real, made.detach().float(), shares).requires_grad_()
    (slopes,) = torch.autograd.grad(critic(between).float().sum(), between, create_graph=True)
    return (slopes.flatten(1).norm(dim=1) - 1).square().mean()


def phi(made: Sequence[list[Tensor]], real: Sequence[list[Tensor]]) -> Tensor:
    """PFA-GAN's Phi, from each feature network's list of maps."""
    everywhere = real[0][0].new_ones(1, 1, 1, 1, dtype=torch.float32)
    return torch.stack([content(a, b, everywhere) for a, b in zip(made, real, strict=True)]).sum()


def reconstruction(made: Tensor, twin: Tensor) -> Tensor:
    """DGPR's eq. 6 and 7."""
    return F.mse_loss(made.float(), twin)


def smoothing(sketches: Tensor) -> Tensor:
    """DGPR's eq. 8 and 9: squared differences between neighbours, summed over each sketch."""
    down, across = (sketches.float().diff(dim=axis).square().sum() for axis in (2, 3))
    return (down + across) / len(sketches)


def conditional_enhancement(logits: Tensor, code: Tensor) -> Tensor:
    """DGPR's eq. 10 and 11."""
    return F.cross_entropy(logits.float(), code)


def cycle(cycled: Tensor, start: Tensor) -> Tensor:
    """DGPR's eq. 12, and the second term of eq. 13."""
    return F.l1_loss(cycled.float(), start)


def feature_identity(made: Tensor, source: Tensor) -> Tensor:
    """The first term of DGPR's eq. 13, from a recogniser's embeddings."""
    return F.mse_loss(made.float(), source.float())


def multi_scale_pixel(made: Tensor, real: Tensor) -> Tensor:
    """DGPR's eq. 14: L1 at the whole, a half and a quarter of the size."""
    return torch.stack([F.avg_pool2d(made - real, step).abs().mean() for step in (1, 2, 4)]).mean()
