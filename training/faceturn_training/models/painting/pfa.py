"""PFA-GAN as a painter: two encoders, G's two U-Nets and their critics, in two sub-paths."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn.arrays import Pixels
from faceturn.geometry.paint import features, side
from faceturn.geometry.paint.tile import HOLE, MAPS, RELIT
from faceturn.runtime.bundle import PoseRange
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.stream import Batch, stream
from faceturn_training.data.tiles import TileSample, TileSampler
from faceturn_training.errors import TrainingError
from faceturn_training.losses.terms import perceptual, within
from faceturn_training.losses.vgg16 import Vgg16Features
from faceturn_training.models import codes
from faceturn_training.models.adversarial import AdversarialRecipe
from faceturn_training.models.painting.batches import TileBatch, TileMaker, around_holes
from faceturn_training.models.painting.critic import PaintCritic
from faceturn_training.models.painting.painter import Painter, Painting, ServedPainter, level_of
from faceturn_training.trainer.overrides import require_positive
from faceturn_training.trainer.recipe import Graph

RANDOM_IDENTITY = 0.04  # the share of reconstructions that are drawn from z, for the critic alone
CRITIC_STEPS = (500, 900)  # of a painter, between which its critic comes in: shapes come first
JUDGED = {"side": (128, 80), "features": (48, 80)}  # what the costly losses see of a tile
JUDGED_LEVEL = 0.55  # every face is judged about this bright, so that dark skin counts as much


@dataclass(frozen=True)
class StepKind:
    painter: str
    learner: str
    odds: float


# Eq. 13: reconstruction trains E_P, transformation trains E_A, and each has half of the steps.
RECONSTRUCTION = StepKind("features", "pose_encoder", 0.5)
TURN = StepKind("side", "identity_encoder", 0.45)
EXPRESSION = StepKind("features", "identity_encoder", 0.05)
STEP_KINDS = (RECONSTRUCTION, TURN, EXPRESSION)


@dataclass(frozen=True)
class PaintingPreset:
    """What `--set` can change. docs/training.md says what each value does."""

    batch: int = 6
    rate: float = 1.2e-3
    critic_rate: float = 0.35
    ema_images: float = 1_500
    echo: int = 6
    stored: int = 4_000
    bfloat16: bool = False
    backgrounds: str = ""
    widest: float = 70.0
    pairs: float = 0.25
    turn_backs: float = 0.75
    content: float = 1.0
    pixel: float = 2.0
    light: float = 4.0
    outline: float = 1.0
    adversarial: float = 0.15

    def __post_init__(self) -> None:
        require_positive(self, "echo", "stored")
        if not 20 <= self.widest <= 180 or not self.pairs + self.turn_backs:
            raise TrainingError("widest is from 20 to 180, and pairs or turn_backs is above zero.")

    def build(self, device: torch.device, training: bool) -> "PaintingRecipe":
        return PaintingRecipe(self, device, training)


class PaintingRecipe(AdversarialRecipe):
    def __init__(self, settings: PaintingPreset, device: torch.device, training: bool) -> None:
        code = codes.IDENTITY_CODE + codes.POSE_CODE
        generators = codes.encoders() | {
            "side": Painter((32, 64, 96, 128), (1, 2, 2, 2), code, sees_hole=True),
            "features": Painter((32, 48, 64, 80), (1, 1, 2, 1), code, sees_hole=False),
        }
        self._critics = {name: PaintCritic() for name in JUDGED}
        super().__init__(settings, generators, self._critics, device)
        self.settings = settings
        if training:
            self._vgg = self.placed(Vgg16Features())

    def is_for_muon(self, parameter: Tensor) -> bool:
        return parameter.ndim == 4 and super().is_for_muon(parameter)

    def makers(self, data: Prepared) -> list[TileMaker]:
        """One for each of STEP_KINDS."""
        settings = self.settings
        sampler = TileSampler(data, settings.backgrounds, settings.widest)

        def turn(rng: Generator) -> TileSample:
            is_pair = rng.random() * (settings.pairs + settings.turn_backs) < settings.pairs
            return sampler.turned_pair(rng) if is_pair else sampler.round_trip(rng)

        return [TileMaker(make) for make in (sampler.feature, turn, sampler.expression_pair)]

    def batches(self, data: Prepared, seed: int, workers: int) -> Iterator[Any]:
        size, echo, stored = self.settings.batch, self.settings.echo, self.settings.stored
        odds = [kind.odds for kind in STEP_KINDS]
        return stream(self.makers(data), size, echo, seed, workers, self.device, odds, stored)

    def step(self, drawn: tuple[int, Batch]) -> dict[str, Tensor]:
        kind, stored = STEP_KINDS[drawn[0]], drawn[1]
        networks, batch = self.generators, TileBatch.of(stored, varied=True)
        with self.autocast():
            with torch.set_grad_enabled(kind is not RECONSTRUCTION):
                identity = networks["identity_encoder"](batch.source_levels).float()
            with torch.set_grad_enabled(kind is RECONSTRUCTION):
                pose = networks["pose_encoder"](stored["drawing"]).float()
            chance = torch.rand_like(identity[:, :1])
            own = (chance >= RANDOM_IDENTITY * (kind is RECONSTRUCTION)).float()
            code = torch.lerp(torch.rand_like(identity) * 2 - 1, identity, own)
            painting = networks[kind.painter](batch.picture, batch.maps, torch.cat([code, pose], 1))
        losses = codes.code_losses(identity, pose, stored["aim"], networks[kind.learner])
        losses = self._learn(kind.painter, batch, painting, own[..., None, None], losses)
        return {f"{kind.painter}_{name}": loss for name, loss in losses.items()}

    def _learn(
        self,
        name: str,
        batch: TileBatch,
        painting: Painting,
        own: Tensor,
        losses: dict[str, Tensor],
    ) -> dict[str, Tensor]:
        """A step of the generators, then of the critic. `own` is 0 where there is no truth."""
        weights, maps, critic = self.settings, batch.maps, self._critics[name]
        scale = (JUDGED_LEVEL / level_of(batch.real, maps)) ** 0.7
        real, lit = batch.real * scale, batch.picture * painting.gain * scale
        # Only the light's own loss may move the gain, or the critic would draw with it.
        made = (
            replace(painting, gain=painting.gain.detach()).over(batch.picture, batch.plate) * scale
        )
        marked = maps[:, HOLE, None]
        hole, relit = marked * batch.valid, (maps[:, RELIT, None] > 0) * (1 - marked)
        miscleared = (painting.cleared - marked * (1 - batch.alpha)).square()
        losses |= {
            "pixel": weights.pixel * within((made - real).abs(), hole * own),
            "light": weights.light * ((lit - real).abs() * relit).mean(),
            "outline": weights.outline * within(miscleared, hole * own),
        }
        made, real, maps, hole = around_holes([made, real, maps, hole], hole, JUDGED[name])
        adversarial = weights.adversarial * float(
            np.interp(critic.count_step(), CRITIC_STEPS, (0, 1))
        )
        with self.autocast():
            ours, theirs = self._vgg(made), self._vgg(real)
            losses["content"] = weights.content * perceptual(ours, theirs, hole * own)
            if not adversarial:
                return self.descend("generators", losses)
            fooled = [within(F.softplus(-each), hole) for each in critic(made, ours[-1], maps)]
        losses = self.descend(
            "generators", losses | {"adversarial": adversarial * torch.stack(fooled).sum()}
        )
        both = (real, made), (theirs[-1], ours[-1]), (maps, maps)
        with self.autocast():
            scores = critic(*(torch.cat([a, b.detach()]) for a, b in both))
        halves = (each.chunk(2) for each in scores)
        wrong = [within(F.softplus(-true) + F.softplus(false), hole) for true, false in halves]
        return losses | self.descend("critics", {"critic": torch.stack(wrong).sum()})

    def preview(self, generators: nn.ModuleDict, data: Prepared) -> Pixels:
        """Rows, for the side and then for mouths and eyes: the input, the result and the truth."""
        rng, makers, rows = np.random.default_rng(0), self.makers(data), []
        for kind, count in (TURN, 4), (RECONSTRUCTION, 5):
            drawn = makers[STEP_KINDS.index(kind)].batch(
                rng, count * min(self.settings.batch // 3 + 1, 2)
            )
            stored = {name: each.to(self.device) for name, each in drawn.items()}
            batch = TileBatch.of(stored, varied=False)
            identity = generators["identity_encoder"](batch.source_levels)
            code = torch.cat([identity, generators["pose_encoder"](stored["drawing"])], 1)
            made = generators[kind.painter](batch.picture, batch.maps, code).over(
                batch.picture, batch.plate
            )
            shown = batch.picture * (1 - batch.maps[:, HOLE, None] * (kind is RECONSTRUCTION))
            rows.append(torch.cat([shown, made, batch.real], 2).permute(2, 0, 3, 1).flatten(1, 2))
        return (torch.cat(rows).clamp(0, 1) * 255).byte().cpu().numpy()

    def graphs(self, generators: nn.ModuleDict) -> dict[str, Graph]:
        graphs = codes.encoder_graphs(generators)
        random = torch.Generator().manual_seed(0)
        for graph, name, shape in (
            ("side_painter", "side", side.SHAPE),
            ("feature_painter", "features", features.SHAPE),
        ):
            planes = F.interpolate(
                torch.rand(1, 3 + MAPS, 8, 8, generator=random), shape, mode="bilinear"
            )
            tile = {
                "picture": (planes[:, :3] * 255).byte().permute(0, 2, 3, 1),
                "maps": planes[:, 3:] * 0.9,
            }
            outputs = ["paint", "share", "cleared", "gain"]
            graphs[graph] = Graph(
                ServedPainter(generators[name]), tile | codes.example_codes(), outputs
            )
        return graphs

    def manifest(self) -> dict[str, Any]:
        """Turns thin out past `widest`, and do not stop there."""
        return {"system": "pfa", "pose_range": PoseRange(turn=self.settings.widest + 10)}
