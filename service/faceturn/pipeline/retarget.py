"""Retarget: the pose and expression that a source is to take, if its model can draw them."""

from faceturn.geometry.head import retarget as geometry
from faceturn.geometry.head.controls import adjust
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.options import MAX_ANGLES, FrontalizeOptions, TargetOptions
from faceturn.pipeline.fit import Source


def retarget(source: Source, driver: Head | None, options: TargetOptions) -> Target:
    angles, how = options.angles, options.model_dump(include={"transfer", "strength", "relative"})
    target = geometry.retarget(source.head, driver, **how, **angles)
    blame = {axis: "driver" if angle is None else axis for axis, angle in angles.items()}
    source.model.check_turn(source.head.pose, target.pose, blame)
    return adjust(source.head, target, **options.controls)


def retarget_frontal(source: Source, options: FrontalizeOptions) -> Target:
    target = geometry.frontal(source.head, yaw=options.yaw, expression=options.expression)
    blame = dict.fromkeys(MAX_ANGLES, "source") | ({"yaw": "yaw"} if options.yaw else {})
    source.model.check_turn(source.head.pose, target.pose, blame)
    return target
