from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faceturn.geometry.head.controls import adjust
from faceturn.geometry.head.expression import lip_gap, move_lids, openness
from faceturn.geometry.head.parts import BROWS, EYES, INNER_LIPS, OPENINGS, OUTER_LIPS
from faceturn.geometry.head.retarget import Target, retarget

PARTS = {"lips": OUTER_LIPS.ravel(), "left": EYES[0].ravel(), "right": EYES[1].ravel()}
PARTS["brows"] = np.ravel(BROWS)
NUMBERS = ("smile", "mouth", "eyes", "wink", "brows", "gaze_x", "gaze_y")
people = st.sampled_from([0, 1])
amounts = st.floats(-1, 1)


def edited(head, **controls):
    return adjust(head, Target.of(head), **controls)


def moved_parts(before, after):
    return {name for name, part in PARTS.items() if np.abs(after - before)[part].max() > 0.01}


def test_at_zero_nothing_changes(views):
    for view in views:
        target = edited(view.head, **dict.fromkeys(NUMBERS, 0.0))
        assert (target.face == view.head.face).all()
        assert (target.gaze == view.head.gaze).all()


@pytest.mark.parametrize(
    ("controls", "parts"),
    [
        ({"smile": 1}, {"lips"}),
        ({"smile": -1}, {"lips"}),
        ({"mouth": 1}, {"lips"}),
        ({"eyes": -1}, {"left", "right"}),
        ({"eyes": 1}, {"left", "right"}),
        ({"wink": -1}, {"left"}),
        ({"wink": 1}, {"right"}),
        ({"brows": 1}, {"brows"}),
        ({"brows": -1}, {"brows"}),
        ({"gaze_x": 1}, set()),
    ],
)
def test_a_control_moves_only_what_it_names(views, controls, parts):
    for view in views:
        assert moved_parts(view.head.face, edited(view.head, **controls).face) == parts


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("smile", lambda target: -target.face[OUTER_LIPS[0, [0, -1]], 1].mean()),
        ("mouth", lambda target: lip_gap(target.face)),
        ("eyes", lambda target: openness(target.face, EYES[0])),
        ("brows", lambda target: -target.face[PARTS["brows"], 1].mean()),
        ("gaze_x", lambda target: target.gaze[0]),
        ("gaze_y", lambda target: -target.gaze[1]),
    ],
)
def test_a_control_rises_over_its_whole_range(views, name, measure):
    values = [measure(edited(views[0].head, **{name: each})) for each in np.linspace(-1, 1, 11)]
    assert np.diff(values).min() > 0


def test_the_ends_shut_and_open(views):
    smiling = views[0].head
    assert np.abs(np.diff(edited(smiling, mouth=-1).face[INNER_LIPS], axis=0)).max() < 1e-6
    blinking = replace(smiling, face=edited(smiling, eyes=-1).face)
    assert openness(blinking.face, EYES[1]) == pytest.approx(0, abs=1e-6)
    assert openness(edited(blinking, eyes=1).face, EYES[1]) > 0.25


@settings(max_examples=60)
@given(people, st.fixed_dictionaries(dict.fromkeys(NUMBERS, amounts)), st.sampled_from(NUMBERS))
def test_any_mix_is_continuous_and_no_lids_or_lips_cross(views, person, controls, name):
    head = views[person].head
    face = edited(head, **controls).face
    for upper, lower in OPENINGS:
        own = np.maximum(head.face[upper, 1] - head.face[lower, 1], 0)
        assert (face[upper, 1] - face[lower, 1] <= own + 1e-6).all()
    nudged = edited(head, **controls | {name: controls[name] * 0.99}).face
    assert np.abs(nudged - face).max() < 0.05


@pytest.mark.parametrize(("angle", "axis", "sign"), [("yaw", 0, -1), ("pitch", 1, 1)])
def test_eyes_on_the_camera_turn_against_the_head(views, angle, axis, sign):
    head = views[1].head
    first, second = (
        adjust(head, retarget(head, None, **{angle: degrees}), gaze="camera").gaze[axis]
        for degrees in (-15, 15)
    )
    assert sign * (second - first) > 0.2


def test_relative_angles_are_added_to_the_drivers(views):
    source, driver = (view.head for view in views)
    yaw, pitch, roll = astuple(driver.pose)
    target = retarget(source, driver, yaw=10, roll=-4, relative=True)
    assert astuple(target.pose) == pytest.approx((yaw + 10, pitch, roll - 4))


def test_one_part_of_the_drivers_expression_is_transferred(views):
    smiling, source = (view.head for view in views)
    face = smiling.face.copy()
    for side in (0, 1):
        move_lids(face, side, 0)
    driver = replace(smiling, face=face, gaze=smiling.gaze + 0.2)
    eyes, mouth = (retarget(source, driver, transfer=part) for part in ("eyes", "mouth"))
    assert eyes.pose == mouth.pose == source.pose
    own = retarget(source, None).face
    assert moved_parts(own, eyes.face) - {"brows"} == {"left", "right"}
    assert np.abs(eyes.face - own)[PARTS["brows"]].max() < 0.05
    assert openness(eyes.face, EYES[0]) < 0.02
    assert moved_parts(own, mouth.face) == {"lips"}
    assert (mouth.gaze == source.gaze).all()
    assert eyes.gaze[0] > source.gaze[0]
