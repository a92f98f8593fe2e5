"""What the one training loop and the exporter need from a system."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import Field, dataclass
from typing import Any, ClassVar, Protocol

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from faceturn.arrays import Pixels
from faceturn_training.data.prepared import Prepared


@dataclass(frozen=True)
class Graph:
    """One network as it is served. Every input and output has the batch as its first axis."""

    module: nn.Module
    inputs: Mapping[str, Tensor]
    """Example values by name, in the order of the module's arguments."""
    outputs: Sequence[str]


class Trainable[Data](ABC):
    """Networks, with the way that they learn: all that the loop needs."""

    generators: nn.ModuleDict
    """Averaged over training. They are what is used afterwards."""
    critics: nn.ModuleDict
    optimisers: dict[str, Optimizer]
    """The loop scales the rate that each parameter group starts with."""
    decays: bool = True
    """Whether it does. Otherwise the rates are constant."""

    @abstractmethod
    def batches(self, data: Data, seed: int, workers: int) -> Iterator[Any]:
        """An endless stream of whatever `step` takes."""

    @abstractmethod
    def step(self, batch: Any) -> dict[str, Tensor]:
        """Update the networks once. Return detached scalar losses, still on the device."""

    def set_progress(self, spent: float) -> None:  # noqa: B027
        """Told the share of the budget that is spent, before each batch is asked for."""

    def preview(self, generators: nn.ModuleDict, data: Data) -> Pixels | None:
        """A grid of samples drawn by `generators`, where they draw."""
        return None


class Recipe(Trainable[Prepared]):
    """A system that learns from prepared faces, and is exported as a bundle."""

    @abstractmethod
    def graphs(self, generators: nn.ModuleDict) -> dict[str, Graph]:
        """The graphs of a bundle, by name."""

    @abstractmethod
    def manifest(self) -> dict[str, Any]:
        """The fields of a bundle's manifest that the system decides."""


class Hyperparameters(Protocol):
    """A frozen dataclass of plain values, any of which `--set` can replace."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    @property
    def batch(self) -> int: ...

    @property
    def rate(self) -> float: ...

    @property
    def ema_images(self) -> float:
        """The half-life of the generators' moving average."""

    def build(self, device: torch.device, training: bool) -> Trainable[Any]:
        """Without `training`, load no loss networks."""


class Preset(Hyperparameters, Protocol):
    def build(self, device: torch.device, training: bool) -> Recipe: ...
