"""Retargets a source to each frame of a moving driver."""

import math
from dataclasses import astuple, replace

import numpy as np

from faceturn.arrays import Floats
from faceturn.choices import Motion, Transfer
from faceturn.geometry.head.controls import BROAD_SMILE
from faceturn.geometry.head.expression import (
    SMILE_MODE,
    move_lids,
    open_eye,
    openness,
    part_lips,
    region,
)
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import EYES
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.head.retarget import (
    SHUT_EYES,
    UNDERREAD,
    WIDEST_OPENED,
    Target,
    expression_change,
    shape_at,
    transferred,
)
from faceturn.geometry.head.signals import Signals
from faceturn.geometry.ramp import ramp

SHIFT_SHARE, WIDEST_SHIFT_CM = 0.5, 1.0  # of the driver's travel, and where that levels off
WIDEST_MOUTH_CM = 3.0
GRIN_CM = 1.3  # lips that are this much further apart than the driver's move half as far
EASING_STARTS = 0.8  # of a limit
LIPS_SETTLE_SECONDS, CLOSED_CM = 0.08, 0.05
# An eye's openness: the least that counts as open, and what it may rise to before it is wide.
NARROWEST_REST, ORDINARY_REST = 0.2, 0.25
# From a driver's eye to the source's, as shares of their heights at rest. The mesh leaves a blink
# up to 0.4 open.
LID_READ, LID_DRAWN = (0.45, 0.85, 1.0, 1.5), (0.0, 0.85, 1.0, 1.25)
WINK = (0.35, 0.6)  # the difference between those shares: an uneven blink, and a wink


class Follower:
    """Follows one driver from its `first` frame with a face, and learns its face at rest.

    A driver may begin with its eyes shut or its mouth open. Measured from there, its blinks and
    its speech would be lost.
    """

    def __init__(
        self, source: Head, first: Signals, motion: Motion, transfer: Transfer, strength: float
    ) -> None:
        self._source, self._first = source, first
        self._is_relative, self._transfer, self._strength = motion == "relative", transfer, strength
        self._own = Signals.of(source, source)
        self._lids = first.lids if self._is_relative else np.maximum(first.lids, NARROWEST_REST)
        self._gap = self._least_gap = float(first.gap[0])
        self._closing = 0.0

    def foresee(self, coming: Signals) -> bool:
        """Shown the first frames ahead of time: lips that will meet and part again are speaking.

        True once more frames would change nothing.
        """
        first, gap = float(self._first.gap[0]), float(coming.gap[0])
        self._least_gap = min(self._least_gap, gap)
        lacking = max(first - float(self._own.gap[0]), 0) * self._is_relative
        self._closing = min(max(self._closing, min(gap, first) - self._least_gap), lacking)
        return self._closing > lacking - CLOSED_CM

    def pose(self, now: Signals) -> Pose:
        """Before any angle or limit acts."""
        start = self._first if self._is_relative else self._own
        turn = (now.rigid - start.rigid)[:3] * self._strength * self._takes_pose
        return Pose(*(self._own.rigid[:3] + turn).tolist())

    def target(self, now: Signals, pose: Pose, seconds: float) -> Target:
        """`seconds` have passed since the first frame."""
        source = self._source
        target = Target(pose, shape_at(source, pose), source.gaze)
        if self._transfer != "pose":
            face = target.face + self._change(now) * (1 - region("eyes"))
            part_lips(face, target.face, source.face, self._lip_gap(now, seconds))
            self._move_lids(face, now)
            gaze = now.gaze + (source.gaze - self._first.gaze) * self._is_relative
            target = transferred(source, target, face, gaze, self._transfer, self._strength)
        travel = now.rigid[3:] * SHIFT_SHARE * self._strength * self._takes_pose
        return replace(target, shift=WIDEST_SHIFT_CM * np.tanh(travel / WIDEST_SHIFT_CM))

    @property
    def _takes_pose(self) -> bool:
        return self._transfer in ("both", "pose")

    def _change(self, now: Signals) -> Floats:
        own = self._source.expression
        if not self._is_relative:
            return expression_change(now.expression - own)
        change = (now.expression - self._first.expression) * UNDERREAD
        # A smile on top of a grin would be no face's.
        room = max(BROAD_SMILE - own[SMILE_MODE], 0) + 0.3
        change[SMILE_MODE] = eased(change[SMILE_MODE], room)
        return np.tensordot(change, head_model().expression, 1)

    def _lip_gap(self, now: Signals, seconds: float) -> float:
        gap, own = float(now.gap[0]), float(self._own.gap[0])
        if not self._is_relative:
            return gap
        settled = float(ramp(seconds, 0, LIPS_SETTLE_SECONDS))
        speaking = float(self._first.gap[0]) - self._closing * settled
        self._gap = min(self._gap, speaking, gap + own)
        gain = 1 / (1 + max(own - self._gap, 0) / GRIN_CM)
        return eased(own + gain * (gap - self._gap), WIDEST_MOUTH_CM, own)

    def _move_lids(self, face: Floats, now: Signals) -> None:
        """Eye size is shape, so the source's eyes change by the same share as the driver's."""
        self._lids = np.maximum(self._lids, np.minimum(now.lids, ORDINARY_REST))
        shares = 1 + (now.lids - self._lids) / np.maximum(self._lids, NARROWEST_REST)
        both = 0.75 * shares.min() + 0.25 * shares.max()
        shares = both + (shares - both) * ramp(np.ptp(shares), *WINK)
        opened = self._lids - self._first.lids if self._is_relative else self._lids
        for side, eye in enumerate(EYES):
            own = openness(face, eye)
            wanted = min(own * self._is_relative + opened[side], WIDEST_OPENED)
            open_eye(face, eye, wanted, float(ramp(own, *SHUT_EYES) * ramp(wanted - own, 0, 0.05)))
            move_lids(face, side, float(np.interp(shares[side], LID_READ, LID_DRAWN)))


def eased(value: float, limit: float, free: float = 0.0) -> float:
    """Unchanged up to most of the limit, or up to `free`, and then ever closer to the limit."""
    knee = max(EASING_STARTS * limit, abs(free))
    if abs(value) <= knee:
        return value
    room = max(limit - knee, 1e-9)
    return math.copysign(knee + room * math.tanh((abs(value) - knee) / room), value)


def within(pose: Pose, rest: Pose, source: Pose, limits: Pose, widest_turn: float) -> Pose:
    """Eased to the `limits` of its angles and of its turn. The `rest` pose stays as it is."""
    pose = Pose(*map(eased, astuple(pose), astuple(limits), astuple(rest)))
    turn = eased(source.turn_to(pose), widest_turn, source.turn_to(rest))
    for _ in range(4):
        if (share := turn / max(source.turn_to(pose), 1e-9)) < 1:
            yaw = source.yaw + share * (pose.yaw - source.yaw)
            pose = replace(pose, yaw=yaw, pitch=source.pitch + share * (pose.pitch - source.pitch))
    return pose
