"""What the two paper presets share."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from faceturn.arrays import Pixels
from faceturn.models.paper import to_pixels
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.stream import Batch, stream
from faceturn_training.errors import TrainingError
from faceturn_training.models.guided.blocks import from_bytes
from faceturn_training.models.paper.pairs import Pairs
from faceturn_training.trainer.recipe import Recipe

PREVIEW_COLUMNS = 12


@dataclass(frozen=True)
class PaperSettings:
    """The defaults are the papers'. docs/papers.md says what each value does."""

    batch: int = 16
    rate: float = 5e-4
    betas: tuple[float, float] = (0.0, 0.9)
    decay: bool = False
    ema_images: float = 1
    size: int = 128
    width: int = 64
    features: str = ""
    precision: str = "auto"
    penalty: float = 10.0

    def __post_init__(self) -> None:
        if self.size < 64 or self.size % 32 or self.width < 1:
            raise TrainingError("size must be 64, 96, 128 or so on, and width at least 1.")
        if len(self.betas) != 2 or not all(0 <= beta < 1 for beta in self.betas):
            raise TrainingError("betas must be two numbers, each from 0 to under 1.")
        self.require("precision", "auto", "fp32", "bf16")

    def require(self, name: str, *choices: str) -> None:
        if getattr(self, name) not in choices:
            raise TrainingError(f"{name} must be one of {', '.join(choices)}.")


class PaperRecipe(Recipe):
    def __init__(
        self,
        settings: PaperSettings,
        generators: Mapping[str, nn.Module],
        critics: Mapping[str, nn.Module],
        pretrained: nn.ModuleList,
        device: torch.device,
    ) -> None:
        self._settings, self.device, self.decays = settings, device, settings.decay
        self.generators, self.critics = nn.ModuleDict(generators), nn.ModuleDict(critics)
        self.pretrained = pretrained
        for networks in self.generators, self.critics, pretrained:
            networks.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        betas = float(settings.betas[0]), float(settings.betas[1])
        self.optimisers = {
            name: torch.optim.Adam(networks.parameters(), settings.rate, betas, fused=True)
            for name, networks in (("generators", self.generators), ("critics", self.critics))
        }

    @abstractmethod
    def mixtures(self, data: Prepared) -> list[Pairs]:
        """Each step draws its batch from one of these, all equally likely."""

    @abstractmethod
    def samples(self, generators: nn.ModuleDict, batch: Batch) -> list[Tensor]:
        """The rows of a preview."""

    def batches(self, data: Prepared, seed: int, workers: int) -> Iterator[Any]:
        return stream(self.mixtures(data), self._settings.batch, 1, seed, workers, self.device)

    def preview(self, generators: nn.ModuleDict, data: Prepared) -> Pixels:
        drawn = self.mixtures(data)[-1].batch(np.random.default_rng(0), PREVIEW_COLUMNS)
        rows = self.samples(generators, {name: v.to(self.device) for name, v in drawn.items()})
        return np.hstack(list(to_pixels(torch.cat(rows, 2).cpu().numpy())))

    def manifest(self) -> dict[str, Any]:
        size = self._settings.size
        options = {"output": ["crop"], "size": [size]}
        return {"guided": False, "guide_version": None, "size": size, "options": options}

    def autocast(self) -> torch.autocast:
        precision, kind = self._settings.precision, self.device.type
        is_mixed = precision == "bf16" or (precision == "auto" and kind == "cuda")
        return torch.autocast(kind, torch.bfloat16, enabled=is_mixed)

    def descend(self, name: str, losses_of: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
        """One step of the generators or the critics, and of nothing else."""
        with self.autocast():
            losses = losses_of()
        self.optimisers[name].zero_grad()
        total = torch.stack(list(losses.values())).sum()
        total.backward(inputs=list(getattr(self, name).parameters()))
        self.optimisers[name].step()
        return {key: loss.detach() for key, loss in losses.items()}

    def example_picture(self) -> Tensor:
        side = self._settings.size
        return torch.rand(1, 3, side, side, generator=torch.Generator().manual_seed(0)) * 2 - 1


def both(pairs: Tensor) -> tuple[Tensor, Tensor]:
    """A batch's N x 2 pictures as bytes -> the first ones and the second, NCHW from -1 to 1."""
    return from_bytes(pairs[:, 0]) * 2 - 1, from_bytes(pairs[:, 1]) * 2 - 1
