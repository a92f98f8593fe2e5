"""Chooses the pose and expression that a source's head is to take."""

from dataclasses import astuple, dataclass, replace
from typing import Literal

import numpy as np

from faceturn.arrays import Floats, Indices
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import EYES, INNER_LIPS, LID_FOLDS, OPENINGS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.ramp import ramp

RESTING_GAZE = np.array([0.0, -0.2])
MOUTH_MODES, MOUTH_NOISE, MODE_NOISE = 2, 0.12, 0.7  # the first modes are the jaw and the smile
GAZE_UNDERREAD = np.array([1.5, 1.0])  # the mesh's corners of the eyes go along with the irises
WIDEST_GLANCE_CM = 0.8
SHUT_EYES = (0.26, 0.16)  # height over width: open, and so narrow that it cannot be the shape
WIDEST_OPENED = 0.32
UNDERREAD = 1.05  # the fit's prior makes every expression a little smaller than it is


@dataclass(frozen=True)
class Target:
    pose: Pose
    face: Floats  # 468 x 3 in the head frame: the source's shape, with the wanted expression
    gaze: Floats  # as Head.gaze

    @classmethod
    def of(cls, head: Head) -> "Target":
        return cls(head.pose, head.face, head.gaze)

    def toward(self, other: "Target", share: float) -> "Target":
        return Target(
            _between(self.pose, other.pose, share),
            self.face * (1 - share) + other.face * share,
            self.gaze * (1 - share) + other.gaze * share,
        )


def retarget(
    source: Head,
    driver: Head | None,
    *,
    transfer: Literal["both", "pose", "expression"] = "both",
    strength: float = 1.0,
    yaw: float | None = None,
    pitch: float | None = None,
    roll: float | None = None,
) -> Target:
    """Move what `transfer` names toward the driver; then each angle given replaces its axis."""
    pose = source.pose
    if driver and transfer != "expression":
        # A true profile reads a few degrees either side of 90.
        reach = max(90, abs(pose.yaw))
        wanted_pose = replace(driver.pose, yaw=min(max(driver.pose.yaw, -reach), reach))
        pose = _between(pose, wanted_pose, strength)
    angles = zip((yaw, pitch, roll), astuple(pose), strict=True)
    pose = Pose(*(own if given is None else float(given) for given, own in angles))
    face = _shape_at(source, pose)
    if not driver or transfer == "pose":
        return Target(pose, face, source.gaze)
    acted = _with_expression(face, source, driver.expression, _lip_gap(driver.face))
    # Eye size is shape, so of the driver's lids only their shutting and opening are copied.
    for eye, folds in zip(EYES, LID_FOLDS, strict=True):
        own, wanted = (_openness(head.face, eye) for head in (source, driver))
        if wanted > own:
            _open(acted, eye, min(wanted, WIDEST_OPENED), float(ramp(own, *SHUT_EYES)))
        elif wanted < own:
            kept = ramp(wanted, 0.07, 0.2) / max(float(ramp(own, 0.07, 0.2)), 1e-6)
            acted[eye[0]] += (acted[eye[1]] - acted[eye[0]]) * (1 - kept)
            # The skin above unfolds; left behind, it would stretch the lashes into streaks.
            lag = (acted - face)[eye[0, 1:-1]] * [[[0.75]], [[0.2]]] - (acted - face)[folds]
            acted[folds] += lag * (1 - kept)
    face = _uncrossed(face + strength * (acted - face), source.face)
    return Target(pose, face, _glance(source, driver.gaze, strength))


def frontal(
    source: Head, *, yaw: float = 0.0, expression: Literal["keep", "neutral"] = "keep"
) -> Target:
    """The upright head at one yaw."""
    pose = Pose(float(yaw))
    face = _shape_at(source, pose)
    if expression == "neutral":
        rested = _with_expression(face, source, 0 * source.expression, 0.0)
        return Target(pose, _uncrossed(rested, source.face), _glance(source, RESTING_GAZE, 1))
    # Someone who looks at the camera from the side should still look at it from the front.
    turned = float(ramp(source.pose.turn_to(pose), 0, 20))
    return Target(pose, face, _glance(source, RESTING_GAZE, turned))


def morph(source: Head, target: Target, k: int) -> list[Target]:
    """`k` even steps from the source as it is to the target."""
    return [Target.of(source).toward(target, step / (k - 1)) for step in range(k)]


def lips_parted(gap: float) -> Floats:
    """468 x 3: the change that parts the lips by `gap` more, and leaves the mouth as wide."""
    modes = head_model().expression[:MOUTH_MODES]
    effects = [(_lip_gap(mode), np.diff(mode[INNER_LIPS[0, [0, -1]], 0])[0]) for mode in modes]
    return np.tensordot(np.linalg.solve(np.transpose(effects), [gap, 0]), modes, 1)


def _between(start: Pose, end: Pose, share: float) -> Pose:
    pairs = zip(astuple(start), astuple(end), strict=True)
    return Pose(*(a * (1 - share) + b * share for a, b in pairs))


def _glance(source: Head, gaze: Floats, share: float) -> Floats:
    moved = source.gaze + share * GAZE_UNDERREAD * (gaze - source.gaze)
    return np.clip(moved, -WIDEST_GLANCE_CM, WIDEST_GLANCE_CM)


def _shape_at(source: Head, pose: Pose) -> Floats:
    """The source's face as another view shows it.

    The mesh of a turned head guesses at the far side. That does not show from where the photo
    was taken, so the near side's shape replaces it only as the head leaves that pose.
    """
    model, yaw = head_model(), source.pose.yaw
    face = source.face - model.view_offset(yaw)
    doubt = ramp(abs(yaw), 8, 30) * ramp(source.pose.turn_to(pose), 0, 25)
    far = ramp(face[:, :1] * np.sign(yaw), -3, 3)
    face += doubt * far * (model.mirrored(face) - face)
    return _uncrossed(face + model.view_offset(pose.yaw), source.face)


def _with_expression(face: Floats, source: Head, weights: Floats, lip_gap: float) -> Floats:
    """Swap the source's expression for another, with the lips exactly `lip_gap` apart."""
    change = weights - source.expression
    # Faces at rest differ a little in every mode. That is shape, and must not be carried over.
    noise = np.where(np.arange(len(change)) < MOUTH_MODES, MOUTH_NOISE, MODE_NOISE)
    change = change * UNDERREAD * change**2 / (change**2 + noise**2)
    acted = face + np.tensordot(change, head_model().expression, 1)
    acted += lips_parted(lip_gap + _lip_gap(face) - _lip_gap(source.face) - _lip_gap(acted))
    shut = ramp(lip_gap, 0.2, 0.05) * ramp(_lip_gap(source.face) - lip_gap, 0, 0.1)
    acted[INNER_LIPS] += shut * (acted[INNER_LIPS].mean(0) - acted[INNER_LIPS])
    return acted


def _lip_gap(face: Floats) -> float:
    upper, lower = face[INNER_LIPS[:, 4:7], 1]
    return float((lower - upper).mean())


def _openness(face: Floats, eye: Indices) -> float:
    """An eye's height over its width."""
    upper, lower = face[eye]
    return float((lower - upper)[3:6, 1].mean() / np.linalg.norm(upper[-1] - upper[0]))


def _open(face: Floats, eye: Indices, openness: float, share: float) -> None:
    """In place: part an eye's lids toward an almond of that `openness`, the upper one most."""
    upper, lower = face[eye]
    across = np.linspace(0, 1, len(upper))
    almond = (
        openness
        * np.linalg.norm(upper[-1] - upper[0])
        * 1.05
        * np.abs(np.sin(np.pi * across)) ** 0.8
    )
    lacking = share * np.maximum(almond - (lower - upper)[:, 1], 0)
    face[eye[0], 1] -= 0.85 * lacking
    face[eye[1], 1] += 0.15 * lacking


def _uncrossed(face: Floats, source: Floats) -> Floats:
    """Lips and eyelids meet; they do not pass each other further than the source's own do."""
    face = face.copy()
    for upper, lower in OPENINGS:
        allowed = np.maximum(source[upper, 1] - source[lower, 1], 0)
        overlap = np.maximum(face[upper, 1] - face[lower, 1] - allowed, 0)
        face[upper, 1] -= overlap / 2
        face[lower, 1] += overlap / 2
    return face
