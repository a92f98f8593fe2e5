"""How the wide mesh learns."""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from faceturn.geometry.head.parts import LANDMARKS
from faceturn_training.data.stream import Batch, stream
from faceturn_training.mesh.network import POINTS, WideMesh
from faceturn_training.mesh.sampler import MeshSampler
from faceturn_training.mesh.shape import face_triangles
from faceturn_training.trainer.recipe import Trainable

NETWORK = "wide_mesh"
SELF_LABEL_AT = (0.5, 0.75)
"""Shares of the budget."""
LOCKED_WITHIN = 7.0
"""Mean error, in pixels of the 192 px crop, up to which a mesh should be confident."""


@dataclass(frozen=True)
class MeshPreset:
    start: str = ""
    """The file of the first weights."""
    batch: int = 160
    rate: float = 0.011
    """Adam's step, as a share of each tensor's first size: the trunk has no normalising layers."""
    ema_images: float = 1
    renders: int = 12_000

    def build(self, device: torch.device, training: bool) -> "MeshTraining":
        return MeshTraining(self, device)


class MeshTraining(Trainable[MeshSampler]):
    def __init__(self, settings: MeshPreset, device: torch.device) -> None:
        self._settings, self._device, self._stage = settings, device, 0
        self._network = WideMesh()
        self._network.load_state_dict(load_file(settings.start))
        self.generators = nn.ModuleDict({NETWORK: self._network}).to(device)
        self.critics = nn.ModuleDict()
        by_size: dict[float, list[Tensor]] = defaultdict(list)
        for tensor in self._network.parameters():
            size = float(tensor.detach().square().mean().sqrt()) or 0.03
            by_size[2.0 ** round(math.log2(min(size, 1)))].append(tensor)
        groups = [{"params": each, "lr": settings.rate * size} for size, each in by_size.items()]
        self.optimisers = {"all": torch.optim.Adam(groups, betas=(0.9, 0.98))}

        edges = face_triangles()[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)
        self._edges = torch.from_numpy(np.unique(np.sort(edges), axis=0).T).long().to(device)
        self._importance = torch.from_numpy(1 + np.isin(range(POINTS), LANDMARKS)).to(device)
        self._axes = torch.tensor([1, 1, 0.6], device=device)

    def set_progress(self, spent: float) -> None:
        self._stage = bisect(SELF_LABEL_AT, spent)

    def batches(self, data: MeshSampler, seed: int, workers: int) -> Iterator[Batch]:
        # Not in the generator, where rendering would count against the budget.
        return self._batches(data.with_renders(self._settings.renders, workers + 1), seed, workers)

    def step(self, batch: Batch) -> dict[str, Tensor]:
        with torch.autocast(self._device.type, torch.bfloat16):
            features = self._network.see(batch["pixels"])
        # In bfloat16 a coordinate would be rounded to a whole pixel.
        points, logit = self._network.read(features.float())
        loss, error = self._loss(points, logit[:, 0], batch)
        self.optimisers["all"].zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        self.optimisers["all"].step()
        return {"total": loss.detach(), "error_px": error}

    def _batches(self, data: MeshSampler, seed: int, workers: int) -> Iterator[Batch]:
        """The workers start anew at each stage, with what the network can label by then."""
        while True:
            stage, size = self._stage, self._settings.batch
            sampler = data.with_self_labels(self._network) if stage else data
            for _, batch in stream([sampler], size, 1, seed + stage, workers, self._device):
                yield batch
                if self._stage != stage:
                    break

    def _loss(self, points: Tensor, logit: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        has_face = batch["has_face"]
        misses = points - batch["points"]
        depth = misses[..., 2:] - misses[..., 2:].mean(1, keepdim=True)
        misses = torch.cat([misses[..., :2], depth], 2) * self._axes
        weights = self._importance * (1 + 2 * batch["facing"]).clamp(0.3, 1)
        placed = (_length(misses) * weights).sum(1) / weights.sum(1)
        # Neighbours' differences keep lips, eyelids and the nose's line in shape.
        shaped = _length(misses[:, self._edges[0]] - misses[:, self._edges[1]]).mean(1)
        errors = misses.detach()[..., :2].norm(dim=2).mean(1)
        locked = torch.sigmoid((LOCKED_WITHIN - errors) * 1.2) * has_face
        doubt = torch.nn.functional.binary_cross_entropy_with_logits(logit, locked)
        shares = has_face / has_face.sum().clamp(min=1)
        return ((placed + 2 * shaped) * shares).sum() + doubt, (errors * shares).sum()


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + 0.01).sqrt()
