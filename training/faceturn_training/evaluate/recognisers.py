"""The networks that judge likeness."""

from pathlib import Path
from typing import Protocol

import numpy as np
import torch

from faceturn.arrays import Floats
from faceturn.augment.options import ARCFACE_SIZE
from faceturn.runtime.session import open_session
from faceturn_training.errors import TrainingError
from faceturn_training.evaluate.measures import FittedPicture
from faceturn_training.losses.identity import Recogniser, chips


class Embedder(Protocol):
    name: str
    in_loss: bool

    def __call__(self, face: FittedPicture) -> Floats:
        """A vector of length 1."""


class Dlib:
    name = "dlib's face ResNet"
    in_loss = True

    def __init__(self) -> None:
        self._network = Recogniser()

    def __call__(self, face: FittedPicture) -> Floats:
        picture = torch.tensor(face.pixels).permute(2, 0, 1)[None] / 255
        embedding, _ = self._network(chips(picture, torch.tensor(face.head.landmarks)[None]))
        return _unit(embedding.numpy())


class ArcFace:
    """Any ONNX file that maps one square aligned face to one vector.

    `takes` is `rgb` or `bgr` for values from -1 to 1, and `rgb255` or `bgr255` for 0 to 255.
    """

    in_loss = False

    def __init__(self, path: Path, takes: str) -> None:
        self.name, self._takes = path.name, takes
        model = path.read_bytes()
        try:
            self._session = open_session(model, "cpu", 1)
            (self._input,) = self._session.get_inputs()
            _, _, side, last = self._input.shape
            self._channels_last = last == 3
            self._size = side if isinstance(side, int) else ARCFACE_SIZE
            self._embed(np.ones((self._size, self._size, 3), np.float32))
        except Exception as error:
            raise TrainingError(
                f"{path} is not an ONNX recogniser with one float32 input, N x 3 x 112 x 112 or "
                f"alike: {error}"
            ) from error

    def __call__(self, face: FittedPicture) -> Floats:
        values = face.aligned(self._size).astype(np.float32)
        values = values[..., ::-1] if self._takes.startswith("bgr") else values
        return _unit(self._embed(values if self._takes.endswith("255") else values / 127.5 - 1))

    def _embed(self, values: Floats) -> Floats:
        picture = values if self._channels_last else values.transpose(2, 0, 1)
        return self._session.run(None, {self._input.name: np.ascontiguousarray(picture[None])})[0]


def open_recogniser(file: Path | None, takes: str) -> Embedder:
    return ArcFace(file, takes) if file else Dlib()


def _unit(embedding: Floats) -> Floats:
    return embedding.ravel() / np.linalg.norm(embedding)
