"""DGPR: a sketch generator and a face generator, each with a critic that also reads the pose."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn.geometry.conditioning import YAWS, pose_code, sketch
from faceturn.geometry.warp.guide import CANVAS
from faceturn_training.data.samples import Sample, Sampler
from faceturn_training.data.stream import Arrays, Batch, Mixture, half
from faceturn_training.losses import terms
from faceturn_training.models.guided.critics import GuidedCritic
from faceturn_training.models.guided.generators import GuidedFaceGenerator, SketchGenerator
from faceturn_training.models.guided.recipe import (
    JUDGED_WIDTHS,
    REPAIR,
    GuidedRecipe,
    GuidedSettings,
    example_guide,
)
from faceturn_training.trainer.recipe import Graph

POSE_WEIGHT = 0.002  # the guide sets the pose, so the classifiers only confirm it
SKETCH_ADVERSARIAL, SKETCH_SMOOTHING = 0.03, 0.01


@dataclass(frozen=True)
class DgprPreset(GuidedSettings):
    to_front: float = 0.88
    widest: float = 100.0
    pairs: float = 0.55
    turn_backs: float = 0.15
    free: float = 0.2
    paint: float = 5.0
    contrast: float = 12.0
    streaks: float = 100.0
    anchor: float = 3.0

    def build(self, device: torch.device, training: bool) -> "DgprRecipe":
        # G_t has the name of PFA-GAN's G, so that either system can start from the other's U-Net.
        generators = {"sketch_generator": SketchGenerator(), "generator": GuidedFaceGenerator()}
        critics = {
            "sketch": GuidedCritic(1, (), len(YAWS)),
            "face": GuidedCritic(3, JUDGED_WIDTHS, len(YAWS)),
        }
        return DgprRecipe(self, generators, critics, device, training)


class DgprRecipe(GuidedRecipe):
    def mixtures(self, sampler: Sampler) -> list[Mixture]:
        odds = self.settings
        single = [(sampler.turn_back, odds.turn_backs), (sampler.free, odds.free)]
        two = [(sampler.pair, odds.pairs), (sampler.rendered, odds.renders)]
        return [Mixture([*single, *two], _sketches)]

    def repair(self, generators: nn.ModuleDict, batch: Batch) -> tuple[Tensor, Tensor]:
        return self._draw(generators, batch)[1]

    def step(self, drawn: tuple[int, Batch]) -> dict[str, Tensor]:
        _, batch = drawn
        with self.autocast():
            made, repair = self._draw(self.generators, batch)
        judged = self.compute_losses(batch, *repair, torch.ones_like(made[:, :, :1, :1]))
        real, valid = batch["real_sketch"].float(), batch["valid"].float()
        wanted = torch.lerp(batch["sketch"].float(), real, valid.amax((2, 3), keepdim=True))
        sketch_losses = {
            "sketch": terms.masked_mean(
                (made - wanted).square(), 0.1 + valid * judged.mask
            ),  # eq. 6
            "sketch_smoothing": SKETCH_SMOOTHING * terms.smoothing(made),
        }
        if not self.settings.adversarial:
            return self.descend("generators", judged.losses | sketch_losses)
        with self.autocast():
            output = self.critics["sketch"](made, [])
        sketch_losses |= {
            "sketch_adversarial": SKETCH_ADVERSARIAL
            * terms.adversarial(output.scores, judged.mask),
            "pose": POSE_WEIGHT * _pose_loss([output.pose, judged.pose], batch["code"]),
        }
        losses = self.descend("generators", judged.losses | sketch_losses)

        face, face_pose = self.critic_loss("face", judged.pictures, judged.features, judged.mask)
        sketches = torch.cat([real, made.detach()])
        lines, lines_pose = self.critic_loss("sketch", sketches, [], judged.mask)
        read = 0.02 * _pose_loss([face_pose, lines_pose], batch["real_code"])
        critics = {"critic": face, "sketch_critic": lines, "classifier": read}
        return losses | self.descend("critics", critics)

    def graphs(self, generators: nn.ModuleDict) -> dict[str, Graph]:
        drawn = {
            "sketch": torch.ones(1, 1, CANVAS, CANVAS),
            "code": torch.tensor(pose_code(0))[None],
        }
        return {
            "sketch_generator": Graph(generators["sketch_generator"], drawn, ["turned"]),
            "face_generator": Graph(generators["generator"], example_guide() | drawn, REPAIR),
        }

    def manifest(self) -> dict[str, Any]:
        return {"system": "dgpr", "pose_range": self.pose_range()}

    def _draw(
        self, generators: nn.ModuleDict, batch: Batch
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        made = generators["sketch_generator"](batch["sketch"].float(), batch["code"])
        # G_t's losses would turn the sketch into a private code, no longer a drawing.
        guide = batch["layers"], batch["maps"].float()
        return made, generators["generator"](*guide, made.detach(), batch["code"])


def _pose_loss(readings: list[Tensor | None], code: Tensor) -> Tensor:
    """Eq. 10 and 11."""
    return torch.stack([F.cross_entropy(each, code) for each in readings if each is not None]).sum()


def _sketches(sample: Sample) -> Arrays:
    return {
        "sketch": half(sketch(sample.warp)[None]),
        "real_sketch": half(sketch(sample.real.pixels)[None]),
        "code": pose_code(sample.target.pose.yaw),
        "real_code": pose_code(sample.real.head.pose.yaw),
    }
