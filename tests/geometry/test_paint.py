"""The holes that geometry marks, and how paint is laid into them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faceturn.geometry.head.expression import lips_parted, move_lids
from faceturn.geometry.head.parts import INNER_LIPS
from faceturn.geometry.head.retarget import Target, retarget
from faceturn.geometry.paint.compose import Paint, lay_paint
from faceturn.geometry.paint.features import DARK, EYE_PAIR, MOUTH, feature_tile, keep_teeth
from faceturn.geometry.paint.side import side_tile
from faceturn.geometry.paint.stretch import PERSON
from faceturn.geometry.paint.tile import HOLE, NOISE
from faceturn.geometry.warp.guide import CANVAS, Rig


@pytest.fixture(scope="module")
def rig(views):
    return Rig.fit(views[0].head, views[0].pixels, views[0].matte)


def turned(rig, yaw=0, roll=0):
    pose = rig.proxy.head.pose
    target = retarget(rig.proxy.head, None, yaw=pose.yaw + yaw, roll=pose.roll + roll)
    return side_tile(rig.proxy, rig.guide(target), target), target


def flat_paint(tile, under, share):
    ones = np.ones((3, *tile.placement.shape), np.float32)
    green = ones * np.float32([0, 1, 0])[:, None, None]
    return Paint(tile, under, green, share[None], 0 * ones[:1], ones)


@pytest.mark.parametrize("side", [-1, 1])
def test_the_hole_grows_smoothly_from_nothing(rig, side):
    tiles = [turned(rig, side * yaw)[0] for yaw in range(62)]
    areas = np.array([tile.maps[HOLE].sum() if tile else 0 for tile in tiles])
    assert areas[:18].max() == 0
    assert np.diff(areas).min() + 0.01 * areas[-1] >= 0 and np.diff(areas).max() < 0.12 * areas[-1]


def test_a_roll_alone_needs_no_paint(rig):
    assert turned(rig, roll=25)[0] is None


@pytest.mark.parametrize("yaw", [-45, 45])
def test_the_hole_reaches_past_the_proxy_and_spares_the_features(rig, yaw):
    tile, target = turned(rig, yaw)
    head = rig.proxy.head
    points = tile.placement.points(target.applied(head).project(target.face[[1, 13, 168]]), head)
    x, y = np.minimum(points[:, :2].astype(int), np.subtract(tile.placement.shape[::-1], 1)).T
    assert tile.maps[HOLE, y, x].max() < 0.05
    assert (tile.maps[HOLE] > 0.9)[tile.maps[PERSON] < 1].sum() > 1000


def test_the_noise_is_fixed_to_the_head(rig):
    upright, rolled = (turned(rig, 35, roll)[0].maps for roll in (0, 15))
    on_head = (upright[PERSON] == 1) & (rolled[PERSON] == 1)
    assert np.corrcoef(upright[NOISE][on_head], rolled[NOISE][on_head])[0, 1] > 0.6


def test_only_a_feature_that_changes_is_painted(views):
    smiling, serious = (view.head for view in views)
    for feature in MOUTH, EYE_PAIR:
        assert feature_tile(feature, smiling, Target.of(smiling)) is None
    tile = feature_tile(MOUTH, serious, retarget(serious, smiling, transfer="expression"))
    assert (tile.maps[HOLE] * tile.opacity).sum() > 300


@settings(max_examples=15)
@given(st.integers(CANVAS, 1024), st.sampled_from([-40, 25]))
def test_paint_lands_on_its_hole_at_any_size_and_nowhere_else(views, rig, size, yaw):
    tile, head = turned(rig, yaw)[0], views[0].head.scaled(size / CANVAS)
    picture = np.full((size, size, 3), 100, np.uint8)
    under = tile.placement.cut(picture, head)
    lay_paint(picture, picture.copy(), head, flat_paint(tile, under, tile.maps[HOLE]))
    share = (tile.placement.cut(picture, head)[..., 1] - 100.0) / 155
    assert np.abs(share - tile.maps[HOLE]).mean() < 0.01
    assert (picture[-size // 16 :] == 100).all()


@pytest.mark.parametrize(("yaw", "roll", "size"), [(-40, 0, 256), (30, 20, 700)])
def test_a_flow_moves_the_face_along_the_tiles_own_axes(views, rig, yaw, roll, size):
    tile, head = turned(rig, yaw, roll)[0], views[0].head.scaled(size / CANVAS)
    picture = cv2.GaussianBlur(cv2.resize(views[0].pixels, (size, size)), (0, 0), size / 200)
    before = tile.placement.cut(picture, head)
    flow = np.tile(np.float32([3, -2])[:, None, None], (1, 8, 8))
    paint = replace(flat_paint(tile, before, 0 * tile.maps[HOLE]), flow=flow)
    lay_paint(picture, picture.copy(), head, paint)
    after = tile.placement.cut(picture, head).astype(int)
    assert np.abs(after[50:150, 50:130] - before[48:148, 53:133]).mean() < 1
    assert np.abs(after[50:150, 50:130] - before[50:150, 50:130]).mean() > 5


def test_paint_takes_the_grain_of_a_large_photo(views, rig):
    tile, head = turned(rig, 40)[0], views[0].head.scaled(4)
    grain = np.random.default_rng(0).normal(0, 5, (1024, 1024, 1))
    picture = (np.full(3, 100) + grain).astype(np.uint8)
    paint = flat_paint(tile, tile.placement.cut(picture, head), tile.maps[HOLE])
    lay_paint(picture, picture.copy(), head, replace(paint, colour=paint.colour * 0.4 + 0.4))
    painted = cv2.erode((picture[..., 1] > 185).astype(np.uint8), np.ones((31, 31))) > 0
    assert picture[..., 0][painted].std() == pytest.approx(5, rel=0.4)


def test_eyes_are_painted_as_they_open_and_keep_their_own_lids_as_they_shut(views):
    head = views[0].head
    shut = head.face.copy()
    for side in range(2):
        move_lids(shut, side, 0)
    assert feature_tile(EYE_PAIR, head, replace(Target.of(head), face=shut)) is None
    tile = feature_tile(EYE_PAIR, replace(head, face=shut), Target.of(head))
    assert (tile.maps[DARK] * tile.opacity).sum() > 100


@pytest.mark.parametrize("opened", [0.5, 1.2])
def test_a_grin_that_opens_keeps_its_upper_teeth_at_their_size(views, opened):
    head = views[0].head.scaled(3)
    target = replace(Target.of(head), face=head.face + lips_parted(opened))
    was, now = (head.project(face)[INNER_LIPS[:, 5]] for face in (head.face, target.face))
    (x, top, _), height = now[0].astype(int), was[1, 1] - was[0, 1]
    # As the warp leaves it: each row holds the source's distance under the upper lip, times four.
    rows = np.interp(np.arange(3 * CANVAS) + 0.5, now[:, 1], (0, 4 * height))
    warp = np.tile(rows.round().astype(np.uint8)[:, None, None], (1, 3 * CANVAS, 3))
    keep_teeth(warp, head, target)
    y = top + round(height / 2)
    assert warp[y, x, 0] / 4 == pytest.approx(y + 0.5 - now[0, 1], abs=0.6)

    tile = feature_tile(MOUTH, head, target)
    teeth, under = tile.placement.points(np.array([[x, y, 0], now[1] - (0, 2, 0)]), head).astype(
        int
    )
    assert tile.maps[HOLE, teeth[1], teeth[0]] < 0.05 < 0.95 < tile.maps[HOLE, under[1], under[0]]


def test_an_open_jaw_has_a_throat_and_a_grin_little_of_one(views):
    smiling, serious = (view.head for view in views)
    grin = retarget(serious, smiling, transfer="expression")
    agape = replace(Target.of(serious), face=serious.face + lips_parted(2.2))
    little, much = (feature_tile(MOUTH, serious, each).maps[DARK].sum() for each in (grin, agape))
    assert much > 300 > 3 * little
