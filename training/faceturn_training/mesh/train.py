"""Fine-tune the wide mesh for a fixed time."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import LANDMARKS, MESH_POINTS
from faceturn_training.files import write_atomically
from faceturn_training.mesh.augment import Augmenter, Batch
from faceturn_training.mesh.examples import BACKGROUNDS, TRAIN, load_examples
from faceturn_training.mesh.network import POINTS, WideMesh
from faceturn_training.mesh.pool import Pool
from faceturn_training.mesh.render import Cutout, cut_out, turned_at_random
from faceturn_training.mesh.self_label import self_label
from faceturn_training.mesh.shape import mirror_order, off_axis

START, WEIGHTS = "start.safetensors", "wide_mesh.safetensors"
SELF_LABEL_AT = (0.5, 0.75)
LOCKED_WITHIN = 7.0
"""Mean error, in pixels of the 192 px crop, up to which a mesh should be confident."""


@dataclass(frozen=True)
class Settings:
    minutes: float = 4.0
    batch: int = 160
    renders: int = 30_000
    rate: float = 0.011
    """Adam's step, as a share of each tensor's own size: the trunk has no normalising layers."""
    workers: int = 4
    device: str = "cuda"


def train(data: Path, out: Path, settings: Settings, matte: Callable[[Pixels], Floats]) -> None:
    began = time.monotonic()
    deadline, device = began + settings.minutes * 60, torch.device(settings.device)
    cv2.setNumThreads(1)
    examples = load_examples(data / TRAIN)
    with ThreadPoolExecutor(settings.workers) as threads:
        mattes = list(threads.map(matte, (each.pixels for each in examples)))
    groups: dict[str, list[Cutout]] = defaultdict(list)
    unlabelled = []
    for each, alpha in zip(examples, mattes, strict=True):
        if each.points is None:
            unlabelled.append((each.pixels, alpha))
        else:
            kind = "profile" if off_axis(each.points) > 70 else each.kind
            groups[kind].append(cut_out(each.pixels, alpha, each.points))

    pool = Pool(len(examples) + settings.renders, device)
    for kind, share, keep_scene in [
        ("profile", 0.16, 0.3),
        ("fitted", 0.08, 0.3),
        ("stock", 0.14, 0.8),
    ]:
        start = pool.size
        pool.add(groups[kind], keep_scene)
        pool.share_out(share, start)
    start = pool.size
    _render(pool, groups, settings, until=time.monotonic() + settings.minutes * 60 * 0.13)
    pool.share_out(0.62, start)
    print(f"{start} photos and {pool.size - start} renders in {time.monotonic() - began:.0f} s")

    scenes = np.stack([each.pixels for each in load_examples(data / BACKGROUNDS)])
    trainer = _Trainer(data / START, pool, torch.from_numpy(scenes).to(device), settings)
    trainer.step(0.0)  # The first step sets the device up, and would upset the schedule.
    began, first_self_labelled = time.monotonic(), pool.size
    remaining = max(deadline - began, 1e-3)
    for stage in range(1, 21):
        error, steps = torch.zeros(()), 0
        while (progress := (time.monotonic() - began) / remaining) < stage / 20:
            error, steps = error + trainer.step(progress), steps + 1
        print(f"{stage * 5:3d}%  {steps} steps  error {error / max(steps, 1):.2f} px", flush=True)
        trainer.save(out / WEIGHTS)
        if stage / 20 in SELF_LABEL_AT and unlabelled:
            labels = self_label(trainer.network, [pixels for pixels, _ in unlabelled])
            kept = [
                cut_out(*each, p)
                for each, p in zip(unlabelled, labels, strict=True)
                if p is not None
            ]
            pool.size = first_self_labelled
            pool.add(kept, keep_scene=0.6)
            pool.share_out(min(0.15, len(kept) / 2000), first_self_labelled)
            print(f"Labelled {len(kept)} of {len(unlabelled)} more photos")


def _render(pool: Pool, groups: dict[str, list[Cutout]], settings: Settings, until: float) -> None:
    """Fitted faces have true depths, so they give half of the renders, however few they are."""
    halves = [half for half in (groups["profile"] + groups["fitted"], groups["stock"]) if half]

    def draw(seeds: Sequence[int]) -> list[Cutout]:
        random = np.random.default_rng(seeds[0])
        sources = (halves[seed % len(halves)] for seed in seeds if time.monotonic() < until)
        return [turned_at_random(half[random.integers(len(half))], random) for half in sources]

    seeds = range(settings.renders)
    with ThreadPoolExecutor(settings.workers) as threads:
        for cutouts in threads.map(draw, (seeds[at : at + 100] for at in seeds[::100])):
            pool.add(cutouts, keep_scene=0.0)


class _Trainer:
    def __init__(self, start: Path, pool: Pool, scenes: Tensor, settings: Settings) -> None:
        self.device, self.pool, self.settings = scenes.device, pool, settings
        self.network = WideMesh()
        self.network.load_state_dict(load_file(start))
        self.network.to(self.device)
        self.steps = 0
        self.mirror = torch.from_numpy(mirror_order()).long().to(self.device)
        self.augment = Augmenter(scenes, self.mirror)
        by_size: dict[float, list[Tensor]] = defaultdict(list)
        for tensor in self.network.parameters():
            size = float(tensor.detach().square().mean().sqrt()) or 0.03
            by_size[2.0 ** round(math.log2(min(size, 1)))].append(tensor)
        groups = [{"params": tensors, "size": size} for size, tensors in by_size.items()]
        self.optimiser = torch.optim.Adam(groups, betas=(0.9, 0.98))

        triangles = head_model().triangles
        edges = triangles[(triangles < MESH_POINTS).all(1)][:, [[0, 1], [1, 2], [2, 0]]]
        edges = np.unique(np.sort(edges.reshape(-1, 2)), axis=0)
        self.edges = torch.from_numpy(edges.T).long().to(self.device)
        self.importance = torch.from_numpy(1 + np.isin(range(POINTS), LANDMARKS)).to(self.device)
        self.axes = torch.tensor([1, 1, 0.6], device=self.device)

    def step(self, progress: float) -> Tensor:
        self.steps += 1
        rate = self.settings.rate * min(self.steps / 100, 1, (1.005 - progress) / 0.7)
        for group in self.optimiser.param_groups:
            group["lr"] = rate * group["size"]
        pool, picks = self.pool, self.pool.draw(self.settings.batch)
        batch = self.augment(pool.pixels[picks], pool.points[picks], pool.keep_scene[picks])
        facing = pool.facing[picks]
        facing = torch.where(batch.mirrored[:, None], facing[:, self.mirror], facing)
        with torch.autocast(self.device.type, torch.bfloat16):
            features = self.network.see(batch.pixels.contiguous())
        # In bfloat16 a coordinate would be rounded to a whole pixel.
        points, logit = self.network.read(features.float())
        loss, error = self._loss(points, logit[:, 0], batch, facing)
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.optimiser.step()
        return error

    def _loss(
        self, points: Tensor, logit: Tensor, batch: Batch, facing: Tensor
    ) -> tuple[Tensor, Tensor]:
        misses = points - batch.points
        depth = misses[..., 2:] - misses[..., 2:].mean(1, keepdim=True)
        misses = torch.cat([misses[..., :2], depth], 2) * self.axes
        weights = self.importance * (1 + 2 * facing).clamp(0.3, 1)
        placed = (_length(misses) * weights).sum(1) / weights.sum(1)
        # Neighbours' differences keep lips, eyelids and the nose's line in shape.
        shaped = _length(misses[:, self.edges[0]] - misses[:, self.edges[1]]).mean(1)
        errors = misses.detach()[..., :2].norm(dim=2).mean(1)
        locked = torch.sigmoid((LOCKED_WITHIN - errors) * 1.2) * batch.has_face
        doubt = torch.nn.functional.binary_cross_entropy_with_logits(logit, locked)
        shares = batch.has_face / batch.has_face.sum().clamp(min=1)
        return ((placed + 2 * shaped) * shares).sum() + doubt, (errors * shares).sum()

    def save(self, path: Path) -> None:
        weights = {
            name: each.cpu().contiguous() for name, each in self.network.state_dict().items()
        }
        write_atomically(path, save(weights))


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + 0.01).sqrt()
