"""PFA-GAN as a painter: two encoders, G's two U-Nets and their critics, in two sub-paths."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn.arrays import Pixels
from faceturn.geometry.head.model import head_model
from faceturn.geometry.paint import features, side
from faceturn.geometry.paint.stretch import HEAD_CM
from faceturn.geometry.paint.tile import HOLE, PLACE
from faceturn.runtime.bundle import PoseRange
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.stream import Batch, stream
from faceturn_training.data.tiles import TileSampler
from faceturn_training.models import codes
from faceturn_training.models.painting.batches import TileBatch, TileMaker, contact_sheet, mixed
from faceturn_training.models.painting.painter import OUTPUTS, Painter, ServedPainter, example_tile
from faceturn_training.models.painting.palette import PaletteEncoder
from faceturn_training.models.painting.recipe import AS_TRAINED, PainterRecipe, PaintSettings
from faceturn_training.trainer.recipe import Graph

RANDOM_IDENTITY = 0.04  # the share of reconstructions that are drawn from z, for the critic alone
EAR_CM = 3.5
# What the costly losses see of a tile, and what they see when thorough.
JUDGED = {"side": (128, 80), "features": (48, 80)}, {"side": (176, 128), "features": (64, 112)}


@dataclass(frozen=True)
class StepKind:
    painter: str
    learner: str
    odds: float


# Eq. 13: reconstruction trains E_P, transformation trains E_A, and each has half of the steps.
RECONSTRUCTION = StepKind("features", "pose_encoder", 0.5)
TURN = StepKind("side", "identity_encoder", 0.36)
EXPRESSION = StepKind("features", "identity_encoder", 0.14)
STEP_KINDS = (RECONSTRUCTION, TURN, EXPRESSION)


@dataclass(frozen=True)
class PaintingPreset(PaintSettings):
    ears: float = 3.0

    def build(self, device: torch.device, training: bool) -> "PaintingRecipe":
        return PaintingRecipe(self, device, training)


class PaintingRecipe(PainterRecipe):
    settings: PaintingPreset

    def __init__(self, settings: PaintingPreset, device: torch.device, training: bool) -> None:
        code = codes.IDENTITY_CODE + codes.POSE_CODE
        generators = codes.encoders() | {
            "identity_encoder": PaletteEncoder(),
            "side": Painter((32, 64, 96, 128), (1, 2, 2, 2), code, sees_hole=True),
            "features": Painter((32, 48, 64, 80), (1, 1, 2, 1), code, sees_hole=False),
        }
        super().__init__(settings, generators, JUDGED[settings.thorough], device, training)

    def makers(self, data: Prepared, free: bool = True) -> list[TileMaker]:
        """One for each of STEP_KINDS."""
        settings = self.settings
        sampler = TileSampler(data, settings.backgrounds, settings.widest)
        odds = settings.pairs, settings.turn_backs, settings.free * free
        turn = mixed((sampler.turned_pair, sampler.round_trip, sampler.free), odds)
        return [TileMaker(make) for make in (sampler.feature, turn, sampler.expression_pair)]

    def batches(self, data: Prepared, seed: int, workers: int) -> Iterator[Any]:
        size, echo, stored = self.settings.batch, self.settings.echo, self.settings.stored
        odds = [kind.odds for kind in STEP_KINDS]
        return stream(self.makers(data), size, echo, seed, workers, self.device, odds, stored)

    def step(self, drawn: tuple[int, Batch]) -> dict[str, Tensor]:
        kind, stored = STEP_KINDS[drawn[0]], drawn[1]
        networks = self.generators
        batch = TileBatch.of(stored, varied=True, layers=["photo"] if kind is TURN else [])
        with self.autocast():
            with torch.set_grad_enabled(kind is not RECONSTRUCTION):
                identity = networks["identity_encoder"](batch.source_levels).float()
            with torch.set_grad_enabled(kind is RECONSTRUCTION):
                pose = networks["pose_encoder"](stored["drawing"]).float()
            chance = torch.rand_like(identity[:, :1])
            own = (chance >= RANDOM_IDENTITY * (kind is RECONSTRUCTION)).float()
            code = torch.lerp(torch.rand_like(identity) * 2 - 1, identity, own)
            painting = networks[kind.painter](batch.picture, batch.maps, torch.cat([code, pose], 1))
        if kind is RECONSTRUCTION:
            # Its light is right already, and Muon would take full steps on no gradient.
            painting = replace(painting, gain=painting.gain.detach())
        losses = codes.code_losses(identity, pose, stored["aim"], networks[kind.learner])
        emphasis = _ears(batch.maps) * self.settings.ears + 1 if kind is TURN else 1
        if kind is TURN:
            losses |= self.head_losses(batch, painting, stored)
        true = own[..., None, None] * batch.has_truth
        losses = self.learn(kind.painter, batch, painting, true, losses, emphasis)
        return {f"{kind.painter}_{name}": loss for name, loss in losses.items()}

    def painters_data(self, data: Prepared) -> dict[str, TileMaker]:
        features, turns, _ = self.makers(data, free=False)
        return {"side": turns, "features": features}

    def swapped(self, name: str, stored: Batch) -> tuple[TileBatch, dict[str, Tensor]]:
        batch = TileBatch.of(stored, varied=False)
        a, p = _codes(self.generators, batch, stored)
        given = {
            AS_TRAINED: (a, p),
            "another face's a": (a.roll(1, 0), p),
            "another face's p": (a, p.roll(1, 0)),
        }
        pictures = {
            key: _painted(self.generators[name], batch, *each) for key, each in given.items()
        }
        return batch, pictures | ({"bare warp": batch.picture} if name == "side" else {})

    def preview(self, generators: nn.ModuleDict, data: Prepared) -> Pixels:
        """Rows, for the side and then for mouths and eyes: the input, the result and the truth."""
        rng, rows = np.random.default_rng(0), []
        for (name, maker), count in zip(self.painters_data(data).items(), (4, 6), strict=True):
            drawn = maker.batch(rng, count * min(self.settings.batch // 3 + 1, 2))
            stored = {key: each.to(self.device) for key, each in drawn.items()}
            batch = TileBatch.of(stored, varied=False)
            made = _painted(generators[name], batch, *_codes(generators, batch, stored))
            shown = batch.picture * (1 - batch.maps[:, HOLE, None] * (name == "features"))
            rows.append(contact_sheet([shown, made, batch.real]))
        width = min(each.shape[1] for each in rows)
        return np.vstack([each[:, :width] for each in rows])

    def graphs(self, generators: nn.ModuleDict) -> dict[str, Graph]:
        graphs = codes.encoder_graphs(generators)
        for graph, name, shape in (
            ("side_painter", "side", side.SHAPE),
            ("feature_painter", "features", features.SHAPE),
        ):
            tile = dict(zip(("picture", "maps"), example_tile(shape), strict=True))
            outputs = OUTPUTS if name == "side" else OUTPUTS[:-1]
            graphs[graph] = Graph(
                ServedPainter(generators[name]), tile | codes.example_codes(), outputs
            )
        return graphs

    def manifest(self) -> dict[str, Any]:
        """Turns thin out past `widest`, and do not stop there."""
        return {"system": "pfa", "pose_range": PoseRange(turn=self.settings.widest + 10)}


def _ears(maps: Tensor) -> Tensor:
    """1 about where an ear should be. A real one may lie a centimetre or two from the proxy's."""
    middle, box = _ear_place(maps.device)
    apart = ((maps[:, PLACE] - middle) * box).norm(dim=1, keepdim=True)
    near = F.max_pool2d(F.avg_pool2d((apart < EAR_CM).float(), 4), 3, 1, 1)
    return F.interpolate(near, scale_factor=4.0)


@cache
def _ear_place(device: torch.device) -> Tensor:
    """Its PLACE, and that map's box. Kept on the device, as each copy to it waits for its work."""
    model = head_model()
    ear = model.mean[(model.ear > 0.5) & (model.mean[:, 0] < 0)].mean(0)
    return (
        torch.tensor(np.stack([ear / HEAD_CM + 0.5, HEAD_CM])[..., None, None]).float().to(device)
    )


def _codes(networks: nn.ModuleDict, batch: TileBatch, stored: Batch) -> tuple[Tensor, Tensor]:
    return networks["identity_encoder"](batch.source_levels), networks["pose_encoder"](
        stored["drawing"]
    )


def _painted(painter: nn.Module, batch: TileBatch, identity: Tensor, pose: Tensor) -> Tensor:
    painting = painter(batch.picture, batch.maps, torch.cat([identity, pose], 1))
    return painting.over(batch.picture, batch.plate)
