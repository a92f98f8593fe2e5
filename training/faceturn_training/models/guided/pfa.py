"""PFA-GAN: two encoders, a generator and a critic, trained by two sub-paths."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn.geometry.conditioning import landmark_drawing
from faceturn.geometry.head.parts import EYES, INNER_LIPS
from faceturn_training.data.samples import Sample, Sampler
from faceturn_training.data.stream import Arrays, Batch, Mixture
from faceturn_training.losses import terms
from faceturn_training.models.guided.blocks import Encoder
from faceturn_training.models.guided.critics import GuidedCritic
from faceturn_training.models.guided.generators import IDENTITY_CODE, POSE_CODE, GuidedGenerator
from faceturn_training.models.guided.recipe import (
    JUDGED_WIDTHS,
    REPAIR,
    GuidedRecipe,
    GuidedSettings,
    example_guide,
)
from faceturn_training.trainer.recipe import Graph

RECONSTRUCTION, TRANSFORMATION = range(2)
BLIND_SHARE = 0.04  # of the samples are drawn without the guide's pictures
REGULARISER = 1e-5  # the paper's 0.001 would erase encoders that the guide leaves little to say


@dataclass(frozen=True)
class PfaPreset(GuidedSettings):
    def build(self, device: torch.device, training: bool) -> "PfaRecipe":
        generators = {
            "identity_encoder": Encoder(IDENTITY_CODE),
            "pose_encoder": Encoder(POSE_CODE),
            "generator": GuidedGenerator(),
        }
        return PfaRecipe(
            self, generators, {"face": GuidedCritic(3, JUDGED_WIDTHS)}, device, training
        )


class PfaRecipe(GuidedRecipe):
    def mixtures(self, sampler: Sampler) -> list[Mixture]:
        """Eq. 13: each sub-path is taken with probability one half."""
        odds = self.settings
        single = [(sampler.turn_back, odds.turn_backs), (sampler.free, odds.free * 0.8)]
        two = [(sampler.pair, odds.pairs), (sampler.rendered, odds.renders)]
        return [
            Mixture(single, _drawing),
            Mixture([*two, (sampler.free, odds.free * 0.2)], _drawing),
        ]

    def repair(self, generators: nn.ModuleDict, batch: Batch) -> tuple[Tensor, Tensor]:
        identity = generators["identity_encoder"](batch["small"])
        pose = generators["pose_encoder"](batch["drawing"])
        return generators["generator"](batch["layers"], batch["maps"].float(), identity, pose)

    def step(self, drawn: tuple[int, Batch]) -> dict[str, Tensor]:
        path, batch = drawn
        networks = self.generators
        # With its layers blanked, G must draw from the codes, which keeps them meaningful.
        chance = torch.rand(len(batch["small"]), 1, 1, 1, device=self.device)
        guide_mask = (chance > BLIND_SHARE).float()
        with self.autocast():
            with torch.set_grad_enabled(path == TRANSFORMATION):
                identity = networks["identity_encoder"](batch["small"]).float()
            with torch.set_grad_enabled(path == RECONSTRUCTION):
                pose = networks["pose_encoder"](batch["drawing"]).float()
            if path == RECONSTRUCTION:
                identity = torch.lerp(
                    torch.rand_like(identity) * 2 - 1, identity, guide_mask[..., 0, 0]
                )
                batch["valid"] = batch["valid"] * guide_mask
            maps = batch["maps"].float()
            fields, paint = networks["generator"](batch["layers"], maps, identity, pose, guide_mask)

        judged = self.compute_losses(batch, fields, paint, guide_mask)
        learner = networks["pose_encoder" if path == RECONSTRUCTION else "identity_encoder"]
        norm = REGULARISER * terms.parameter_norm(learner.parameters())
        own = {"regulariser": norm, "codes": _code_loss(identity, pose, batch["aim"])}
        losses = self.descend("generators", judged.losses | own)
        if not self.settings.adversarial:
            return losses
        critic, _ = self.critic_loss("face", judged.pictures, judged.features, judged.mask)
        return losses | self.descend("critics", {"critic": critic})

    def graphs(self, generators: nn.ModuleDict) -> dict[str, Graph]:
        guide = example_guide()
        codes = {"identity": torch.zeros(1, IDENTITY_CODE), "pose": torch.zeros(1, POSE_CODE)}
        picture = guide["layers"][:, 0]
        return {
            "identity_encoder": Graph(generators["identity_encoder"], {"source": picture}, ["a"]),
            "pose_encoder": Graph(generators["pose_encoder"], {"drawing": picture}, ["p"]),
            "generator": Graph(generators["generator"], guide | codes, REPAIR),
        }

    def manifest(self) -> dict[str, Any]:
        return {"system": "pfa", "pose_range": self.pose_range()}


def _code_loss(identity: Tensor, pose: Tensor, aim: Tensor) -> Tensor:
    """With the guide telling G so much, a code would drift to its bounds and become a constant."""
    saturation = F.relu(torch.cat([identity, pose], 1).abs() - 0.9).square().mean()
    return F.mse_loss(pose[:, : aim.shape[1]], aim) + saturation


def _drawing(sample: Sample) -> Arrays:
    """`aim` is what the pose code must start with: the angles, and how open mouth and eyes are."""
    target = sample.target
    gaps = [np.diff(target.face[edges, 1], axis=0).mean() for edges in (INNER_LIPS, *EYES)]
    aim = np.array([*np.divide(astuple(target.pose), [110, 70, 60]), *np.tanh(gaps)], np.float32)
    return {"drawing": landmark_drawing(target), "aim": aim}
