"""What every painter learns from: a pixel-aligned truth, VGG's features, and a critic."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn.geometry.paint.stretch import PERSON
from faceturn.geometry.paint.tile import HOLE, RELIT
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.stream import Batch
from faceturn_training.errors import TrainingError
from faceturn_training.losses.identity import Recogniser
from faceturn_training.losses.terms import perceptual, within
from faceturn_training.losses.vgg16 import Vgg16Features
from faceturn_training.models.adversarial import AdversarialRecipe
from faceturn_training.models.painting.batches import TileBatch, TileMaker, around_holes
from faceturn_training.models.painting.critic import PaintCritic
from faceturn_training.models.painting.likeness import misplacement, reshaped, unlikeness
from faceturn_training.models.painting.painter import Painting, level_of
from faceturn_training.trainer.overrides import require_positive

AS_TRAINED = "as trained"
ECHO_ON_GPU, STORED_A_GB = 12, 100  # the stores then take up to a quarter of the memory
CRITIC_STEPS = (500, 900)  # of a painter, between which it comes to heed its critic: shapes first
UNTRUE_LIGHT = 0.3  # how firmly a sample without a truth is held to the warp's light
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
    thorough: bool = False
    backgrounds: str = ""
    widest: float = 70.0
    pairs: float = 0.22
    turn_backs: float = 0.55
    free: float = 0.25
    content: float = 1.0
    pixel: float = 2.0
    light: float = 4.0
    outline: float = 1.0
    adversarial: float = 0.15
    identity: float = 2.5
    flow: float = 0.004

    def __post_init__(self) -> None:
        require_positive(self, "echo", "stored")
        if not 30 <= self.widest <= 180 or not self.pairs + self.turn_backs:
            raise TrainingError("widest is from 30 to 180, and pairs or turn_backs is above zero.")

    def for_gpu(self, gigabytes: float) -> Self:
        """A card learns far faster than workers make samples, so it holds and shows more."""
        batch = ECHO_ON_GPU * min(max(round(gigabytes / 8), 1), 4)
        larger = replace(self, batch=batch, ema_images=500 * batch, thorough=True)
        return replace(larger, echo=ECHO_ON_GPU, stored=round(STORED_A_GB * gigabytes))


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
            self._vgg = self.placed(Vgg16Features(deep=settings.thorough))
            self._recogniser = self.placed(Recogniser())

    def is_for_muon(self, parameter: Tensor) -> bool:
        return parameter.ndim == 4 and super().is_for_muon(parameter)

    @abstractmethod
    def painters_data(self, data: Prepared) -> dict[str, TileMaker]:
        """For each painter, samples that have a truth."""

    @abstractmethod
    def swapped(self, name: str, stored: Batch) -> tuple[TileBatch, dict[str, Tensor]]:
        """A batch, and a painter's pictures of it: AS_TRAINED, and with each input wrong."""

    def head_losses(self, batch: TileBatch, painting: Painting, stored: Batch) -> dict[str, Tensor]:
        """For a painter of the head, given a batch whose first layer is the person's photo."""
        assert painting.flow is not None
        weights, maps = self.settings, batch.maps
        made = reshaped(painting.over(batch.picture, batch.plate), painting.flow)
        with self.autocast():
            unlike = unlikeness(self._recogniser, made, batch.layers[0], stored)
        on_head = maps[:, HOLE, None] * (maps[:, PERSON, None] == 1)
        return {
            "identity": weights.identity * unlike,
            "flow": weights.flow * misplacement(painting.flow, maps, stored),
            # Without a truth, a head could please the critic by vanishing.
            "solid": within(painting.cleared, on_head * (1 - batch.has_truth)) / 8,
        }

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
            "light": weights.light * ((lit - real).abs() * relit * own.clamp(UNTRUE_LIGHT)).mean(),
            "outline": weights.outline * within(miscleared, hole * own),
        }
        made, real, maps, hole = around_holes([made, real, maps, hole], hole, self._judged[name])
        first, last = CRITIC_STEPS
        heeded = ((critic.count_step() - first) / (last - first)).clamp(0, 1)
        with self.autocast():
            ours, theirs = self._vgg(made), self._vgg(real)
            losses["content"] = weights.content * perceptual(ours, theirs, hole * own)
            if not weights.adversarial:
                return self.descend("generators", losses)
            fooled = [within(F.softplus(-each), hole) for each in critic(made, ours[1:], maps)]
        losses["adversarial"] = weights.adversarial * heeded * torch.stack(fooled).sum()
        losses = self.descend("generators", losses)
        both = zip((real, maps, *theirs[1:]), (made, maps, *ours[1:]), strict=True)
        pictures, maps, *features = (torch.cat([a, b.detach()]) for a, b in both)
        with self.autocast():
            scores = critic(pictures, features, maps)
        halves = (each.chunk(2) for each in scores)
        wrong = [
            within(F.softplus(-true), hole * own) + within(F.softplus(false), hole)
            for true, false in halves
        ]
        return losses | self.descend("critics", {"critic": torch.stack(wrong).sum()})
