"""DGPR as a painter: G_m mends the warp's sketch, and G_t paints over the warp and that sketch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn.arrays import Pixels
from faceturn.geometry.conditioning import pose_code
from faceturn.geometry.paint.front import FRONT_MAPS, SHAPE
from faceturn.geometry.paint.stretch import PERSON
from faceturn.geometry.paint.tile import HOLE, RELIT
from faceturn.runtime.bundle import PoseRange
from faceturn_training.data.fronts import FrontSampler
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.stream import Batch, stream
from faceturn_training.data.tiles import TileSample
from faceturn_training.errors import TrainingError
from faceturn_training.losses.identity import Recogniser, chips
from faceturn_training.losses.terms import within
from faceturn_training.models import codes
from faceturn_training.models.guided.blocks import Encoder
from faceturn_training.models.guided.generators import SketchGenerator
from faceturn_training.models.painting.batches import TileBatch, TileMaker, contact_sheet
from faceturn_training.models.painting.front import FrontPainter, ServedFrontPainter
from faceturn_training.models.painting.painter import Painting, example_tile
from faceturn_training.models.painting.recipe import AS_TRAINED, PainterRecipe, PaintSettings
from faceturn_training.trainer.recipe import Graph

# G_t has the name of PFA-GAN's painter of the head, so that `--init pfa` gives it a start.
PAINTER = "side"
JUDGED = (112, 96)
LAYERS = ("own", "twin")


@dataclass(frozen=True)
class FrontPreset(PaintSettings):
    stored: int = 1_500
    rate: float = 8e-4
    widest: float = 100.0
    pairs: float = 0.35
    turn_backs: float = 0.45
    free: float = 0.12
    to_front: float = 0.92
    identity: float = 1.0
    flow: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.to_front > 1:
            raise TrainingError("to_front is a share, from 0 to 1.")

    def build(self, device: torch.device, training: bool) -> "FrontRecipe":
        return FrontRecipe(self, device, training)


class FrontRecipe(PainterRecipe):
    settings: FrontPreset

    def __init__(self, settings: FrontPreset, device: torch.device, training: bool) -> None:
        generators = {
            "identity_encoder": Encoder(codes.IDENTITY_CODE),
            "sketch_generator": SketchGenerator(),
            PAINTER: FrontPainter(),
        }
        super().__init__(settings, generators, {PAINTER: JUDGED}, device, training)
        if training:
            self._recogniser = self.placed(Recogniser())

    def maker(self, data: Prepared) -> TileMaker:
        settings = self.settings
        sampler = FrontSampler(data, settings.backgrounds, settings.widest)
        kinds = sampler.pair, sampler.turn_back, sampler.free
        odds = np.array([settings.pairs, settings.turn_backs, settings.free])

        def make(rng: Generator) -> TileSample:
            if rng.random() > settings.to_front:
                return sampler.round_trip(rng)
            return kinds[rng.choice(len(kinds), p=odds / odds.sum())](rng)

        return TileMaker(make)

    def batches(self, data: Prepared, seed: int, workers: int) -> Iterator[Any]:
        size, echo, stored = self.settings.batch, self.settings.echo, self.settings.stored
        return stream([self.maker(data)], size, echo, seed, workers, self.device, stored=stored)

    def step(self, drawn: tuple[int, Batch]) -> dict[str, Tensor]:
        stored, weights = drawn[1], self.settings
        batch = TileBatch.of(stored, varied=True, layers=LAYERS)
        has_truth, has_flow = stored["known"].T[..., None, None, None]
        with self.autocast():
            sketch, painting, flow = _draw(self.generators, batch, stored)
        made, maps = painting.over(batch.picture, batch.plate), batch.maps
        on_head, hole = (maps[:, PERSON, None] == 1) * batch.valid, maps[:, HOLE, None]
        lines = sketch - stored["sketches"][:, 1:] / 255
        misplaced = (flow - stored["flow"]).abs()
        losses = {
            "sketch": within(lines.square() + lines.abs() / 4, on_head * has_truth),  # eq. 6
            "flow": weights.flow * within(misplaced, maps[:, RELIT, None] * has_flow),
            # Eq. 14, where the critic's crop seldom falls. It also holds a sample without a truth.
            "colour": within(F.avg_pool2d(made - batch.real, 16).abs(), on_head),
            "solid": within(painting.cleared, hole * on_head * (1 - has_truth)) / 4,
            "identity": weights.identity * self._unlike(made, batch.real, stored, has_truth),
        }
        return self.learn(PAINTER, batch, painting, has_truth, losses)

    def _unlike(self, made: Tensor, real: Tensor, stored: Batch, has_truth: Tensor) -> Tensor:
        """Eq. 13. A shaken and halved cut leaves no fixed grid on which to hide a pattern."""
        landmarks = stored["landmarks"]
        middle, shake = landmarks.mean(1, keepdim=True), torch.randn_like(landmarks[:, :2])
        landmarks = middle + (landmarks - middle) * (1 + 0.04 * shake[:, :1]) + 1.5 * shake[:, 1:]
        softened = (F.avg_pool2d(each, 2, 1) for each in (made, real))
        with self.autocast():
            (ours, our_maps), (theirs, their_maps) = (
                self._recogniser(chips(each, landmarks)) for each in softened
            )
        unlike = (ours - theirs).square().sum(1)
        for mine, true in zip(our_maps[1:3], their_maps[1:3], strict=True):
            unlike = unlike + (mine - true).abs().float().mean((1, 2, 3)) / true.mean().float() / 2
        return (unlike * has_truth.flatten()).mean()

    def painters_data(self, data: Prepared) -> dict[str, TileMaker]:
        return {"front": TileMaker(FrontSampler(data, "", self.settings.widest).pair)}

    def swapped(self, name: str, stored: Batch) -> tuple[TileBatch, dict[str, Tensor]]:
        batch = TileBatch.of(stored, varied=False, layers=LAYERS)
        other = replace(batch, source=batch.source.roll(1, 0))
        given = {
            AS_TRAINED: (batch, 1),
            "another face's code": (other, 1),
            "blank sketch": (batch, 0),
        }
        pictures = {
            key: _draw(self.generators, each, stored, ink)[1].over(batch.picture, batch.plate)
            for key, (each, ink) in given.items()
        }
        return batch, pictures | {"bare warp": batch.picture}

    def preview(self, generators: nn.ModuleDict, data: Prepared) -> Pixels:
        """Rows: the warp, G_m's sketch, the result and the truth."""
        drawn = self.maker(data).batch(np.random.default_rng(0), min(2 * self.settings.batch, 6))
        stored = {name: each.to(self.device) for name, each in drawn.items()}
        batch = TileBatch.of(stored, varied=False, layers=LAYERS)
        sketch, painting, _ = _draw(generators, batch, stored)
        made = painting.over(batch.picture, batch.plate)
        return contact_sheet([batch.picture, sketch.expand_as(made), made, batch.real])

    def graphs(self, generators: nn.ModuleDict) -> dict[str, Graph]:
        drawn = {"sketch": torch.ones(1, 1, *SHAPE), "code": torch.tensor(pose_code(0))[None]}
        picture, maps = example_tile(SHAPE, FRONT_MAPS)
        inputs = {"picture": picture, "own": picture.clone(), "twin": picture.flip(2), "maps": maps}
        inputs |= {"sketch": drawn["sketch"], "identity": codes.example_codes()["identity"]}
        painter = ServedFrontPainter(cast(FrontPainter, generators[PAINTER]))
        outputs = ["paint", "share", "cleared", "gain", "flow"]
        return codes.encoder_graphs(generators) | {
            "sketch_generator": Graph(generators["sketch_generator"], drawn, ["turned"]),
            "front_painter": Graph(painter, inputs | {"code": drawn["code"]}, outputs),
        }

    def manifest(self) -> dict[str, Any]:
        return {"system": "dgpr", "pose_range": PoseRange(turn=self.settings.widest + 10)}


def _draw(
    networks: nn.ModuleDict, batch: TileBatch, stored: Batch, ink: float = 1
) -> tuple[Tensor, Painting, Tensor]:
    """G_m's sketch, and G_t's painting and flow."""
    sketch = networks["sketch_generator"](stored["sketches"][:, :1] / 255, stored["code"])
    identity = networks["identity_encoder"](batch.source_levels).float()
    own, twin = batch.layers
    # G_t's losses would turn the sketch into a private code, no longer a drawing.
    lines = 1 - ink * (1 - sketch.detach())
    inputs = batch.picture, own - twin, batch.maps, lines, identity, stored["code"]
    return sketch, *cast(FrontPainter, networks[PAINTER]).draw(*inputs)
