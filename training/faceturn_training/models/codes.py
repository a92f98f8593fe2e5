"""PFA-GAN's codes `a` and `p`, as the compact presets have them."""

from dataclasses import astuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn.geometry.conditioning import DRAWING_SIZE, landmark_drawing
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.paint.features import EYE_PAIR, MOUTH
from faceturn_training.data.stream import Arrays
from faceturn_training.losses import terms
from faceturn_training.models.guided.blocks import Encoder
from faceturn_training.trainer.recipe import Graph

IDENTITY_CODE, POSE_CODE = 128, 64
REGULARISER = 1e-5  # the paper's 0.001 would erase encoders that the guide leaves little to say
WIDEST_ANGLES = (110, 70, 60)


def encoders() -> dict[str, nn.Module]:
    return {"identity_encoder": Encoder(IDENTITY_CODE), "pose_encoder": Encoder(POSE_CODE)}


def encoder_graphs(generators: nn.ModuleDict) -> dict[str, Graph]:
    random = torch.Generator().manual_seed(0)
    coarse = torch.rand(1, 3, 8, 8, generator=random)
    picture = F.interpolate(coarse, size=DRAWING_SIZE, mode="bilinear").permute(0, 2, 3, 1)
    picture = (picture * 255).byte()
    ends = {"identity_encoder": ("source", "a"), "pose_encoder": ("drawing", "p")}
    return {
        name: Graph(generators[name], {given: picture}, [code])
        for name, (given, code) in ends.items()
        if name in generators
    }


def example_codes() -> dict[str, Tensor]:
    return {"identity": torch.zeros(1, IDENTITY_CODE), "pose": torch.zeros(1, POSE_CODE)}


def pose_arrays(target: Target) -> Arrays:
    """`aim` is what the pose code must start with: the angles, and how open mouth and eyes are."""
    gaps = np.concatenate([feature.gaps(target.face) for feature in (MOUTH, EYE_PAIR)])
    aim = [*np.divide(astuple(target.pose), WIDEST_ANGLES), *(1.6 * np.tanh(gaps) - 0.8)]
    return {"drawing": landmark_drawing(target), "aim": np.array(aim, np.float32)}


def code_losses(
    identity: Tensor, pose: Tensor, aim: Tensor, learner: nn.Module
) -> dict[str, Tensor]:
    """With the guide telling G so much, a code would drift to its bounds and become a constant."""
    saturation = F.relu(torch.cat([identity, pose], 1).abs() - 0.9).square().mean()
    return {
        "codes": 2 * F.mse_loss(pose[:, : aim.shape[1]], aim) + saturation,
        "regulariser": REGULARISER * terms.parameter_norm(learner.parameters()),
    }
