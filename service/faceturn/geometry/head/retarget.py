"""Chooses the pose and expression that a source's head is to take."""

from dataclasses import astuple, dataclass, field, replace
from typing import Literal

import numpy as np

from faceturn.arrays import Floats
from faceturn.choices import Transfer
from faceturn.geometry.head.expression import (
    MOUTH_MODES,
    SMILE_MODE,
    lip_gap,
    open_eye,
    openness,
    part_lips,
    region,
    uncrossed,
)
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import EYES, LID_FOLDS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.ramp import ramp

RESTING_GAZE = np.array([0.0, -0.2])
MOUTH_NOISE, MODE_NOISE = (0.2, 0.38), 0.7  # the jaw's and the smile's, and the other modes'
GAZE_UNDERREAD = np.array([1.5, 1.0])  # the mesh's corners of the eyes go along with the irises
GAZE_TRUST = (15.0, 35.0), (1.0, 0.35)  # by a driver's yaw: the mesh misreads a turned eye
WIDEST_GLANCE_CM = 0.8
SHUT_EYES = (0.26, 0.16)  # height over width: open, and so narrow that it cannot be the shape
WINK = (0.14, 0.07)  # how much the eyes differ in it: a wink, and chance
WIDEST_OPENED = 0.32
UNDERREAD = 1.05  # the fit's prior makes every expression a little smaller than it is
SMILE_UNDERREAD = 1.18  # and between two photos, some of a smile is taken for shape


@dataclass(frozen=True)
class Target:
    pose: Pose
    face: Floats  # 468 x 3 in the head frame: the source's shape, with the wanted expression
    gaze: Floats  # as Head.gaze
    shift: Floats = field(default_factory=lambda: np.zeros(2))  # cm along the picture's x and y
    may_turn_body: bool = False

    @classmethod
    def of(cls, head: Head) -> "Target":
        return cls(head.pose, head.face, head.gaze)

    def toward(self, other: "Target", share: float) -> "Target":
        return Target(
            _between(self.pose, other.pose, share),
            self.face * (1 - share) + other.face * share,
            self.gaze * (1 - share) + other.gaze * share,
            self.shift * (1 - share) + other.shift * share,
        )

    def applied(self, head: Head) -> Head:
        """A head as this target shows it."""
        origin = head.origin + self.shift * head.scale
        return replace(head, pose=self.pose, face=self.face, origin=origin)


def retarget(
    source: Head,
    driver: Head | None,
    *,
    transfer: Transfer = "both",
    strength: float = 1.0,
    yaw: float | None = None,
    pitch: float | None = None,
    roll: float | None = None,
    relative: bool = False,
) -> Target:
    """Move what `transfer` names toward the driver; then the angles given act, as in `steered`."""
    pose = source.pose
    if driver and transfer in ("both", "pose"):
        # A true profile reads a few degrees either side of 90.
        reach = max(90, abs(pose.yaw))
        wanted_pose = replace(driver.pose, yaw=min(max(driver.pose.yaw, -reach), reach))
        pose = _between(pose, wanted_pose, strength)
    pose = steered(pose, yaw, pitch, roll, relative=relative)
    face = shape_at(source, pose)
    if not driver or transfer == "pose":
        return Target(pose, face, source.gaze)
    acted = _with_expression(face, source, driver.expression, lip_gap(driver.face))
    # Eye size is shape, so of the driver's lids only their shutting and opening are copied.
    for eye, folds, own, wanted in zip(EYES, LID_FOLDS, _lids(source), _lids(driver), strict=True):
        if wanted > own:
            open_eye(acted, eye, min(wanted, WIDEST_OPENED), float(ramp(own, *SHUT_EYES)))
        elif wanted < own:
            kept = ramp(wanted, 0.07, 0.2) / max(float(ramp(own, 0.07, 0.2)), 1e-6)
            acted[eye[0]] += (acted[eye[1]] - acted[eye[0]]) * (1 - kept)
            # The skin above unfolds; left behind, it would stretch the lashes into streaks.
            lag = (acted - face)[eye[0, 1:-1]] * [[[0.75]], [[0.2]]] - (acted - face)[folds]
            acted[folds] += lag * (1 - kept)
    gaze = source.gaze + np.interp(abs(driver.pose.yaw), *GAZE_TRUST) * (driver.gaze - source.gaze)
    return transferred(source, Target(pose, face, source.gaze), acted, gaze, transfer, strength)


def steered(
    pose: Pose, yaw: float | None, pitch: float | None, roll: float | None, *, relative: bool
) -> Pose:
    """Each angle that is given replaces its axis, or with `relative` is added to it."""
    angles = zip((yaw, pitch, roll), astuple(pose), strict=True)
    return Pose(*(own if given is None else given + own * relative for given, own in angles))


def transferred(
    source: Head, own: Target, face: Floats, gaze: Floats, transfer: Transfer, strength: float
) -> Target:
    """From the source's `own` expression toward a face and a read gaze, where `transfer` says."""
    share = strength * region(transfer) if transfer in ("eyes", "mouth") else strength
    face = uncrossed(own.face + share * (face - own.face), source.face)
    return Target(own.pose, face, glance(source, gaze, strength * (transfer != "mouth")))


def frontal(
    source: Head, *, yaw: float = 0.0, expression: Literal["keep", "neutral"] = "keep"
) -> Target:
    """The upright head at one yaw."""
    pose = Pose(float(yaw))
    face = shape_at(source, pose)
    if expression == "neutral":
        rested = _with_expression(face, source, 0 * source.expression, 0.0)
        return Target(pose, uncrossed(rested, source.face), glance(source, RESTING_GAZE, 1))
    # Someone who looks at the camera from the side should still look at it from the front.
    turned = float(ramp(source.pose.turn_to(pose), 0, 20))
    return Target(pose, face, glance(source, RESTING_GAZE, turned))


def morph(source: Head, target: Target, k: int) -> list[Target]:
    """`k` even steps from the source as it is to the target."""
    return [Target.of(source).toward(target, step / (k - 1)) for step in range(k)]


def _lids(head: Head) -> Floats:
    """Each eye's openness. Light and a turn make one read narrower; only a wink is one-sided."""
    read = np.array([openness(head.face, eye) for eye in EYES])
    return read + (read.max() - read) * ramp(np.ptp(read), *WINK)


def _between(start: Pose, end: Pose, share: float) -> Pose:
    pairs = zip(astuple(start), astuple(end), strict=True)
    return Pose(*(a * (1 - share) + b * share for a, b in pairs))


def glance(source: Head, gaze: Floats, share: float) -> Floats:
    """The source's gaze, moved by a share of the way to one that a mesh has read."""
    moved = source.gaze + share * GAZE_UNDERREAD * (gaze - source.gaze)
    return np.clip(moved, -WIDEST_GLANCE_CM, WIDEST_GLANCE_CM)


def shape_at(source: Head, pose: Pose) -> Floats:
    """The source's face as another view shows it.

    The mesh of a turned head guesses at the far side. That does not show from where the photo
    was taken, so the near side's shape replaces it only as the head leaves that pose.
    """
    model, yaw = head_model(), source.pose.yaw
    face = source.face - model.view_offset(yaw)
    doubt = ramp(abs(yaw), 8, 30) * ramp(source.pose.turn_to(pose), 0, 25)
    far = ramp(face[:, :1] * np.sign(yaw), -3, 3)
    face += doubt * far * (model.mirrored(face) - face)
    return uncrossed(face + model.view_offset(pose.yaw), source.face)


def expression_change(weights: Floats) -> Floats:
    """468 x 3, for the difference between two people's expression weights."""
    # Faces at rest differ a little in every mode. That is shape, and must not be carried over.
    noise = np.append(MOUTH_NOISE, [MODE_NOISE] * (len(weights) - MOUTH_MODES))
    weights = weights * UNDERREAD * weights**4 / (weights**4 + noise**4)
    weights[SMILE_MODE] *= SMILE_UNDERREAD
    return np.tensordot(weights, head_model().expression, 1)


def _with_expression(face: Floats, source: Head, weights: Floats, gap: float) -> Floats:
    """Swap the source's expression for another, with the lips exactly `gap` apart."""
    acted = face + expression_change(weights - source.expression)
    part_lips(acted, face, source.face, gap)
    return acted
