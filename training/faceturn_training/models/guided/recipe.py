"""What PFA-GAN and DGPR share in their guided forms: judging a repaired picture."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn.arrays import Pixels
from faceturn.geometry.warp.blend import BLEND_WEIGHTS, GAIN, LAYERS
from faceturn.geometry.warp.guide import MAP_CHANNELS
from faceturn.geometry.warp.proxy import GRID
from faceturn.geometry.warp.surface import COVER, SURFACE_CHANNELS
from faceturn.runtime.bundle import PoseRange
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.samples import Sampler
from faceturn_training.data.stream import Batch, Mixture, stream
from faceturn_training.errors import TrainingError
from faceturn_training.losses import terms
from faceturn_training.losses.features import ContentFeatures
from faceturn_training.losses.identity import Recogniser, chips
from faceturn_training.losses.regions import Regions
from faceturn_training.models.adversarial import AdversarialRecipe
from faceturn_training.models.guided.blocks import from_bytes
from faceturn_training.models.guided.critics import CriticOutput, GuidedCritic, high_pass
from faceturn_training.models.guided.layers import blend, enlarge
from faceturn_training.trainer.overrides import require_positive

JUDGED_MAPS = slice(1, 3)  # of the content network; deeper ones see the whole head
JUDGED_WIDTHS = (64, 128)
PREVIEW_COLUMNS = 12
REPAIR = ["fields", "paint"]


@dataclass(frozen=True)
class GuidedSettings:
    """What `--set` can change. docs/training.md says what each value does."""

    batch: int = 6
    rate: float = 2e-3
    critic_rate: float = 0.4
    ema_images: float = 1_500
    echo: int = 1
    bfloat16: bool = False
    coarse: bool = False
    backgrounds: str = ""
    to_front: float = 0.15
    widest: float = 70.0
    pairs: float = 0.35
    renders: float = 0.1
    turn_backs: float = 0.25
    free: float = 0.3
    content: float = 1.0
    pixel: float = 3.0
    paint: float = 3.0
    identity: float = 1.5
    adversarial: float = 0.3
    detail: float = 8.0
    contrast: float = 25.0
    streaks: float = 200.0
    tint: float = 25.0
    anchor: float = 1.5
    restraint: float = 1.0

    def __post_init__(self) -> None:
        require_positive(self, "echo")
        if self.to_front > 1 or self.widest > 180:
            raise TrainingError("to_front is a share, up to 1, and widest an angle, up to 180.")


@dataclass(frozen=True)
class LossTerms:
    """The generator's losses on a batch, and what the critic's step needs of it."""

    losses: dict[str, Tensor]
    pose: Tensor | None  # the critic's reading of the results' poses
    pictures: Tensor  # the real ones, then the results
    features: list[Tensor]
    mask: Tensor


class GuidedRecipe(AdversarialRecipe):
    def __init__(
        self,
        settings: GuidedSettings,
        generators: dict[str, nn.Module],
        critics: dict[str, GuidedCritic],
        device: torch.device,
        training: bool,
    ) -> None:
        super().__init__(settings, generators, critics, device)
        self.settings = settings
        if training:
            self._features = self.placed(ContentFeatures())
            self._recogniser = self.placed(Recogniser())

    @abstractmethod
    def mixtures(self, sampler: Sampler) -> list[Mixture]:
        """Each step draws its batch from one of these."""

    @abstractmethod
    def repair(self, generators: nn.ModuleDict, batch: Batch) -> tuple[Tensor, Tensor]:
        """The fields and paint of a batch, as they are served."""

    def batches(self, data: Prepared, seed: int, workers: int) -> Iterator[Any]:
        mixtures, settings = self.mixtures(self._sampler(data)), self.settings
        return stream(mixtures, settings.batch, settings.echo, seed, workers, self.device)

    def preview(self, generators: nn.ModuleDict, data: Prepared) -> Pixels:
        """Rows: the source, the bare warp, the result, and the truth where there is one."""
        rng, mixtures = np.random.default_rng(0), self.mixtures(self._sampler(data))
        blocks = []
        for mixture in mixtures:
            drawn = mixture.batch(rng, min(PREVIEW_COLUMNS // len(mixtures), self.settings.batch))
            batch = {name: rows.to(self.device) for name, rows in drawn.items()}
            guide = _guide(batch)
            made = blend(*guide, *self.repair(generators, batch)).picture
            truth = from_bytes(batch["real"]) * batch["valid"].amax((2, 3), keepdim=True)
            blocks.append(torch.cat([guide[0][:, :3], from_bytes(batch["warp"]), made, truth], 2))
        grid = torch.cat(blocks).permute(2, 0, 3, 1).flatten(1, 2)
        return (grid.clamp(0, 1) * 255).byte().cpu().numpy()

    def pose_range(self) -> PoseRange:
        """Pairs thin out past `widest`, and do not stop there."""
        return PoseRange(turn=self.settings.widest + 10)

    def compute_losses(
        self, batch: Batch, fields: Tensor, paint: Tensor, guide_mask: Tensor
    ) -> LossTerms:
        """`guide_mask`, N x 1 x 1 x 1, is 0 where the layers were blank: only paint counts."""
        weights, guide, maps = self.settings, _guide(batch), batch["maps"].float()
        real, warp, zoom = from_bytes(batch["real"]), from_bytes(batch["warp"]), 1.0
        if weights.coarse:
            source, real, warp, paint = (F.avg_pool2d(x, 2) for x in (guide[0], real, warp, paint))
            guide, zoom = (source, maps, guide[2]), 0.5
        blended = blend(*guide, fields, paint)
        made = torch.lerp(paint, blended.picture, guide_mask)
        with torch.no_grad():
            valid = batch["valid"].float()
            where = Regions.of(maps, valid, guide_mask)
            supervised = where.judged * valid
            known = torch.lerp(warp, real, enlarge(valid, real.shape[-1]))
            # The same small shift for both keeps the recogniser from being gamed pixel by pixel.
            shift = torch.randn(len(real), 1, 2, device=real.device) * 1.5
            real_chips = chips(real, zoom * (batch["real_landmarks"] + shift))
            has_truth = valid.amax((1, 2, 3))
            open_to_change = enlarge(torch.maximum(maps[:, COVER, None], valid), real.shape[-1])
        # The loss networks see far, and would have marks drawn wherever no truth forbids it.
        guarded = torch.lerp(made.detach(), made, open_to_change)
        made_chips = chips(guarded, zoom * (batch["landmarks"] + shift))

        with self.autocast():
            with torch.no_grad():
                real_maps = self._features(real)
                real_identity, real_parts = self._recogniser(real_chips)
            made_maps = self._features(guarded)
            made_identity, made_parts = self._recogniser(made_chips)
            output = CriticOutput([torch.zeros_like(guide_mask)], None)
            if weights.adversarial:
                output = self.critics["face"](guarded, made_maps[JUDGED_MAPS])

        likeness = guide_mask.flatten() * (0.5 + 0.5 * has_truth)
        chip_mask = (has_truth * guide_mask.flatten())[:, None, None, None]
        fine = high_pass(made)
        losses = {
            "content": weights.content * terms.content(made_maps, real_maps, supervised),
            "parts": weights.content
            * 0.3
            * terms.content(made_parts[:3], real_parts[:3], chip_mask),
            "pixel": weights.pixel * terms.multi_scale_pixel(made, real, supervised),
            "paint": weights.paint * terms.masked_mean((paint - known).abs(), where.paintable),
            "identity": weights.identity * terms.identity(made_identity, real_identity, likeness),
            "adversarial": weights.adversarial * terms.adversarial(output.scores, where.judged),
            "detail": weights.detail
            * terms.masked_mean((fine - high_pass(warp)).abs(), where.shown),
            "contrast": weights.contrast
            * terms.lost_contrast(fine, high_pass(known), where.textured),
            "streaks": weights.streaks * terms.streaks(made, where.stretched),
            "tint": weights.tint * terms.tint(made, known, where.head),
            "anchor": weights.anchor * terms.multi_scale_pixel(made, warp, where.held),
            "restraint": weights.restraint * _restraint(fields, paint, blended.shares, where),
        }
        pairs = zip(real_maps[JUDGED_MAPS], made_maps[JUDGED_MAPS], strict=True)
        features = [torch.cat([a, b.detach()]) for a, b in pairs]
        return LossTerms(
            losses, output.pose, torch.cat([real, made.detach()]), features, where.judged
        )

    def critic_loss(
        self, name: str, pictures: Tensor, features: list[Tensor], mask: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """From real pictures followed by as many made ones; also the real ones' poses as read."""
        with self.autocast():
            output = self.critics[name](pictures, features)
        count = len(mask)
        real, made = [s[:count] for s in output.scores], [s[count:] for s in output.scores]
        poses = None if output.pose is None else output.pose[:count]
        return terms.critic_hinge(real, made, mask), poses

    def _sampler(self, data: Prepared) -> Sampler:
        return Sampler(
            data, self.settings.backgrounds, self.settings.to_front, self.settings.widest
        )


def _restraint(fields: Tensor, paint: Tensor, shares: Tensor, where: Regions) -> Tensor:
    residuals, weights_behind = (
        fields[:, :BLEND_WEIGHTS],
        fields[:, BLEND_WEIGHTS + 2 : BLEND_WEIGHTS + LAYERS],
    )
    return (
        terms.masked_mean(shares[:, LAYERS, None], where.unpainted)
        + 6 * terms.masked_mean(shares[:, LAYERS - 1, None], where.backed)
        + 100 * terms.masked_mean(residuals[:, :2].square(), where.shown)
        + 400 * terms.smoothing(residuals)
        + 2 * terms.smoothing(fields[:, GAIN:].log())
        + 0.05 * terms.smoothing(weights_behind.log())
        + 10 * F.relu((paint - 0.5).abs() - 0.5).square().mean()
    )


def example_guide() -> dict[str, Tensor]:
    """Inputs of the right kind for tracing and checking a generator."""
    random = torch.Generator().manual_seed(0)
    coarse = torch.rand(1, 3, 8, 8, generator=random)
    source = F.interpolate(coarse, size=GRID, mode="bilinear").permute(0, 2, 3, 1)
    layers = (source * 255).byte()[:, None].repeat(1, LAYERS, 1, 1, 1)
    return {"layers": layers, "maps": torch.zeros(1, MAP_CHANNELS, GRID, GRID)}


def _guide(batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    source = torch.cat(
        [from_bytes(batch[name]) for name in ("source", "plate", "masks")], 1
    ).contiguous()
    return source, batch["surface"].float(), batch["maps"][:, SURFACE_CHANNELS:].float()
