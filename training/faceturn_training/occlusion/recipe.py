"""How the occlusion network learns."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn_training.data.stream import Batch, stream
from faceturn_training.occlusion.network import OcclusionNet
from faceturn_training.occlusion.sampler import OcclusionSampler
from faceturn_training.trainer.muon import KernelMuon
from faceturn_training.trainer.recipe import Trainable

NETWORK = "occlusion"
FACE_WEIGHT = 3.0  # of a pixel on or beside the face, against one elsewhere
BESIDE_FACE = 4  # pixels of the masks


@dataclass(frozen=True)
class OcclusionPreset:
    batch: int = 32
    rate: float = 0.004
    ema_images: float = 8000
    echo: int = 4
    """How often each sample is shown."""

    def build(self, device: torch.device, training: bool) -> "OcclusionTraining":
        return OcclusionTraining(self, device)


class OcclusionTraining(Trainable[OcclusionSampler]):
    def __init__(self, settings: OcclusionPreset, device: torch.device) -> None:
        self._settings, self._device = settings, device
        self._network = network = OcclusionNet()
        self.generators = nn.ModuleDict({NETWORK: network})
        self.generators.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.critics = nn.ModuleDict()
        kernels = [each for each in network.parameters() if each.ndim > 1 and len(each) > 2]
        others = [each for each in network.parameters() if each.ndim == 1 or len(each) == 2]
        self._muon = KernelMuon(kernels, settings.rate)
        adam = torch.optim.Adam(others, settings.rate, (0.9, 0.99), fused=True)
        self.optimisers = {"kernels": self._muon, "others": adam}

    def batches(self, data: OcclusionSampler, seed: int, workers: int) -> Iterator[Batch]:
        settings = self._settings
        for _, batch in stream([data], settings.batch, settings.echo, seed, workers, self._device):
            flips = torch.rand(()) < 0.5
            yield {name: rows.flip(2) for name, rows in batch.items()} if flips else batch

    def step(self, batch: Batch) -> dict[str, Tensor]:
        with torch.autocast(self._device.type, torch.bfloat16):
            logits = self._network.logits(batch["pixels"], batch["layout"])
        losses = segmentation_losses(logits.float().contiguous(), batch)
        self._network.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), 1.0)
        self._muon.take_gradients()
        for optimiser in self.optimisers.values():
            optimiser.step()
        return {name: loss.detach() for name, loss in losses.items()}


def segmentation_losses(logits: Tensor, batch: Batch) -> dict[str, Tensor]:
    """Cross-entropy, and each mask's Dice loss over the whole batch."""
    masks, valid = (
        batch[name].permute(0, 3, 1, 2).contiguous() / 255 for name in ("masks", "valid")
    )
    face = F.avg_pool2d(batch["layout"][:, None].float(), 2 * BESIDE_FACE)
    near = F.interpolate(F.max_pool2d(face, 3, 1, 1).clamp(max=1), scale_factor=BESIDE_FACE)
    weights = valid * (1 + (FACE_WEIGHT - 1) * near)
    found = logits.sigmoid() * weights
    shared, total = (found * masks).sum((0, 2, 3)), (found + masks * weights).sum((0, 2, 3))
    return {
        "cross_entropy": 4 * F.binary_cross_entropy_with_logits(logits, masks, weights),
        "dice": 0.3 * (1 - (2 * shared + 100) / (total + 100)).sum(),
    }
