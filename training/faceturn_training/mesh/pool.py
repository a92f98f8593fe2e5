"""Every training picture, held on the device in groups that each fill a share of a batch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from faceturn_training.mesh.render import Cutout
from faceturn_training.mesh.shape import facing
from faceturn_training.mesh.views import VIEW_SIZE


class Pool:
    def __init__(self, capacity: int, device: torch.device) -> None:
        self.pixels = torch.empty(
            capacity, VIEW_SIZE, VIEW_SIZE, 4, dtype=torch.uint8, device=device
        )
        self.points = torch.zeros(capacity, 478, 3, device=device)
        self.facing = torch.zeros(capacity, 478, device=device)
        self.keep_scene = torch.zeros(capacity, device=device)
        self._chances = torch.zeros(capacity, device=device)
        self.size = 0

    def add(self, cutouts: Sequence[Cutout], keep_scene: float) -> None:
        """They are not drawn until `share_out` covers them."""
        if not cutouts:
            return
        place = slice(self.size, self.size + len(cutouts))
        self.pixels[place].copy_(torch.from_numpy(np.stack([each.pixels for each in cutouts])))
        self.points[place].copy_(torch.from_numpy(np.stack([each.points for each in cutouts])))
        self.facing[place].copy_(
            torch.from_numpy(np.stack([facing(each.points) for each in cutouts]))
        )
        self.keep_scene[place] = keep_scene
        self.size = place.stop

    def share_out(self, share: float, start: int) -> None:
        """Give a share of each batch to everything that was added since the size was `start`."""
        self._chances[start:] = 0
        self._chances[start : self.size] = share / max(self.size - start, 1)

    def draw(self, count: int) -> Tensor:
        totals = self._chances.cumsum(0)
        picks = torch.rand(count, device=totals.device) * totals[-1]
        return torch.searchsorted(totals, picks).clamp(max=self.size - 1)
