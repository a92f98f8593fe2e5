"""The recogniser of PFA-GAN's verification study: a ResNet trained by ArcFace with focal loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, Dataset, RandomSampler

from faceturn_training.errors import TrainingError
from faceturn_training.models.paper.resnet import RESNET_50, ResNet
from faceturn_training.trainer.schedule import rate_factor


@dataclass(frozen=True)
class Recognition:
    """What `--set` can change."""

    blocks: tuple[int, ...] = RESNET_50
    width: int = 64
    size: int = 112
    embedding: int = 512
    batch: int = 128
    rate: float = 1e-3
    scale: float = 64.0
    margin: float = 0.5
    focus: float = 2.0

    def __post_init__(self) -> None:
        if min(self.width, self.size, self.embedding, self.batch - 1, self.rate) <= 0:
            raise TrainingError("width, size, embedding and rate must be above 0, batch above 1.")


def arcface_logits(cosines: Tensor, people: Tensor, scale: float, margin: float) -> Tensor:
    """Deng et al. (2019): the margin is added to the angle to a face's own person."""
    own = cosines.gather(1, people[:, None]).clamp(-1 + 1e-6, 1 - 1e-6)
    angle = own.acos() + margin
    # Past half a turn the cosine would rise again, and reward a worse angle.
    penalised = torch.where(angle < torch.pi, angle.cos(), own - margin * np.sin(margin))
    return scale * cosines.scatter(1, people[:, None], penalised)


def focal_loss(logits: Tensor, people: Tensor, focus: float) -> Tensor:
    """Lin et al. (2017): a face counts for less the surer the network already is of it."""
    surprise = F.cross_entropy(logits, people, reduction="none")
    return ((1 - (-surprise).exp()) ** focus * surprise).mean()


class Pictures(Dataset[tuple[Tensor, int]]):
    """Files of aligned faces, from -1 to 1, each with its place in the list."""

    def __init__(self, files: Sequence[Path], size: int) -> None:
        self._files, self._size = files, size

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        face = np.asarray(cv2.imdecode(np.fromfile(self._files[index], np.uint8), cv2.IMREAD_COLOR))
        face = cv2.resize(face, (self._size, self._size), interpolation=cv2.INTER_AREA)
        return torch.from_numpy(face).permute(2, 0, 1) / 127.5 - 1, index


@dataclass(frozen=True)
class Trainer:
    settings: Recognition
    steps: int
    device: torch.device
    workers: int

    def train(self, files: Sequence[Path], people: Sequence[str], seed: int) -> nn.Module:
        settings, device = self.settings, self.device
        torch.manual_seed(seed)
        names, labels = np.unique(people, return_inverse=True)
        backbone = ResNet(settings.embedding, settings.width, settings.blocks)
        network = nn.Sequential(backbone, nn.BatchNorm1d(settings.embedding)).to(device)
        centres = nn.Parameter(0.01 * torch.randn(len(names), settings.embedding, device=device))
        optimiser = torch.optim.AdamW([*network.parameters(), centres], settings.rate, fused=True)
        pictures = Pictures(files, settings.size)
        sampler = RandomSampler(pictures, num_samples=self.steps * settings.batch)
        loader = DataLoader(pictures, settings.batch, sampler=sampler, num_workers=self.workers)
        for step, (faces, rows) in enumerate(loader):
            optimiser.param_groups[0]["lr"] = settings.rate * rate_factor(step, step / self.steps)
            faces = torch.where(torch.rand(len(faces), 1, 1, 1) < 0.5, faces, faces.flip(3))
            own = torch.from_numpy(labels)[rows].to(device)
            with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
                embeddings = network(faces.to(device))
            cosines = F.normalize(embeddings.float()) @ F.normalize(centres).T
            logits = arcface_logits(cosines, own, settings.scale, settings.margin)
            optimiser.zero_grad()
            focal_loss(logits, own, settings.focus).backward()
            optimiser.step()
        if not centres.isfinite().all():
            raise TrainingError("The recogniser diverged. Start again with a lower --set rate=.")
        return network.eval()

    @torch.no_grad()
    def embed(self, network: nn.Module, files: Sequence[Path]) -> Tensor:
        """Of each face together with its mirror image, at length 1."""
        loader = DataLoader(Pictures(files, self.settings.size), self.settings.batch)
        batches = (faces.to(self.device) for faces, _ in loader)
        return F.normalize(torch.cat([network(x) + network(x.flip(3)) for x in batches])).cpu()
