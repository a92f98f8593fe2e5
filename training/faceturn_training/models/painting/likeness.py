"""The losses that keep who a face is. They move a painter's flow and light, and its paint."""

import torch
from torch import Tensor
from torch.nn import functional as F

from faceturn.geometry.paint.tile import RELIT
from faceturn_training.data.likeness import FLOW_STEP
from faceturn_training.data.stream import Batch
from faceturn_training.losses.identity import Recogniser, chips
from faceturn_training.losses.terms import smoothing, within

UNMEASURED = 0.3  # how firmly a flow without a truth is held to nothing
ROUGHNESS, DRIFT = 6.0, 3.0


def unlikeness(recogniser: Recogniser, made: Tensor, photo: Tensor, stored: Batch) -> Tensor:
    """DGPR's eq. 13. A shaken cut leaves no fixed grid on which to hide a pattern."""
    landmarks = stored["landmarks"]
    middle, shake = landmarks.mean(2, keepdim=True), torch.randn_like(landmarks[:, :1, :2])
    spread, shift = shake.chunk(2, 2)
    ours, theirs = (middle + (landmarks - middle) * (1 + 0.04 * spread) + 1.5 * shift).unbind(1)
    mine, true = (recogniser(chips(*each))[0] for each in ((made, ours), (photo, theirs)))
    return ((mine - true).square().sum(1) * stored["is_readable"]).mean()


def misplacement(flow: Tensor, maps: Tensor, stored: Batch) -> Tensor:
    """In squared pixels. A face that slid back as a whole would be more alike, and less turned."""
    face = F.avg_pool2d(maps[:, RELIT, None], FLOW_STEP)
    firmness = UNMEASURED + (1 - UNMEASURED) * stored["has_flow"][:, None, None, None]
    apart = F.smooth_l1_loss(flow, stored["flow"], reduction="none", beta=2.0) * 4
    drift = (flow * face).sum((2, 3)) / (face.sum((2, 3)) + 1)
    rest = ROUGHNESS * smoothing(flow) + DRIFT * drift.square().mean()
    return within(apart * firmness, face) + rest


def reshaped(picture: Tensor, flow: Tensor) -> Tensor:
    """Each pixel read from where the flow leads."""
    rows, columns = picture.shape[2:]
    across, down = F.interpolate(flow, (rows, columns), mode="bilinear").unbind(1)
    x, y = (torch.arange(n, device=flow.device) + 0.5 for n in (columns, rows))
    grid = torch.stack([(x + across) / columns, (y[:, None] + down) / rows], 3) * 2 - 1
    return F.grid_sample(picture, grid, padding_mode="border", align_corners=False)
