"""The pretrained networks that the papers' losses look through, named by a preset's `features`.

Each takes faces from -1 to 1, and their 68 landmarks in pixels.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError

import torch
from torch import Tensor, nn

from faceturn_training.errors import TrainingError
from faceturn_training.losses.features import ContentFeatures
from faceturn_training.losses.identity import Recogniser, chips
from faceturn_training.models.paper.facenet import facenet
from faceturn_training.models.paper.vgg import vgg19, vggface


@dataclass(frozen=True)
class Published:
    build: Callable[[Mapping[str, Tensor]], nn.Module]
    url: str
    alternative: str


PUBLISHED = {
    "vgg19": Published(vgg19, "https://download.pytorch.org/models/vgg19-dcbb9e9d.pth", "resnet18"),
    "vggface": Published(
        vggface, "https://www.robots.ox.ac.uk/~albanie/models/pytorch-mcn/vgg_face_dag.pth", "dlib"
    ),
    "facenet": Published(
        facenet,
        "https://github.com/timesler/facenet-pytorch/releases/download/v2.2.9/"
        "20180402-114759-vggface2.pt",
        "dlib",
    ),
}


class _WholeFace(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, faces: Tensor, landmarks: Tensor) -> Tensor | list[Tensor]:
        return self.network(faces / 2 + 0.5)


class _Pixels(nn.Module):
    def forward(self, faces: Tensor, landmarks: Tensor) -> list[Tensor]:
        return [faces]


class _DlibFeatures(nn.Module):
    def __init__(self, embeds: bool) -> None:
        super().__init__()
        self.network, self._embeds = Recogniser(), embeds

    def forward(self, faces: Tensor, landmarks: Tensor) -> Tensor | list[Tensor]:
        embeddings, maps = self.network(chips(faces / 2 + 0.5, landmarks))
        return embeddings if self._embeds else maps


def content_networks(features: str) -> nn.ModuleList:
    """Networks that give lists of maps, for PFA-GAN's Phi."""
    own: dict[str, Callable[[], nn.Module]] = {
        "resnet18": lambda: _WholeFace(ContentFeatures()),
        "dlib": lambda: _DlibFeatures(embeds=False),
        "pixels": _Pixels,
    }
    return _load(features, own, ["vgg19", "vggface"])


def identity_networks(features: str) -> nn.ModuleList:
    """Networks that give embeddings, for DGPR's eq. 13. One ablation has none."""
    if features == "none":
        return nn.ModuleList()
    return _load(features, {"dlib": lambda: _DlibFeatures(embeds=True)}, ["facenet"])


def _load(
    features: str, own: Mapping[str, Callable[[], nn.Module]], papers: list[str]
) -> nn.ModuleList:
    networks = nn.ModuleList()
    for item in papers if features == "paper" else features.split(","):
        name, _, file = item.partition(":")
        if name in papers:
            networks.append(_WholeFace(_published(name, file)))
        elif item in own:
            networks.append(own[item]())
        else:
            raise TrainingError(
                f"There is no feature network {item!r}. Set features to paper, or to a list of "
                f"{', '.join([*own, *(f'{name}[:FILE]' for name in papers)])}."
            )
    return networks.requires_grad_(False).eval()


def _published(name: str, file: str) -> nn.Module:
    source = PUBLISHED[name]
    try:
        if file:
            return source.build(torch.load(Path(file).expanduser(), "cpu", weights_only=True))
        return source.build(
            torch.hub.load_state_dict_from_url(source.url, map_location="cpu", weights_only=True)
        )
    except (OSError, EOFError, UnpicklingError, RuntimeError, LookupError) as error:
        raise TrainingError(
            f"{name} cannot be loaded from {file or source.url} ({error!r:.200}). Fetch "
            f"{source.url} and name it in features as {name}:FILE, or use {source.alternative} "
            "in its place."
        ) from error
