"""No profile may be shipped, so these turn the example portraits into profiles first."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from faceturn.geometry.head.retarget import frontal
from faceturn.geometry.warp.blend import blend
from faceturn.geometry.warp.guide import Rig
from faceturn.geometry.warp.surface import COVER
from faceturn.geometry.warp.surround import BODY
from faceturn.geometry.window import Window
from faceturn_training.data.rendering import render


@pytest.fixture(scope="module", params=[-85, 85])
def profile(request, engine, astronaut_jpeg):
    return request.param, engine.frontalize(astronaut_jpeg, yaw=90 * np.sign(request.param)).pixels


@pytest.mark.parametrize(("side", "roll", "size"), [(256, 0, 256), (170, 0, 110), (256, 30, 256)])
def test_a_profile_is_read_as_one_and_turned_to_the_front(engine, profile, side, roll, size):
    yaw, pixels = profile
    photo = Window(128 + yaw / 4, 135, side, roll).cut(pixels, size)
    assert engine.analyze(photo).faces[0].yaw * np.sign(yaw) > 72
    front = engine.analyze(engine.frontalize(photo).pixels).faces[0]
    assert (front.yaw, front.pitch, front.roll) == pytest.approx((0, 0, 0), abs=9)


def test_a_profile_drives_and_is_driven_within_the_range(engine, profile, astronaut_jpeg):
    yaw, pixels = profile
    halfway = engine.reenact(astronaut_jpeg, pixels, strength=0.5).pixels
    assert engine.analyze(halfway).faces[0].yaw == pytest.approx(yaw / 2, abs=12)
    nearer = engine.reenact(pixels, yaw=yaw / 2).pixels
    assert engine.analyze(nearer).faces[0].yaw == pytest.approx(yaw / 2, abs=14)


def test_nothing_jumps_where_one_mesh_hands_over_to_the_other(views, read_head):
    view = views[0]
    yaws = np.arange(16, 64, 2)
    read = [read_head(render(view, frontal(view.head, yaw=yaw)).pixels).pose for yaw in yaws]
    rotations = Rotation.from_matrix([pose.matrix() for pose in read])
    assert np.degrees((rotations[1:] * rotations[:-1].inv()).magnitude()).max() < 5
    assert read[-1].yaw > 55


@pytest.mark.parametrize("may_turn_body", [False, True])
@pytest.mark.parametrize("side", [-1, 1])
def test_a_profiles_brim_leaves_with_its_face_and_a_crop_has_both_shoulders(
    views, side, may_turn_body
):
    view = render(views[0], frontal(views[0].head, yaw=85 * side))
    brim, head = np.zeros_like(view.matte), view.head
    start, tip = (head.origin + head.scale * np.array([[0, -9], [14 * side, -9]])).astype(int)
    cv2.line(brim, start, tip, 1, 9)
    pixels = np.where(brim[..., None] > 0, np.uint8([255, 0, 255]), view.pixels)
    rig = Rig.fit(head, pixels, np.maximum(view.matte, brim))
    guide = rig.guide(replace(frontal(head), may_turn_body=may_turn_body))
    left = cv2.inRange(blend(rig.source, pixels, guide), (200, 0, 200), (255, 80, 255))
    assert not left[guide.canvas[COVER] == 0].any()

    body, middle = guide.surround[BODY], round(rig.proxy.head.origin[0])
    halves = body[:, middle - 40 : middle].sum(), body[:, middle : middle + 40].sum()
    assert (halves[0] == pytest.approx(halves[1], rel=0.05)) == may_turn_body


def test_a_morph_neither_flickers_nor_pulses(engine, astronaut_jpeg):
    frames = np.array(engine.interpolate(astronaut_jpeg, yaw=30, k=24).frames, float)
    changes = np.abs(np.diff(frames, axis=0)).mean((1, 2, 3))
    assert changes.max() < 1.5 * np.median(changes)
    assert np.abs(np.diff(frames.mean((1, 2, 3)), 2)).max() < 0.4
