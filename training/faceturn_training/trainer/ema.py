"""The exponential moving average of the generators, which is what gets exported."""

from copy import deepcopy

import torch
from torch import nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

RAMP = 0.05
"""The half-life is at most this share of the images seen, so the first weights are forgotten."""


class Ema:
    def __init__(self, live: nn.ModuleDict, half_life: float) -> None:
        self._live = live
        self._half_life = half_life
        self._networks = deepcopy(live).eval().requires_grad_(False)
        self._pairs = list(self._networks.parameters()), list(live.parameters())

    @torch.no_grad()
    def update(self, batch: int, images: int) -> None:
        kept = 0.5 ** (batch / min(self._half_life, RAMP * images))
        get_ema_multi_avg_fn(kept)(*self._pairs, None)

    @torch.no_grad()
    def networks(self) -> nn.ModuleDict:
        """The averaged parameters, with the live networks' running statistics."""
        for mine, theirs in zip(self._networks.buffers(), self._live.buffers(), strict=True):
            mine.copy_(theirs)
        return self._networks
