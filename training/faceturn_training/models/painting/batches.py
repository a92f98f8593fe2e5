"""Tile samples as tensors: what is stored of them, and how each showing is varied."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from faceturn.arrays import Pixels
from faceturn_training.data.odds import draw_row
from faceturn_training.data.stream import Arrays, Batch, stacked
from faceturn_training.data.tiles import TileSample
from faceturn_training.models.codes import pose_arrays
from faceturn_training.models.guided.blocks import from_bytes

GREY_SHARE = 0.04


@dataclass(frozen=True)
class TileMaker:
    """Makes batches of one kind of sample, as bytes."""

    make: Callable[[Generator], TileSample]
    drawn: bool = True  # with what E_P takes

    def batch(self, rng: Generator, size: int) -> Batch:
        return stacked([_arrays(self.make(rng), self.drawn) for _ in range(size)])


@dataclass(frozen=True)
class TileBatch:
    """`TileSample`s, each N x channels x rows x columns from 0 to 1."""

    source: Tensor
    picture: Tensor
    real: Tensor
    plate: Tensor
    maps: Tensor
    alpha: Tensor
    valid: Tensor
    has_truth: Tensor
    layers: list[Tensor]

    @classmethod
    def of(cls, batch: Batch, varied: bool, layers: Sequence[str] = ()) -> "TileBatch":
        """`layers` names more pictures, which are to be varied with the others."""
        names = "source", "picture", "real", "plate", *layers
        pictures = [from_bytes(batch[name]) for name in names]
        source, picture, real, plate, *more = _recoloured(pictures) if varied else pictures
        maps, alpha, valid = (batch[name] / 255 for name in ("maps", "alpha", "valid"))
        has_truth = batch["has_truth"][:, None, None, None]
        return cls(source, picture, real, plate, maps, alpha, valid, has_truth, more)

    @property
    def source_levels(self) -> Tensor:
        """As E_A takes it."""
        return self.source.permute(0, 2, 3, 1) * 255


def mixed(
    kinds: Sequence[Callable[[Generator], TileSample]], odds: Sequence[float]
) -> Callable[[Generator], TileSample]:
    return lambda rng: kinds[draw_row(np.array(odds), rng)](rng)


def around_holes(tiles: Sequence[Tensor], hole: Tensor, shape: tuple[int, int]) -> list[Tensor]:
    """Each tile cut to `shape`, around a random pixel of its hole."""
    height, width = hole.shape[2:]
    # A race of exponential times, as `multinomial` would wait for a GPU.
    odds = hole.flatten(1) + 1e-6
    picks = (odds / torch.empty_like(odds).exponential_()).argmax(1, keepdim=True)
    rows, columns = (
        (middle - length // 2).clamp(0, whole - length) + torch.arange(length, device=hole.device)
        for middle, length, whole in zip(
            (picks // width, picks % width), shape, (height, width), strict=True
        )
    )
    index = (rows[:, :, None] * width + columns[:, None]).flatten(1)[:, None]
    return [
        x.flatten(2).gather(2, index.expand(-1, x.shape[1], -1)).unflatten(2, shape) for x in tiles
    ]


def contact_sheet(rows: Sequence[Tensor]) -> Pixels:
    """A row for each batch of pictures."""
    sheet = torch.cat(list(rows), 2).permute(2, 0, 3, 1).flatten(1, 2)
    return (sheet.clamp(0, 1) * 255).byte().cpu().numpy()


def _recoloured(pictures: Sequence[Tensor]) -> list[Tensor]:
    """A stored sample's pictures in one new light, so that no two showings are alike."""
    count, device = len(pictures[0]), pictures[0].device
    gamma, exposure, saturation = torch.randn(3, count, 1, 1, 1, device=device)
    gain = (0.12 * exposure + 0.04 * torch.randn(count, 3, 1, 1, device=device)).exp()
    saturation = (1 + 0.15 * saturation) * (torch.rand_like(saturation) > GREY_SHARE)
    toned = ((x.contiguous() + 1e-4) ** (0.16 * gamma).exp() * gain for x in pictures)
    return [torch.lerp(x.mean(1, keepdim=True), x, saturation).clamp(0, 1) for x in toned]


def _arrays(sample: TileSample, drawn: bool) -> Arrays:
    masks = {"maps": sample.maps, "alpha": sample.alpha[None], "valid": sample.valid[None]}
    return {
        **{name: getattr(sample, name) for name in ("source", "picture", "real", "plate")},
        # Rounded up, so that only what was zero stays zero.
        **{name: np.ceil(mask * 255 - 0.1).astype(np.uint8) for name, mask in masks.items()},
        "has_truth": np.array(sample.has_truth, np.float32),
        **sample.more,
        **(pose_arrays(sample.target) if drawn else {}),
    }
