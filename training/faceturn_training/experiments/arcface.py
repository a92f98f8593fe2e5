"""The recogniser of PFA-GAN's verification study: a ResNet trained by ArcFace with focal loss."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, Dataset, RandomSampler

from faceturn_training.errors import TrainingError
from faceturn_training.models.paper.resnet import RESNET_50, ResNet
from faceturn_training.trainer import loop
from faceturn_training.trainer.checkpoint import Checkpoint
from faceturn_training.trainer.overrides import require_positive
from faceturn_training.trainer.recipe import Trainable
from faceturn_training.trainer.start import RunConfig, TrainingData, choose_device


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
        require_positive(self, "blocks", "width", "size", "embedding", "rate")
        if self.batch < 2:
            raise TrainingError("batch must be 2 or more.")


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
class RecognitionPreset(Recognition):
    people: int = 2
    ema_images: float = 1

    def build(self, device: torch.device, training: bool) -> "ArcFaceTraining":
        return ArcFaceTraining(self, device)


@dataclass(frozen=True)
class LabelledFiles:
    files: Sequence[Path]
    people: Tensor
    """The number of each file's person."""


class ArcFaceTraining(Trainable[LabelledFiles]):
    def __init__(self, settings: RecognitionPreset, device: torch.device) -> None:
        self._settings, self._device = settings, device
        backbone = ResNet(settings.embedding, settings.width, settings.blocks)
        network = nn.Sequential(backbone, nn.BatchNorm1d(settings.embedding))
        self._centres = nn.Embedding(settings.people, settings.embedding)
        nn.init.normal_(self._centres.weight, std=0.01)
        self.generators = nn.ModuleDict({"recogniser": network}).to(device)
        self.critics = nn.ModuleDict({"centres": self._centres}).to(device)
        parameters = [*network.parameters(), self._centres.weight]
        self.optimisers = {"all": torch.optim.AdamW(parameters, settings.rate, fused=True)}

    def batches(self, data: LabelledFiles, seed: int, workers: int) -> Iterator[Any]:
        pictures, random = Pictures(data.files, self._settings.size), torch.Generator()
        sampler = RandomSampler(
            pictures, num_samples=sys.maxsize, generator=random.manual_seed(seed)
        )
        loader = DataLoader(pictures, self._settings.batch, sampler=sampler, num_workers=workers)
        return ((faces, data.people[rows]) for faces, rows in loader)

    def step(self, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        settings, device = self._settings, self._device
        faces, people = (each.to(device) for each in batch)
        mirrored = torch.rand(len(faces), 1, 1, 1, device=device) < 0.5
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            embeddings = self.generators["recogniser"](torch.where(mirrored, faces.flip(3), faces))
        cosines = F.normalize(embeddings.float()) @ F.normalize(self._centres.weight).T
        logits = arcface_logits(cosines, people, settings.scale, settings.margin)
        loss = focal_loss(logits, people, settings.focus)
        self.optimisers["all"].zero_grad()
        loss.backward()
        self.optimisers["all"].step()
        return {"focal": loss.detach()}


def train_recogniser(
    config: RunConfig, settings: Recognition, people: Mapping[Path, str]
) -> Callable[[Sequence[Path]], Tensor]:
    """Train on files of people, or go on. Return what embeds files with the trained network."""
    names, numbers = np.unique(list(people.values()), return_inverse=True)
    preset = RecognitionPreset(**asdict(settings), people=len(names))
    files = LabelledFiles(list(people), torch.from_numpy(numbers))
    data = TrainingData(files, {config.data.name: len(people)})
    if loop.train(config, preset, data).spent < 1:
        raise KeyboardInterrupt
    device = choose_device(config.device)
    networks = preset.build(device, training=False).generators.eval()
    Checkpoint.read(config.run).load("average", networks)
    return partial(_embed, networks["recogniser"], settings, device)


@torch.no_grad()
def _embed(
    network: nn.Module, settings: Recognition, device: torch.device, files: Sequence[Path]
) -> Tensor:
    """Of each face together with its mirror image, at length 1."""
    loader = DataLoader(Pictures(files, settings.size), settings.batch)
    batches = (faces.to(device) for faces, _ in loader)
    return F.normalize(torch.cat([network(x) + network(x.flip(3)) for x in batches])).cpu()
