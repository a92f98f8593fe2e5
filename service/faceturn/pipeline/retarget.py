"""Retarget: the pose and expression that a source is to take, if its model can draw them."""

import math
from dataclasses import astuple, replace

from faceturn.geometry.head import retarget as geometry
from faceturn.geometry.head.controls import adjust
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.motion import Follower, within
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.head.signals import Signals
from faceturn.geometry.ramp import ramp
from faceturn.options import MAX_ANGLES, FrontalizeOptions, LiveOptions, TargetOptions
from faceturn.pipeline.fit import Source

RETURN_SECONDS = 0.3  # from a held target to a driver who is found again, at smooth = 1


def retarget(source: Source, driver: Head | None, options: TargetOptions) -> Target:
    angles, how = options.angles, options.model_dump(include={"transfer", "strength", "relative"})
    target = geometry.retarget(source.head, driver, **how, **angles)
    blame = {axis: "driver" if angle is None else axis for axis, angle in angles.items()}
    source.model.check_turn(source.head.pose, target.pose, blame)
    return adjust(source.head, target, **options.controls)


class MovingTarget:
    """The target for each frame of one driver. A turn eases to the model's limit.

    `rest` is the target before the driver is seen: the source, with the angles and the controls.
    """

    def __init__(self, source: Source, options: LiveOptions) -> None:
        self._source, self._options = source, options
        self.rest = self._held = self._last = retarget(source, None, options)
        *limits, self._widest_turn = astuple(source.model.info.pose_range)
        self._limits = Pose(*limits)
        self._follower: Follower | None = None
        self._first_at: float | None = None
        self._held_at = -math.inf

    def foresee(self, coming: Signals) -> bool:
        """As `Follower.foresee`, before any frame is retargeted."""
        return self._following(coming).foresee(coming)

    def __call__(self, signals: Signals | None, time: float) -> Target | None:
        """None, for the last target, in a frame without the driver."""
        if signals is None:
            self._held, self._held_at = self._last, time
            return None
        head, options, follower = self._source.head, self._options, self._following(signals)
        self._first_at = time if self._first_at is None else self._first_at
        pose = geometry.steered(follower.pose(signals), **options.angles, relative=options.relative)
        pose = within(pose, self.rest.pose, head.pose, self._limits, self._widest_turn)
        target = follower.target(signals, pose, time - self._first_at)
        self._last = adjust(head, target, **options.controls)
        if (since := time - self._held_at) < (returning := RETURN_SECONDS * options.smooth):
            self._last = self._held.toward(self._last, float(ramp(since, 0, returning)))
        return self._last

    def _following(self, first: Signals) -> Follower:
        options = self._options
        how = options.motion, options.transfer, options.strength
        self._follower = self._follower or Follower(self._source.head, first, *how)
        return self._follower


def retarget_frontal(source: Source, options: FrontalizeOptions) -> Target:
    target = geometry.frontal(source.head, yaw=options.yaw, expression=options.expression)
    blame = dict.fromkeys(MAX_ANGLES, "source") | ({"yaw": "yaw"} if options.yaw else {})
    source.model.check_turn(source.head.pose, target.pose, blame)
    return replace(target, may_turn_body=source.whole is None)
