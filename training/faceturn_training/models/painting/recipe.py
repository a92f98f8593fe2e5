"""What every painter learns from: a pixel-aligned truth, VGG's features, and a critic."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn.geometry.paint.tile import HOLE, RELIT
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.stream import Batch
from faceturn_training.errors import TrainingError
from faceturn_training.losses.terms import perceptual, within
from faceturn_training.losses.vgg16 import Vgg16Features
from faceturn_training.models.adversarial import AdversarialRecipe
from faceturn_training.models.painting.batches import TileBatch, TileMaker, around_holes
from faceturn_training.models.painting.critic import PaintCritic
from faceturn_training.models.painting.painter import Painting, level_of
from faceturn_training.trainer.overrides import require_positive

AS_TRAINED = "as trained"
ECHO_ON_GPU, STORED_A_GB = 16, 200  # the stores then take up to a quarter of the memory
CRITIC_STEPS = (500, 900)  # of a painter, between which its critic comes in: shapes come first
JUDGED_LEVEL = 0.55  # every face is judged about this bright, so that dark skin counts as much


@dataclass(frozen=True)
class PaintSettings:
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

    def for_gpu(self, gigabytes: float) -> Self:
        """A card learns far faster than workers make samples, so it holds and shows more."""
        batch = ECHO_ON_GPU * min(max(round(gigabytes / 8), 1), 8)
        return replace(self, batch=batch, echo=ECHO_ON_GPU, stored=round(STORED_A_GB * gigabytes))


def judged_scale(batch: TileBatch) -> Tensor:
    return (JUDGED_LEVEL / level_of(batch.real, batch.maps)) ** 0.7


class PainterRecipe(AdversarialRecipe):
    def __init__(
        self,
        settings: PaintSettings,
        generators: Mapping[str, nn.Module],
        judged: Mapping[str, tuple[int, int]],
        device: torch.device,
        training: bool,
    ) -> None:
        """`judged` has, for each painter, the rows and columns that the costly losses see."""
        self._critics = {name: PaintCritic() for name in judged}
        super().__init__(settings, generators, self._critics, device)
        self.settings, self._judged = settings, judged
        if training:
            self._vgg = self.placed(Vgg16Features())

    def is_for_muon(self, parameter: Tensor) -> bool:
        return parameter.ndim == 4 and super().is_for_muon(parameter)

    @abstractmethod
    def painters_data(self, data: Prepared) -> dict[str, TileMaker]:
        """For each painter, samples that have a truth."""

    @abstractmethod
    def swapped(self, name: str, stored: Batch) -> tuple[TileBatch, dict[str, Tensor]]:
        """A batch, and a painter's pictures of it: AS_TRAINED, and with each input wrong."""

    def learn(
        self,
        name: str,
        batch: TileBatch,
        painting: Painting,
        own: Tensor,
        losses: dict[str, Tensor],
        emphasis: Tensor | float = 1,
    ) -> dict[str, Tensor]:
        """A step of the generators, then of the critic. `own` is 0 where there is no truth."""
        weights, maps, critic = self.settings, batch.maps, self._critics[name]
        scale = judged_scale(batch)
        real, lit = batch.real * scale, batch.picture * painting.gain * scale
        # Only the light's own loss may move the gain, or the critic would draw with it.
        made = (
            replace(painting, gain=painting.gain.detach()).over(batch.picture, batch.plate) * scale
        )
        marked = maps[:, HOLE, None]
        hole, relit = marked * batch.valid * emphasis, (maps[:, RELIT, None] > 0) * (1 - marked)
        miscleared = (painting.cleared - marked * (1 - batch.alpha)).square()
        losses |= {
            "pixel": weights.pixel * within((made - real).abs(), hole * own),
            "light": weights.light * ((lit - real).abs() * relit * own).mean(),
            "outline": weights.outline * within(miscleared, hole * own),
        }
        made, real, maps, hole = around_holes([made, real, maps, hole], hole, self._judged[name])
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
        wrong = [
            within(F.softplus(-true), hole * own) + within(F.softplus(false), hole)
            for true, false in halves
        ]
        return losses | self.descend("critics", {"critic": torch.stack(wrong).sum()})
