"""What the guided and the painting recipes share: their optimisers, and a step of each side."""

from collections.abc import Mapping
from functools import partial
from typing import Protocol

import torch
from torch import Tensor, nn

from faceturn_training.trainer.muon import KernelMuon
from faceturn_training.trainer.recipe import Recipe

LARGEST_GRADIENT = 2.0


class Rates(Protocol):
    @property
    def rate(self) -> float: ...

    @property
    def critic_rate(self) -> float: ...

    @property
    def bfloat16(self) -> bool: ...


class AdversarialRecipe(Recipe):
    def __init__(
        self,
        rates: Rates,
        generators: Mapping[str, nn.Module],
        critics: Mapping[str, nn.Module],
        device: torch.device,
    ) -> None:
        self.device, self._is_mixed = device, rates.bfloat16 or device.type == "cuda"
        self.generators = self.placed(nn.ModuleDict(generators))
        self.critics = self.placed(nn.ModuleDict(critics))
        kernels = [each for each in self.generators.parameters() if self.is_for_muon(each)]
        others = [each for each in self.generators.parameters() if not self.is_for_muon(each)]
        adam = partial(torch.optim.Adam, fused=True)
        self._muon = KernelMuon(kernels, rates.rate)
        self.optimisers = {
            "kernels": self._muon,
            "generators": adam(others, rates.rate / 2, (0.9, 0.99)),
            "critics": adam(self.critics.parameters(), rates.rate * rates.critic_rate, (0.5, 0.99)),
        }

    def is_for_muon(self, parameter: Tensor) -> bool:
        """Output layers, all narrow, and vectors learn better by Adam."""
        return parameter.ndim > 1 and len(parameter) > 16

    def placed[Module: nn.Module](self, module: Module) -> Module:
        return module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self._is_mixed)

    def descend(self, name: str, losses: dict[str, Tensor]) -> dict[str, Tensor]:
        """One step of the generators or the critics, and of nothing else."""
        parameters = list(getattr(self, name).parameters())
        getattr(self, name).zero_grad()
        torch.stack(list(losses.values())).sum().backward(inputs=parameters)
        nn.utils.clip_grad_norm_(parameters, LARGEST_GRADIENT)
        self.optimisers[name].step()
        if name == "generators":
            self._muon.take_gradients()
            self._muon.step()
        return {key: loss.detach() for key, loss in losses.items()}
