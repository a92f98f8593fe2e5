"""DGPR as a painter: G_m mends the warp's sketch, and G_t paints over the warp and that sketch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn.arrays import Pixels
from faceturn.geometry.conditioning import pose_code
from faceturn.geometry.paint.front import FRONT_MAPS, SHAPE
from faceturn.geometry.paint.stretch import PERSON
from faceturn.runtime.bundle import PoseRange
from faceturn_training.data.fronts import FrontSampler
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.stream import Batch, stream
from faceturn_training.errors import TrainingError
from faceturn_training.losses.terms import within
from faceturn_training.models import codes
from faceturn_training.models.guided.generators import SketchGenerator
from faceturn_training.models.painting.batches import TileBatch, TileMaker, contact_sheet, mixed
from faceturn_training.models.painting.front import FrontPainter, ServedFrontPainter
from faceturn_training.models.painting.painter import OUTPUTS, Painting, example_tile
from faceturn_training.models.painting.palette import PaletteEncoder
from faceturn_training.models.painting.recipe import AS_TRAINED, PainterRecipe, PaintSettings
from faceturn_training.trainer.recipe import Graph

# G_t has the name of PFA-GAN's painter of the head, so that `--init pfa` gives it a start.
PAINTER = "side"
JUDGED = (112, 96), (224, 176)  # what the costly losses see, and what they see when thorough
LAYERS = ("photo", "own", "twin")


@dataclass(frozen=True)
class FrontPreset(PaintSettings):
    stored: int = 1_500
    widest: float = 100.0
    to_front: float = 0.92
    identity: float = 1.0
    flow: float = 0.01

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
            "identity_encoder": PaletteEncoder(),
            "sketch_generator": SketchGenerator(),
            PAINTER: FrontPainter(),
        }
        super().__init__(
            settings, generators, {PAINTER: JUDGED[settings.thorough]}, device, training
        )

    def maker(self, data: Prepared) -> TileMaker:
        settings = self.settings
        sampler = FrontSampler(data, settings.backgrounds, settings.widest)
        odds = settings.pairs, settings.turn_backs, settings.free
        front = mixed((sampler.pair, sampler.turn_back, sampler.free), odds)
        shares = settings.to_front, 1 - settings.to_front
        return TileMaker(mixed((front, sampler.round_trip), shares), drawn=False)

    def batches(self, data: Prepared, seed: int, workers: int) -> Iterator[Any]:
        size, echo, stored = self.settings.batch, self.settings.echo, self.settings.stored
        return stream([self.maker(data)], size, echo, seed, workers, self.device, stored=stored)

    def step(self, drawn: tuple[int, Batch]) -> dict[str, Tensor]:
        stored = drawn[1]
        batch = TileBatch.of(stored, varied=True, layers=LAYERS)
        with self.autocast():
            sketch, painting = _draw(self.generators, batch, stored)
        made = painting.over(batch.picture, batch.plate)
        on_head = (batch.maps[:, PERSON, None] == 1) * batch.valid
        lines = sketch - stored["sketches"][:, 1:] / 255
        losses = self.head_losses(batch, painting, stored) | {
            "sketch": within(lines.square() + lines.abs() / 4, on_head * batch.has_truth),  # eq. 6
            # Eq. 14, where the critic's crop seldom falls. It also holds a sample without a truth.
            "colour": within(F.avg_pool2d(made - batch.real, 16).abs(), on_head),
        }
        return self.learn(PAINTER, batch, painting, batch.has_truth, losses)

    def painters_data(self, data: Prepared) -> dict[str, TileMaker]:
        return {"front": TileMaker(FrontSampler(data, "", self.settings.widest).pair, drawn=False)}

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
        sketch, painting = _draw(generators, batch, stored)
        made = painting.over(batch.picture, batch.plate)
        return contact_sheet([batch.picture, sketch.expand_as(made), made, batch.real])

    def graphs(self, generators: nn.ModuleDict) -> dict[str, Graph]:
        drawn = {"sketch": torch.ones(1, 1, *SHAPE), "code": torch.tensor(pose_code(0))[None]}
        picture, maps = example_tile(SHAPE, FRONT_MAPS)
        inputs = {"picture": picture, "own": picture.clone(), "twin": picture.flip(2), "maps": maps}
        inputs |= {"sketch": drawn["sketch"], "identity": codes.example_codes()["identity"]}
        painter = ServedFrontPainter(cast(FrontPainter, generators[PAINTER]))
        return codes.encoder_graphs(generators) | {
            "sketch_generator": Graph(generators["sketch_generator"], drawn, ["turned"]),
            "front_painter": Graph(painter, inputs | {"code": drawn["code"]}, OUTPUTS),
        }

    def manifest(self) -> dict[str, Any]:
        return {"system": "dgpr", "pose_range": PoseRange(turn=self.settings.widest + 10)}


def _draw(
    networks: nn.ModuleDict, batch: TileBatch, stored: Batch, ink: float = 1
) -> tuple[Tensor, Painting]:
    """G_m's sketch, and G_t's painting."""
    sketch = networks["sketch_generator"](stored["sketches"][:, :1] / 255, stored["code"])
    identity = networks["identity_encoder"](batch.source_levels).float()
    _, own, twin = batch.layers
    # G_t's losses would turn the sketch into a private code, no longer a drawing.
    lines = 1 - ink * (1 - sketch.detach())
    inputs = batch.picture, own - twin, batch.maps, lines, identity, stored["code"]
    return sketch, cast(FrontPainter, networks[PAINTER]).draw(*inputs)
