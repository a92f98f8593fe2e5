from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceturn.geometry.head.expression import lip_gap, openness
from faceturn.geometry.head.motion import Follower, eased, within
from faceturn.geometry.head.parts import EYES
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.head.retarget import retarget
from faceturn.geometry.head.signals import NOISE, Signals, Smoother

AT_REST = Signals(np.zeros(5), np.zeros(24), np.zeros(1), np.full(2, 0.3), np.zeros(2))
SPEECH = [0.0, 0.6, 1.4, 0.3, 0.0, 1.0]
poses = st.builds(Pose, st.floats(-130, 130), st.floats(-80, 80), st.floats(-120, 120))


def signals(**values):
    return replace(AT_REST, **{name: getattr(AT_REST, name) * 0 + v for name, v in values.items()})


def filtered(series, smooth=0.5):
    return list(map(Smoother(smooth), series, np.arange(len(series)) / 25))


def followed(source, series, motion="relative", transfer="both", foresee=False):
    follower = Follower(source, series[0], motion, transfer, 1.0)
    for each in series * foresee:
        follower.foresee(each)
    return [follower.target(each, follower.pose(each), i / 10) for i, each in enumerate(series)]


@pytest.fixture
def serious(views):
    return views[1].head


@pytest.mark.parametrize("name", NOISE)
def test_most_of_the_noise_goes_and_with_no_smoothing_none(name):
    random, rest = np.random.default_rng(0), getattr(AT_REST, name)
    noisy = [
        signals(**{name: rest + random.normal(0, 0.6, rest.shape) * NOISE[name]})
        for _ in range(200)
    ]

    def jitter(series):
        return np.abs(np.diff([getattr(each, name) for each in series], axis=0)).mean()

    assert jitter(filtered(noisy, 1)) < jitter(filtered(noisy)) < 0.2 * jitter(noisy)
    assert jitter(filtered(noisy, 0)) == jitter(noisy)


def test_a_face_that_is_hard_to_read_is_held_as_still_and_speaks_as_clearly():
    still = np.random.default_rng(0).normal(0.7, 3 * NOISE["gap"], 100)
    gaps = [each.gap[0] for each in filtered([signals(gap=gap) for gap in [*still, *SPEECH]])]
    assert np.abs(np.diff(gaps[25:100])).mean() < 0.3 * np.abs(np.diff(still)).mean()
    assert gaps[100:] == pytest.approx(SPEECH, abs=0.08)


@given(st.lists(st.floats(-40, 40), min_size=2, max_size=30))
def test_smoothing_never_trails_by_more_than_two_degrees(yaws):
    series = filtered([signals(rigid=np.eye(5)[0] * yaw) for yaw in yaws])
    assert [each.rigid[0] for each in series] == pytest.approx(yaws, abs=2)


@pytest.mark.parametrize("speed", [0.5, 1, 3])
def test_a_steady_turn_is_followed_within_half_a_frame(speed):
    series = filtered([signals(rigid=np.eye(5)[0] * speed * step) for step in range(21)])
    assert series[-1].rigid[0] > 19.5 * speed


def test_a_nod_that_leaves_the_nose_in_place_is_dropped_and_a_real_one_is_not():
    false, real = (
        filtered([AT_REST, signals(rigid=np.array([0, 2.5, 0, 0, y]))]) for y in (0.45, 0)
    )
    assert abs(false[1].rigid[1]) < 0.1
    assert real[1].rigid[1] > 1.5


def test_a_blink_of_one_frame_and_speech_pass_the_smoothing():
    blink = filtered([AT_REST, signals(lids=0.08), AT_REST])
    assert [each.lids[0] for each in blink] == pytest.approx([0.3, 0.08, 0.3], abs=0.005)
    speech = filtered([signals(gap=gap) for gap in SPEECH])
    assert [each.gap[0] for each in speech] == pytest.approx(SPEECH, abs=0.03)


def test_relative_motion_starts_as_the_source_and_adds_the_drivers_changes(views):
    source, driver = (view.head for view in views)
    first = Signals.of(driver, driver)
    start, end = followed(
        source, [first, replace(first, rigid=np.add(first.rigid, (9, -4, 3, 1, 50)))]
    )
    assert start.face == pytest.approx(retarget(source, None).face, abs=1e-6)
    assert np.subtract(astuple(end.pose), astuple(source.pose)) == pytest.approx([9, -4, 3])
    assert 0.3 < end.shift[0] < end.shift[1] <= 1


def test_absolute_motion_takes_the_drivers_own_pose_and_mouth(views):
    driver, source = (view.head for view in views)
    (target,) = followed(source, [Signals.of(driver, driver)], "absolute")
    assert astuple(target.pose) == pytest.approx(astuple(driver.pose))
    assert lip_gap(target.face) == pytest.approx(lip_gap(driver.face), abs=0.05)


@pytest.mark.parametrize("motion", ["relative", "absolute"])
@pytest.mark.parametrize("first", [0.3, 0.04])
def test_a_blink_that_is_read_unevenly_closes_and_a_wink_stays_one(serious, first, motion):
    lids = [first, 0.3, np.array([0.07, 0.14]), np.array([0.03, 0.29])]
    _, opened, blink, wink = (
        [openness(target.face, eye) for eye in EYES]
        for target in followed(serious, [signals(lids=each) for each in lids], motion)
    )
    assert min(opened) > 0.18
    assert max(blink) < 0.01
    assert wink[0] < 0.01 and wink[1] > 0.15


def test_speech_that_begins_with_the_mouth_open_is_not_lost(serious):
    gaps = [1.0, 1.0, *SPEECH]
    for foresee, since in (True, 1), (False, 2):
        targets = followed(serious, [signals(gap=gap) for gap in gaps], foresee=foresee)
        drawn = [lip_gap(target.face) for target in targets]
        assert drawn[0] == pytest.approx(lip_gap(serious.face), abs=1e-6)
        assert drawn[since:] == pytest.approx(gaps[since:], abs=0.1)


def test_a_mouth_that_only_stays_open_or_closes_is_no_speech(serious):
    targets = followed(serious, [signals(gap=gap) for gap in (1, 1, 1, 0)], foresee=True)
    assert max(lip_gap(target.face) for target in targets) < 0.1


@pytest.mark.parametrize(
    ("transfer", "moves"),
    [("pose", "p"), ("expression", "em"), ("eyes", "e"), ("mouth", "m"), ("both", "pem")],
)
def test_transfer_names_what_follows(serious, transfer, moves):
    start, end = followed(serious, [AT_REST, signals(rigid=5, gap=1, lids=0)], transfer=transfer)
    assert (end.pose != start.pose) == bool(end.shift.any()) == ("p" in moves)
    assert (openness(end.face, EYES[0]) < 0.05) == ("e" in moves)
    assert (lip_gap(end.face) > 0.8) == ("m" in moves)


@given(poses, st.floats(-35, 35), st.floats(20, 90))
def test_any_pose_is_eased_into_the_models_range(pose, yaw, turn):
    source, limits = Pose(yaw, 5), Pose(70, 40, 30)
    result = within(pose, source, source, limits, turn)
    assert (np.abs(astuple(result)) <= astuple(limits)).all()
    assert source.turn_to(result) <= turn + 0.01


def test_easing_leaves_small_values_and_has_no_step():
    values = np.array([eased(each, 50) for each in range(200)])
    assert (values[:41] == np.arange(41)).all()
    assert np.abs(np.diff(values, 2)).max() < 0.1
    assert values[-1] == pytest.approx(50)
