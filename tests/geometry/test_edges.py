"""Small edits: what moves, and what does not."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faceturn.geometry.head.retarget import retarget
from faceturn.geometry.warp.blend import blend
from faceturn.geometry.warp.guide import CANVAS, Rig
from faceturn.geometry.warp.inpaint import Patches
from faceturn.geometry.warp.matting import ALPHA, Matting


def stripes(side, period=16, upright=True):
    lines = (np.indices((side, side))[int(upright)] * CANVAS // side % period) < period // 2
    return np.where(lines[..., None], (40, 90, 200), (70, 200, 120)).astype(np.uint8)


def disc(side, radius=60):
    apart = np.hypot(*(np.indices((side, side)) + 0.5 - side / 2)) * CANVAS / side
    return np.clip((radius - apart) * side / CANVAS + 0.5, 0, 1).astype(np.float32)


def laid(picture, alpha, background):
    return cv2.blendLinear(picture, background, alpha, 1 - alpha)


def before_stripes(view):
    alpha = (view.matte > 0.5).astype(np.float32)
    return replace(view, pixels=laid(view.pixels, alpha, stripes(CANVAS)), matte=alpha)


def drawn(view, driver=None, **options):
    rig = Rig.fit(view.head, view.pixels, view.matte)
    guide = rig.guide(retarget(view.head, driver, **options))
    person = rig.source.opacity()
    return blend(rig.source, view.pixels, guide), blend(person, person.picture, guide)[..., 0]


def test_a_blurred_matte_gives_an_edge_as_sharp_as_the_large_photos():
    alpha = disc(1024)
    large = laid(np.full((1024, 1024, 3), (220, 150, 110), np.uint8), alpha, stripes(1024))
    small = cv2.resize(large, (CANVAS, CANVAS), interpolation=cv2.INTER_AREA)
    rough = cv2.GaussianBlur(disc(CANVAS, 60.5), (0, 0), 2)
    found = Matting.fit(small, rough, CANVAS).separate(large).masks[..., ALPHA] / 255
    errors = (np.abs(each - alpha).sum() for each in (found, cv2.resize(rough, (1024, 1024))))
    assert next(errors) < 0.35 * next(errors)


@settings(max_examples=12)
@given(st.sampled_from([8, 16, 32]), st.booleans(), st.sampled_from([256, 512]))
def test_lines_run_on_behind_a_person(period, upright, side):
    hole, whole = disc(CANVAS) > 0, stripes(side, period, upright)
    holed = stripes(CANVAS, period, upright) * ~hole[..., None]
    patches = Patches.choose(holed, hole, np.ones_like(hole))
    large = (disc(side, 60.5) > 0).astype(np.uint8)
    filled = patches.fill(whole * (1 - large[..., None]), large * 255)
    uncovered = (large > 0) & (disc(side, 48) == 0)
    assert (np.abs(filled.astype(int) - whole).max(2)[uncovered] < 25).mean() > 0.9


@pytest.mark.parametrize("edit", [{"roll": 12}, {"roll": -4}, {"yaw": 10}, {"pitch": -8}])
def test_the_background_stays_still_and_no_ghost_is_left(views, edit):
    for view in map(before_stripes, views):
        ((axis, angle),) = edit.items()
        picture, person = drawn(view, **{axis: getattr(view.head.pose, axis) + angle})
        clear = cv2.dilate(person, np.ones((5, 5))) == 0
        wrong = np.abs(picture.astype(int) - stripes(CANVAS)).max(2) > 40
        never_covered = cv2.dilate(view.matte, np.ones((7, 7))) == 0
        assert not wrong[clear & never_covered].any()
        assert wrong[clear & (cv2.dilate(view.matte, np.ones((21, 21))) > 0)].mean() < 0.03


def test_an_expression_leaves_the_ears_and_the_hair(views):
    for view, other in views, views[::-1]:
        picture, _ = drawn(view, other.head, transfer="expression")
        changed = np.abs(picture.astype(int) - view.pixels).max(2) > 10
        face = np.zeros(changed.shape, np.uint8)
        points = view.head.project(view.head.face)[:, :2].astype(np.int32)
        cv2.fillConvexPoly(face, cv2.convexHull(points), 1)
        lobes = round(view.head.origin[1] - view.head.scale)
        assert changed[face > 0].mean() > 0.05
        assert not (changed & (cv2.dilate(face, np.ones((7, 7))) == 0))[:lobes].any()


def test_hair_that_spreads_to_the_shoulders_is_not_taken_for_a_bystander(views):
    view, hair = views[0], np.zeros((CANVAS, CANVAS), np.float32)
    corners = view.head.origin + view.head.scale * np.array(
        [(-9, -8), (9, -8), (20, 14), (-20, 14)]
    )
    cv2.fillConvexPoly(hair, corners.astype(np.int32), 1)
    matte = np.maximum(view.matte, hair)
    person = Rig.fit(view.head, view.pixels, matte).proxy.person
    assert (cv2.resize(matte, person.shape) - person).max() < 0.5


@pytest.mark.parametrize(("yaw", "is_behind"), [(0, True), (60, False)])
def test_a_head_passes_behind_its_neighbour_in_a_small_edit_only(views, yaw, is_behind):
    view, beside = views[0], np.zeros((CANVAS, CANVAS), np.float32)
    edge = int(view.head.landmarks[:, 0].max())
    beside[:, edge:] = 1
    rig = Rig.fit(view.head, view.pixels, view.matte, beside)
    guide = rig.guide(retarget(view.head, None, yaw=yaw, roll=15, relative=True))
    changed = blend(rig.source, view.pixels, guide) != view.pixels
    assert changed[:, :edge].any()
    assert changed[:, edge + 8 :].any() != is_behind


def test_a_brim_goes_whole_with_its_head(views):
    view = views[0]
    x, y = view.head.landmarks[27, :2].astype(int) - (0, 32)
    brim = np.zeros((CANVAS, CANVAS), np.float32)
    cv2.ellipse(brim, ((int(x), int(y)), (190, 16), 0), 1, -1)
    pixels = laid(np.full_like(view.pixels, (255, 0, 255)), brim, view.pixels)
    hatted = replace(view, pixels=pixels, matte=np.maximum(view.matte, brim))
    picture, _ = drawn(hatted, roll=view.head.pose.roll + 12)
    found = cv2.inRange(picture, (200, 0, 200), (255, 80, 255))
    assert cv2.connectedComponents(found)[0] == 2
    rows, columns = np.nonzero(found)
    assert np.degrees(np.arctan(np.polyfit(columns, rows, 1)[0])) == pytest.approx(12, abs=3)
