"""The papers' own systems: a small, upright face drawn from scratch, with no guide."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels
from faceturn.errors import InvalidParameter
from faceturn.geometry.conditioning import (
    DRAWING_CENTRE,
    DRAWING_CM,
    landmark_drawing,
    pose_code,
    sketch,
)
from faceturn.geometry.crop import Crop
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.window import Window
from faceturn.models.pfa import pose_path
from faceturn.models.system import Renderer
from faceturn.runtime.bundle import Bundle

if TYPE_CHECKING:
    from faceturn.runtime.network import Runtime

Feature = Literal["sketch", "landmarks"]
FRAMES_A_BATCH = 4


def face_window(head: Head) -> Window:
    """The square that the landmark drawing shows, so that the two lie over each other."""
    x, y, _ = head.project(DRAWING_CENTRE[None])[0].tolist()
    return Window(x, y, DRAWING_CM * head.scale, head.pose.roll)


def face_crop(head: Head) -> Crop:
    return face_window(head).crop


def aligned_face(pixels: Pixels, head: Head, size: int) -> Pixels:
    """The papers' `x`."""
    return face_window(head).cut(pixels, size)


def aligned_drawing(target: Target, size: int) -> Pixels:
    """PFA-GAN's `l` for an aligned face."""
    upright = replace(target, pose=replace(target.pose, roll=0.0))
    drawing = cv2.resize(landmark_drawing(upright), (size, size), interpolation=cv2.INTER_AREA)
    return np.asarray(drawing, np.uint8)


def detailed_feature(face: Pixels, head: Head, feature: Feature) -> Pixels:
    """DGPR's `m` for an aligned face: its sketch, or in one ablation its landmarks."""
    if feature == "landmarks":
        return aligned_drawing(Target.of(head), len(face))
    return np.dstack([np.round(sketch(face) * 255).astype(np.uint8)] * 3)


def to_signed(pictures: Pixels) -> Floats:
    """N x H x W x RGB bytes -> NCHW from -1 to 1, as the papers' networks take and give them."""
    return pictures.transpose(0, 3, 1, 2) / np.float32(127.5) - 1


def to_pixels(pictures: Floats) -> Pixels:
    return np.round(pictures.clip(-1, 1).transpose(0, 2, 3, 1) * 127.5 + 127.5).astype(np.uint8)


class _Aligned:
    def crop(self, head: Head) -> Crop:
        return face_crop(head)

    def framing(self, source: Head, turned: Head) -> Crop:
        return face_crop(turned)


class PaperPfa(_Aligned):
    """face = G(E_A(source), E_P(landmark drawing))."""

    def __init__(self, bundle: Bundle, runtime: "Runtime") -> None:
        self.identity_encoder = runtime.load(bundle, "identity_encoder")
        self.pose_encoder = runtime.load(bundle, "pose_encoder")
        self.generator = runtime.load(bundle, "generator")

    def fit(self, pixels: Pixels, head: Head, size: int) -> Renderer:
        source = to_signed(aligned_face(pixels, head, size)[None])
        return PaperPfaRenderer(self, self.identity_encoder.run(source=source)["a"], size)


@dataclass(frozen=True, eq=False)
class PaperPfaRenderer(Renderer):
    system: PaperPfa
    identity: Floats
    size: int

    def render(self, targets: Sequence[Target]) -> Iterator[Pixels]:
        size = self.size
        poses = pose_path(
            self.system.pose_encoder,
            targets,
            lambda ends: to_signed(np.stack([aligned_drawing(end, size) for end in ends])),
        )
        for start in range(0, len(targets), FRAMES_A_BATCH):
            some = poses[start : start + FRAMES_A_BATCH]
            identity = np.repeat(self.identity, len(some), axis=0)
            faces = self.system.generator.run(identity=identity, pose=some)["face"]
            for face, target in zip(to_pixels(faces), targets[start:], strict=False):
                # Alignment takes the roll out of all that the networks see, so it is put back here.
                yield Window(size / 2, size / 2, size, -target.pose.roll).cut(face, size)


class PaperDgpr(_Aligned):
    """m_f = G_m(m_x, c), face = G_t(x, m_f)."""

    EXTRA = ("yaws", "feature")

    def __init__(self, bundle: Bundle, runtime: "Runtime") -> None:
        self.yaws, self._feature = (bundle.manifest.extra[name] for name in self.EXTRA)
        self.face_generator = runtime.load(bundle, "face_generator")
        # One ablation has no G_m, and its G_t takes the pose code.
        has_sketch = "sketch_generator" in bundle.manifest.graphs
        self.sketch_generator = runtime.load(bundle, "sketch_generator") if has_sketch else None

    def fit(self, pixels: Pixels, head: Head, size: int) -> Renderer:
        face = aligned_face(pixels, head, size)
        feature = detailed_feature(face, head, self._feature)
        return PaperDgprRenderer(self, to_signed(face[None]), to_signed(feature[None]))


@dataclass(frozen=True, eq=False)
class PaperDgprRenderer(Renderer):
    system: PaperDgpr
    face: Floats
    feature: Floats

    def render(self, targets: Sequence[Target]) -> Iterator[Pixels]:
        for target in targets:
            drawn = self.system.face_generator.run(
                source=self.face, code=self._code(target), sketch=partial(self._turned, target)
            )
            yield to_pixels(drawn["face"])[0]

    def sketch(self, target: Target) -> Pixels:
        return to_pixels(self._turned(target))[0]

    def _code(self, target: Target) -> Floats:
        return pose_code(target.pose.yaw, self.system.yaws)[None]

    def _turned(self, target: Target) -> Floats:
        if self.system.sketch_generator is None:
            raise InvalidParameter("This model was trained without a sketch.", "stage")
        drawn = self.system.sketch_generator.run(sketch=self.feature, code=self._code(target))
        return drawn["turned"]
