"""Whether a painter uses what it is told: its loss in the hole, with one input at a time wrong."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from faceturn.geometry.paint.tile import HOLE
from faceturn_training.data.prepared import Prepared
from faceturn_training.errors import TrainingError
from faceturn_training.evaluate.report import table
from faceturn_training.losses.terms import perceptual
from faceturn_training.losses.vgg16 import Vgg16Features
from faceturn_training.models.painting.recipe import AS_TRAINED, PainterRecipe, judged_scale
from faceturn_training.models.presets import choose
from faceturn_training.trainer.checkpoint import Checkpoint

BATCH = 8

Losses = dict[str, dict[str, float]]
"""By painter, then by what was wrong."""


@torch.no_grad()
def swap_losses(source: Path, data: Prepared, batches: int) -> Losses:
    checkpoint = Checkpoint.read(source)
    preset = choose(checkpoint.record.preset, checkpoint.record.settings, ["backgrounds="])
    recipe = preset.build(torch.device("cpu"), training=False)
    if not isinstance(recipe, PainterRecipe):
        raise TrainingError(
            f"{source} is of preset {checkpoint.record.preset}, which has no painter."
        )
    checkpoint.load("average", recipe.generators)
    features, rng, losses = Vgg16Features(), np.random.default_rng(0), Losses()
    for name, maker in recipe.painters_data(data).items():
        own = losses[name] = {}
        for _ in range(batches):
            batch, pictures = recipe.swapped(name, maker.batch(rng, BATCH))
            scale, hole = judged_scale(batch), batch.maps[:, HOLE, None] * batch.valid
            real = features(batch.real * scale)
            for wrong, picture in pictures.items():
                loss = perceptual(features(picture * scale), real, hole).item()
                own[wrong] = own.get(wrong, 0) + loss / batches
    return losses


def report(losses: Mapping[str, Mapping[str, float]]) -> str:
    lines = [
        [name, wrong, f"{loss:.3f}", f"{loss / own[AS_TRAINED] - 1:+.0%}"]
        for name, own in losses.items()
        for wrong, loss in own.items()
    ]
    return table(["painter", "drawn", "perceptual loss", "change"], lines)
