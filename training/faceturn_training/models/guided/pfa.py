"""PFA-GAN as a repairer of the warp: two encoders, a generator and a critic."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from faceturn_training.data.samples import Sample, Sampler
from faceturn_training.data.stream import Arrays, Batch, Mixture
from faceturn_training.models import codes
from faceturn_training.models.guided.critics import GuidedCritic
from faceturn_training.models.guided.generators import GuidedGenerator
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


@dataclass(frozen=True)
class PfaPreset(GuidedSettings):
    def build(self, device: torch.device, training: bool) -> "PfaRecipe":
        generators = codes.encoders() | {"generator": GuidedGenerator()}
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
        own = codes.code_losses(identity, pose, batch["aim"], learner)
        losses = self.descend("generators", judged.losses | own)
        if not self.settings.adversarial:
            return losses
        critic, _ = self.critic_loss("face", judged.pictures, judged.features, judged.mask)
        return losses | self.descend("critics", {"critic": critic})

    def graphs(self, generators: nn.ModuleDict) -> dict[str, Graph]:
        generator = Graph(generators["generator"], example_guide() | codes.example_codes(), REPAIR)
        return codes.encoder_graphs(generators) | {"generator": generator}

    def manifest(self) -> dict[str, Any]:
        return {"system": "pfa", "pose_range": self.pose_range()}


def _drawing(sample: Sample) -> Arrays:
    return codes.pose_arrays(sample.target)
