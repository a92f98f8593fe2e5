from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faceturn.geometry.head.fit import fit_head
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import EYES, INNER_LIPS, MESH_POINTS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.head.retarget import Target, frontal, morph, retarget
from faceturn_training.mesh.shape import with_irises

seeded = settings(derandomize=True, max_examples=40, deadline=None)
poses = st.builds(Pose, st.floats(-58, 58), st.floats(-55, 55), st.floats(-45, 45))
seeds = st.integers(0, 1000)


def face(identity_seed, expression_seed=None):
    model = head_model()
    points = model.mean[:MESH_POINTS].astype(float)
    for seed, modes in ((identity_seed, model.identity), (expression_seed, model.expression)):
        if seed is not None:
            weights = np.random.default_rng(seed).normal(0, 0.8, len(modes))
            points = points + np.tensordot(weights, modes[:, :MESH_POINTS], 1)
    return points


def head(points, pose=None, scale=8.0):
    return fit_head(with_irises(points) @ (pose or Pose()).matrix().T * scale + [300, 200, 0])


def apart(first, second):
    """Mean centimetres between two faces' points."""
    return np.linalg.norm(first - second, axis=1).mean()


@pytest.mark.parametrize(
    ("pose", "point", "axis", "sign"),
    [
        (Pose(yaw=20), [0, 0, -1], 0, 1),
        (Pose(pitch=20), [0, 0, -1], 1, -1),
        (Pose(roll=20), [0, -1, 0], 0, 1),
    ],
)
def test_the_nose_goes_right_and_up_and_the_crown_clockwise(pose, point, axis, sign):
    assert sign * (pose.matrix() @ point)[axis] > 0.3


@seeded
@given(poses, seeds, st.floats(2, 60))
def test_a_fit_reads_the_pose_and_size_and_projects_onto_the_mesh(pose, seed, scale):
    points = face(seed, seed + 1)
    level, turned = head(points), head(points, pose, scale)
    assert turned.pose.matrix() == pytest.approx(pose.matrix() @ level.pose.matrix(), abs=0.01)
    assert np.abs(astuple(level.pose)).max() < 4
    assert apart(turned.face, level.face) < 0.02
    wanted = (points @ pose.matrix().T * scale)[:, :2] + [300, 200]
    assert turned.project(turned.face)[:, :2] == pytest.approx(wanted, abs=0.01)


@seeded
@given(st.floats(62, 98), st.floats(-15, 15), st.floats(-3, 3), st.sampled_from([-1, 1]))
def test_a_profile_reads_as_upright_and_within_a_few_degrees(yaw, pitch, lean, side):
    rotation = Pose(pitch=lean).matrix() @ Pose(side * yaw, pitch).matrix()
    pose = Pose.nearest(rotation)
    assert astuple(pose) == pytest.approx((side * yaw, pitch, 0), abs=9)
    assert pose.matrix() == pytest.approx(rotation, abs=0.07)


def test_a_drivers_expression_arrives_and_its_shape_does_not():
    source, leaked, shapes, missed, moves = head(face(1)), [], [], [], []
    for seed in range(2, 22):
        leaked.append(apart(retarget(source, head(face(seed))).face, source.face))
        shapes.append(apart(face(seed), face(1)))
        acted = retarget(source, head(face(seed, seed + 50))).face
        missed.append(apart(acted, head(face(1, seed + 50)).face))
        moves.append(apart(head(face(1, seed + 50)).face, source.face))
    assert np.mean(leaked) < 0.4 * np.mean(shapes)
    assert np.mean(missed) < 0.6 * np.mean(moves)


@seeded
@given(poses, seeds)
def test_a_head_driven_by_itself_or_not_at_all_stays_as_it_is(pose, seed):
    source, driver = head(face(seed, seed), pose), head(face(seed + 1, seed + 2))
    for target in retarget(source, source), retarget(source, driver, strength=0):
        assert astuple(target.pose) == pytest.approx(astuple(source.pose))
        assert target.face == pytest.approx(source.face, abs=1e-4)


@seeded
@given(poses, st.floats(0, 1.5))
def test_transfer_names_what_moves_and_a_given_angle_replaces_its_axis(pose, strength):
    source, driver = head(face(1)), head(face(2, 3), pose)
    target = retarget(source, driver, transfer="pose", strength=strength, roll=7)
    turn = driver.pose.yaw - source.pose.yaw
    assert target.pose.yaw == pytest.approx(source.pose.yaw + strength * turn)
    assert target.pose.roll == 7
    assert (target.gaze == source.gaze).all()
    assert retarget(source, driver, transfer="expression").pose == source.pose


def test_a_smile_closes_and_the_eyes_follow_a_blink(views):
    smiling, serious = (view.head for view in views)

    def gap(points, edges):
        return np.diff(points[edges[:, len(edges[0]) // 2], 1])[0]

    assert gap(smiling.face, INNER_LIPS) > 0.4
    assert abs(gap(frontal(smiling, expression="neutral").face, INNER_LIPS)) < 0.05
    assert gap(retarget(serious, smiling).face, INNER_LIPS) > 0.4
    blinking = serious.face.copy()
    blinking[EYES[:, 0]] = blinking[EYES[:, 1]]
    assert gap(retarget(smiling, replace(serious, face=blinking)).face, EYES[0]) < 0.05


@seeded
@given(poses, st.integers(2, 120))
def test_a_morph_takes_even_steps_from_end_to_end(pose, k):
    source = head(face(1))
    steps = morph(source, Target(pose, face(1, 2), source.gaze), k)
    wanted = np.linspace(astuple(source.pose), astuple(pose), k)
    assert [astuple(step.pose) for step in steps] == pytest.approx(wanted)
    assert (steps[0].face == source.face).all()
    assert (steps[-1].face == face(1, 2)).all()
