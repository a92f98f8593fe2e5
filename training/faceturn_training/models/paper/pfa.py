"""PFA-GAN as published (Zeno, Kalinovskiy and Matveev, 2021). S is the source, D the driver."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from faceturn.arrays import Pixels
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.models.paper import aligned_drawing
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.stream import Arrays, Batch
from faceturn_training.losses.terms import parameter_norm
from faceturn_training.models.paper import terms
from faceturn_training.models.paper.pairs import Faces, Pairs
from faceturn_training.models.paper.pfa_networks import Critic, Generator, encoder
from faceturn_training.models.paper.pretrained import content_networks
from faceturn_training.models.paper.recipe import PaperRecipe, PaperSettings, both
from faceturn_training.models.paper.resnet import RESNET_50
from faceturn_training.trainer.overrides import require_positive
from faceturn_training.trainer.recipe import Graph

RECONSTRUCTION, TRANSFORMATION = range(2)


@dataclass(frozen=True)
class PfaPaper(PaperSettings):
    features: str = "resnet18,dlib"
    blocks: tuple[int, ...] = RESNET_50
    identity_code: int = 256
    pose_code: int = 64
    content: float = 1.0
    adversarial: float = 0.005
    regulariser: float = 0.001

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "blocks", "identity_code", "pose_code")

    def build(self, device: torch.device, training: bool) -> "PfaPaperRecipe":
        return PfaPaperRecipe(self, device, training)


@dataclass(frozen=True)
class Drawn:
    """What one sub-path draws."""

    judged: Tensor
    """For the Wasserstein term, against x_D."""
    compared: Tensor
    """For the content term: the pictures to match x_S, then those to match x_D."""
    learner: nn.Module
    """The encoder that is not frozen."""


class PfaPaperRecipe(PaperRecipe):
    def __init__(self, settings: PfaPaper, device: torch.device, training: bool) -> None:
        self.settings, width, size = settings, settings.width, settings.size
        pretrained = content_networks(settings.features) if training else nn.ModuleList()
        generators = {
            "identity_encoder": encoder(settings.identity_code, width, settings.blocks),
            "pose_encoder": encoder(settings.pose_code, width, settings.blocks),
            "generator": Generator(settings.identity_code + settings.pose_code, width, size),
        }
        super().__init__(settings, generators, {"face": Critic(width, size)}, pretrained, device)

    def mixtures(self, data: Prepared) -> list[Pairs]:
        """Eq. 13: each sub-path is taken with probability one half."""
        faces = Faces(data, self.settings.size, _drawing)
        return [Pairs.of_anyone(faces), Pairs.of_one_person(faces, np.arange(len(data)))]

    def step(self, drawn: tuple[int, Batch]) -> dict[str, Tensor]:
        path, batch = drawn
        faces, drawings = torch.cat(both(batch["face"])), torch.cat(both(batch["drawing"]))
        landmarks = torch.cat(batch["landmarks"].unbind(1))
        sub_path = self.reconstruction if path == RECONSTRUCTION else self.transformation
        with self.autocast():
            made = sub_path(faces, drawings)
        x_d = faces.chunk(2)[1]
        losses = self.descend("critics", lambda: self.critic_losses(x_d, made.judged.detach()))
        return losses | self.descend("generators", lambda: self.losses(made, faces, landmarks))

    def reconstruction(self, faces: Tensor, drawings: Tensor) -> Drawn:
        """Eq. 1 to 5: G(z, p_D) is judged; G(a_S, p_S) and G(a_D, p_D) are compared."""
        learner = self.generators["pose_encoder"].train()
        a, p = _frozen(self.generators["identity_encoder"], faces), learner(drawings)
        z, p_d = torch.empty_like(a[: len(a) // 2]).uniform_(-1, 1), p.chunk(2)[1]
        made = self.generators["generator"](torch.cat([a, z]), torch.cat([p, p_d])).float()
        return Drawn(made[len(a) :], made[: len(a)], learner)

    def transformation(self, faces: Tensor, drawings: Tensor) -> Drawn:
        """Eq. 6 to 10: G(a_S, p_D) is judged; it and G(a_S, p_S) are compared."""
        learner = self.generators["identity_encoder"].train()
        a_s, p = learner(faces.chunk(2)[0]), _frozen(self.generators["pose_encoder"], drawings)
        made = self.generators["generator"](a_s.repeat(2, 1), p).float()
        return Drawn(made.chunk(2)[1], made, learner)

    def critic_losses(self, real: Tensor, made: Tensor) -> dict[str, Tensor]:
        critic = self.critics["face"]
        return {
            "critic": terms.wasserstein_critic(*critic(torch.cat([real, made])).chunk(2)),
            "penalty": self.settings.penalty * terms.gradient_penalty(critic, real, made),
        }

    def losses(self, made: Drawn, faces: Tensor, landmarks: Tensor) -> dict[str, Tensor]:
        """Eq. 11 and 12."""
        weights = self.settings
        made_maps = [network(made.compared, landmarks) for network in self.pretrained]
        real_maps = [network(faces, landmarks) for network in self.pretrained]
        scores = self.critics["face"](made.judged)
        return {
            # The equations add two terms, and one pass over both sets of pictures is their mean.
            "content": weights.content * 2 * terms.phi(made_maps, real_maps),
            "adversarial": weights.adversarial * terms.wasserstein_generator(scores),
            "regulariser": weights.regulariser * parameter_norm(made.learner.parameters()),
        }

    def samples(self, generators: nn.ModuleDict, batch: Batch) -> list[Tensor]:
        """The source, the driver's drawing, the result and the driver."""
        (x_s, x_d), (_, l_d) = both(batch["face"]), both(batch["drawing"])
        codes = generators["identity_encoder"](x_s), generators["pose_encoder"](l_d)
        return [x_s, l_d, generators["generator"](*codes), x_d]

    def graphs(self, generators: nn.ModuleDict) -> dict[str, Graph]:
        picture = self.example_picture()
        sizes = {"identity": self.settings.identity_code, "pose": self.settings.pose_code}
        codes = {name: torch.zeros(1, size) for name, size in sizes.items()}
        return {
            "identity_encoder": Graph(generators["identity_encoder"], {"source": picture}, ["a"]),
            "pose_encoder": Graph(generators["pose_encoder"], {"drawing": picture}, ["p"]),
            "generator": Graph(generators["generator"], codes, ["face"]),
        }

    def manifest(self) -> dict[str, Any]:
        return super().manifest() | {"system": "pfa"}


@torch.no_grad()
def _frozen(network: nn.Module, pictures: Tensor) -> Tensor:
    """Its running statistics stand still too."""
    return network.eval()(pictures)


def _drawing(row: int, face: Pixels, head: Head) -> Arrays:
    return {"drawing": aligned_drawing(Target.of(head), len(face))}
