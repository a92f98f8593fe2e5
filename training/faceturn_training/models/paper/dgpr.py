"""DGPR as published (Hao and Chen, 2021). x is the input, and y that person at the target pose."""

from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from faceturn.arrays import Floats, Pixels
from faceturn.geometry.conditioning import pose_code
from faceturn.geometry.head.fit import Head
from faceturn.models.paper import Feature, detailed_feature
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.stream import Arrays, Batch
from faceturn_training.errors import TrainingError
from faceturn_training.models.paper import terms
from faceturn_training.models.paper.dgpr_networks import CodedGenerator, FaceGenerator, PatchCritic
from faceturn_training.models.paper.pairs import Faces, Pairs
from faceturn_training.models.paper.pretrained import identity_networks
from faceturn_training.models.paper.recipe import PaperRecipe, PaperSettings, both
from faceturn_training.trainer.recipe import Graph


@dataclass(frozen=True)
class DgprPaper(PaperSettings):
    rate: float = 2e-5
    betas: tuple[float, float] = (0.5, 0.999)
    features: str = "dlib"
    yaws: tuple[float, ...] = tuple(range(-90, 91, 15))
    steepest: float = 20.0
    detail: str = "sketch"
    twins: str = "target"
    sketch_adversarial: float = 0.5
    sketch_reconstruction: float = 10.0
    sketch_smoothing: float = 1e-10
    sketch_pose: float = 0.01
    sketch_identity: float = 0.05
    face_adversarial: float = 0.5
    face_reconstruction: float = 10.0
    face_pose: float = 0.1
    face_identity: float = 10.0
    face_pixel: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("detail", "sketch", "landmarks", "none")
        self.require("twins", "target", "cycle")
        if 0 not in self.yaws:
            raise TrainingError("yaws must hold 0, the frontal view.")

    def build(self, device: torch.device, training: bool) -> "DgprPaperRecipe":
        return DgprPaperRecipe(self, device, training)


@dataclass(frozen=True)
class Trip:
    """A face, or its sketch, on the way to the target pose and back."""

    start: Tensor
    made: Tensor
    cycled: Tensor
    target: Tensor


class DgprPaperRecipe(PaperRecipe):
    def __init__(self, settings: DgprPaper, device: torch.device, training: bool) -> None:
        self.settings, width, poses = settings, settings.width, len(settings.yaws)
        pretrained = identity_networks(settings.features) if training else nn.ModuleList()
        generators: dict[str, nn.Module] = (
            {"face": CodedGenerator(width, poses, attends=True)}
            if settings.detail == "none"
            else {"sketch": CodedGenerator(width, poses), "face": FaceGenerator(width)}
        )
        critics = {name: PatchCritic(width, settings.size, poses) for name in generators}
        super().__init__(settings, generators, critics, pretrained, device)

    def mixtures(self, data: Prepared) -> list[Pairs]:
        """The code holds only a yaw, so faces that look up or down are left out."""
        yaws, pitches = data.angles.T
        faces = Faces(data, self.settings.size, partial(_extras, self.settings, yaws))
        level = np.flatnonzero(np.abs(pitches) <= self.settings.steepest)
        which = f" within steepest={self.settings.steepest:g} degrees of level"
        return [Pairs.of_one_person(faces, level, which)]

    def step(self, drawn: tuple[int, Batch]) -> dict[str, Tensor]:
        _, batch = drawn
        with self.autocast():
            trips = self.trips(self.generators, batch)
        c_x, c_y = batch["code"].unbind(1)
        losses = self.descend("critics", lambda: self.critic_losses(trips, c_x))
        landmarks = batch["landmarks"]
        return losses | self.descend("generators", lambda: self.losses(trips, c_y, landmarks))

    def trips(self, generators: nn.ModuleDict, batch: Batch) -> dict[str, Trip]:
        (x, y), (back, out) = both(batch["face"]), batch["code"].unbind(1)
        trips = {}
        if "sketch" in generators:
            m_x, m_y = both(batch["detail"])
            m_f = generators["sketch"](m_x, out).float()
            trips["sketch"] = Trip(m_x, m_f, generators["sketch"](m_f, back).float(), m_y)
            # Each generator has an objective of its own, so G_t's losses do not reach G_m.
            out, back = m_f.detach(), trips["sketch"].cycled.detach()
        f = generators["face"](x, out).float()
        return trips | {"face": Trip(x, f, generators["face"](f, back).float(), y)}

    def critic_losses(self, trips: dict[str, Trip], c_x: Tensor) -> dict[str, Tensor]:
        losses: dict[str, Tensor] = {}
        for name, trip in trips.items():
            critic, weight = self.critics[name], partial(self._weight, name)
            scores, logits = critic(torch.cat([trip.start, trip.made.detach()]))
            penalty = terms.gradient_penalty(partial(_scores, critic), trip.start, trip.made)
            read = terms.conditional_enhancement(logits[: len(c_x)], c_x)
            losses |= {
                f"{name}_critic": weight("adversarial")
                * terms.wasserstein_critic(*scores.chunk(2)),
                f"{name}_penalty": weight("adversarial") * self.settings.penalty * penalty,
                f"{name}_classifier": weight("pose") * read,
            }
        return losses

    def losses(self, trips: dict[str, Trip], c_y: Tensor, landmarks: Tensor) -> dict[str, Tensor]:
        """Each is named like its weight."""
        plain: dict[str, Tensor] = {}
        for name, trip in trips.items():
            scores, logits = self.critics[name](trip.made)
            is_cycle = self.settings.twins == "cycle"
            twins = (trip.cycled, trip.start) if is_cycle else (trip.made, trip.target)
            plain |= {
                f"{name}_adversarial": terms.wasserstein_generator(scores),
                f"{name}_reconstruction": terms.reconstruction(*twins),
                f"{name}_pose": terms.conditional_enhancement(logits, c_y),
                f"{name}_identity": terms.cycle(trip.cycled, trip.start),
            }
        if lines := trips.get("sketch"):
            plain["sketch_smoothing"] = terms.smoothing(lines.made) + terms.smoothing(lines.cycled)
        face = trips["face"]
        plain["face_pixel"] = terms.multi_scale_pixel(face.made, face.target)
        for network in self.pretrained:
            embeddings = network(face.made, landmarks[:, 1]), network(face.start, landmarks[:, 0])
            plain["face_identity"] = plain["face_identity"] + terms.feature_identity(*embeddings)
        return {name: getattr(self.settings, name) * loss for name, loss in plain.items()}

    def samples(self, generators: nn.ModuleDict, batch: Batch) -> list[Tensor]:
        """The input, the result and the truth, of the sketch and then of the face."""
        trips = self.trips(generators, batch).values()
        return [row for trip in trips for row in (trip.start, trip.made, trip.target)]

    def graphs(self, generators: nn.ModuleDict) -> dict[str, Graph]:
        picture, code = self.example_picture(), torch.eye(len(self.settings.yaws))[:1]
        graphs, lead = {}, {"code": code}
        if "sketch" in generators:
            inputs = {"sketch": picture, "code": code}
            graphs["sketch_generator"] = Graph(generators["sketch"], inputs, ["turned"])
            lead = {"sketch": picture.flip(2)}
        inputs = {"source": picture} | lead
        return graphs | {"face_generator": Graph(generators["face"], inputs, ["face"])}

    def manifest(self) -> dict[str, Any]:
        fields, settings = super().manifest(), self.settings
        fields["options"] |= {
            "yaw": [yaw for yaw in settings.yaws if yaw % 15 == 0],
            "expression": ["keep"],
            "stage": ["face", "sketch"] if "sketch" in self.generators else ["face"],
        }
        extra = {"yaws": settings.yaws, "feature": settings.detail}
        return fields | {"system": "dgpr", "extra": extra}

    def _weight(self, network: str, term: str) -> float:
        return getattr(self.settings, f"{network}_{term}")


def _scores(critic: nn.Module, pictures: Tensor) -> Tensor:
    return critic(pictures)[0]


def _extras(settings: DgprPaper, yaws: Floats, row: int, face: Pixels, head: Head) -> Arrays:
    extras: Arrays = {"code": pose_code(yaws[row], settings.yaws)}
    if settings.detail != "none":
        extras["detail"] = detailed_feature(face, head, cast(Feature, settings.detail))
    return extras
