"""Where in a guided generator's picture each loss applies."""

from dataclasses import dataclass

import torch
from torch import Tensor

from faceturn.geometry.warp.surface import (
    COVER,
    LACKING,
    OPENING,
    PLACE,
    SEEN,
    SURFACE_CHANNELS,
    UNKNOWN,
)
from faceturn.geometry.warp.surround import BODY, SUPPORT
from faceturn_training.data.masks import dilate, erode, loose_hair


@dataclass(frozen=True)
class Regions:
    """Weights, each N x 1 x GRID x GRID."""

    head: Tensor
    judged: Tensor  # what may change, the person most, and eyes and mouth most of all
    shown: Tensor  # where the source saw the head well, so that its own pixels are right
    held: Tensor  # where there is no truth, and the warp is the best guess
    stretched: Tensor  # the head's side, where neither the source nor a truth shows it
    textured: Tensor  # the rest of the head, short of its outline
    paintable: Tensor  # where it is known what paint should look like
    unpainted: Tensor  # where paint is not needed
    backed: Tensor  # on and beside long hair or the torso, where no background may show through

    @classmethod
    def of(cls, maps: Tensor, valid: Tensor, guide_mask: Tensor) -> "Regions":
        """From a batch's guides, where it has a truth, and which samples saw their guide."""
        surface, surround = maps[:, :SURFACE_CHANNELS, None], maps[:, SURFACE_CHANNELS:, None]
        cover, body, known = surface[:, COVER], surround[:, BODY], 1 - surface[:, UNKNOWN]
        around = dilate(torch.maximum(cover, body * 0.6), 4) * 0.7 + 0.3
        inner = dilate(surface[:, OPENING].abs(), 2)
        shown = erode(cover * (surface[:, SEEN] * 2.5 - 1.25).clamp(0, 1) * known, 2) * guide_mask
        clear = 1 - dilate(cover, 6)
        # Measured on the outline too, contrast would be made by drawing a line around the head.
        inside = erode(cover, 3) * guide_mask
        sides = (surface[:, PLACE.start] * 5 + 1.6).clamp(0, 1)
        stretched = inside * sides * (2 * surface[:, LACKING]).clamp(max=1) * (1 - valid)
        return cls(
            head=cover * guide_mask,
            judged=torch.lerp(
                0.2 * cover, surround[:, SUPPORT] * around * (1 + 2 * inner), guide_mask
            ),
            shown=shown,
            held=(1 - valid) * (0.15 + 0.85 * torch.maximum(shown, clear)) * guide_mask,
            stretched=stretched,
            textured=inside * (1 - stretched),
            paintable=torch.maximum(valid * cover, shown) * (1 + 3 * inner),
            unpainted=(0.004 + 0.06 * shown) * guide_mask * known,
            backed=loose_hair(body, cover, margin=6) * (body > 0.9) * guide_mask,
        )
