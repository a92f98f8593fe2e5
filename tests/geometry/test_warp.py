from dataclasses import astuple, replace

import cv2
import numpy as np
import pytest
import torch

from faceturn.geometry.crop import Crop
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.retarget import Target, retarget
from faceturn.geometry.warp.blend import BLEND_WEIGHTS, FIELD_CHANNELS, Repair, blend
from faceturn.geometry.warp.guide import CANVAS, Rig
from faceturn.geometry.warp.proxy import GRID
from faceturn.geometry.warp.raster import rasterise
from faceturn.geometry.warp.surface import COVER, UNKNOWN
from faceturn_training.data.rendering import render
from faceturn_training.models.guided import layers


def rigged(view, driver=None, **angles):
    rig = Rig.fit(view.head, view.pixels, view.matte)
    return rig, rig.guide(retarget(view.head, driver, **angles))


def smooth(rng, channels, side):
    return np.stack(
        [cv2.resize(each, (side, side)) for each in rng.normal(0, 1, (channels, 6, 6))]
    ).astype(np.float32)


def wild_repair(seed):
    rng = np.random.default_rng(seed)
    noise = smooth(rng, FIELD_CHANNELS, GRID)
    fields = np.concatenate([noise[:BLEND_WEIGHTS] * 0.01, np.exp(noise[BLEND_WEIGHTS:] * 0.2)])
    return Repair(fields, (0.5 + 0.15 * smooth(rng, 3, CANVAS)).clip(0, 1))


def test_the_nearer_triangle_wins_and_one_that_faces_away_is_not_drawn():
    corners = np.array([[0, 0], [0, 16], [16, 0]])
    vertices = np.vstack([np.column_stack([corners, [depth] * 3]) for depth in (5, 3, 1)])
    drawn, depth = rasterise(vertices, np.array([[0, 1, 2], [3, 4, 5], [6, 8, 7]]), vertices, 16)
    assert drawn[:, 2, 4] == pytest.approx([4.5, 2.5, 3])
    assert np.isinf(depth[15, 15])


@pytest.mark.parametrize(("x0", "y0"), [(10, 20), (-30, 50), (70, -15)])
def test_a_cut_pasted_back_changes_nothing(x0, y0):
    photo = np.random.default_rng(0).integers(0, 256, (100, 120, 3), np.uint8)
    crop = Crop(x0, y0, 64)
    assert (crop.paste(photo, crop.cut(photo, 64)) == photo).all()


def test_no_repair_can_change_a_head_that_stays_as_it_is(views):
    for view in views:
        rig, _ = rigged(view)
        still = rig.guide(Target.of(view.head))
        assert (blend(rig.source, view.pixels, still, wild_repair(0)) == view.pixels).all()


@pytest.mark.parametrize("angles", [(25, 0, 0), (-25, 0, 10), (0, 15, -15), (10, -15, 0)])
def test_the_warp_reaches_the_pose_and_leaves_the_torso_and_the_edges(views, read_head, angles):
    view = views[0]
    target = retarget(view.head, None, **dict(zip(("yaw", "pitch", "roll"), angles, strict=True)))
    turned = render(view, target).pixels
    assert astuple(read_head(turned).pose) == pytest.approx(angles, abs=7)
    change = np.abs(turned.astype(int) - view.pixels)
    assert change[-20:].max() <= 2
    assert change[:, [0, -1]].max() == change[[0, -1]].max() == 0


def test_a_bystander_in_the_matte_stays_still(views):
    view = views[0]
    matte = view.matte.copy()
    matte[60:, :100] = 1
    rig, turned = rigged(replace(view, matte=matte), yaw=25, roll=10)
    picture = blend(rig.source, view.pixels, turned)
    assert np.abs(picture.astype(int) - view.pixels)[60:120, :40].max() <= 2


@pytest.mark.parametrize("yaw", [-35, 35])
def test_no_background_is_stretched_onto_a_turned_head(views, yaw):
    for view in views:
        rig, turned = rigged(view, yaw=yaw)
        matte = cv2.merge([(view.matte * 255).astype(np.uint8)] * 3)
        carried = blend(rig.source.alike(matte), matte, turned)[..., 0]
        assert (carried[turned.canvas[COVER] > 0.99] < 200).sum() < 10


def test_only_a_mouth_that_was_shut_is_unknown(views):
    smiling, serious = views
    assert rigged(serious, smiling.head)[1].canvas[UNKNOWN].sum() > 50
    assert rigged(smiling, serious.head)[1].canvas[UNKNOWN].sum() == 0


@pytest.mark.parametrize("seed", range(3))
def test_training_blends_as_serving_does(views, seed):
    view, repair = views[seed % 2], wild_repair(seed)
    rig, turned = rigged(view, views[0].head, yaw=30 * (seed - 1), pitch=8)
    source = np.dstack(astuple(rig.source)).transpose(2, 0, 1) / np.float32(255)
    arrays = source, turned.canvas, turned.surround, repair.fields, repair.paint
    trained = layers.blend(*(torch.tensor(each)[None].float() for each in arrays)).picture[0]
    served = blend(rig.source, view.pixels, turned, repair).transpose(2, 0, 1)
    assert np.abs(trained.clamp(0, 1).numpy() * 255 - served).max() < 4


def test_a_large_picture_is_the_small_one_with_the_sources_own_detail(views):
    view = views[0]
    rig, turned = rigged(view, yaw=15)
    grain = np.random.default_rng(0).normal(0, 6, (1024, 1024, 1))
    large = (cv2.resize(view.pixels, (1024, 1024)) + grain).clip(0, 255).astype(np.uint8)
    drawn = blend(rig.matting.separate(large), large, turned)
    reduced = cv2.resize(drawn, (CANVAS, CANVAS), interpolation=cv2.INTER_AREA)
    assert cv2.PSNR(reduced, blend(rig.source, view.pixels, turned)) > 30
    face = np.s_[450:650, 450:600]
    assert np.diff(drawn[face].astype(int), axis=0).std() > 0.7 * np.diff(grain, axis=0).std()


def test_a_shift_moves_the_head_and_not_the_shoulders(views):
    view = views[0]
    proxy = Rig.fit(view.head, view.pixels, view.matte).proxy
    still = Target.of(view.head)
    moved = proxy.posed(replace(still, shift=np.array([1.0, -0.5]))) - proxy.posed(still)
    assert np.median(moved[:468, :2], 0) / proxy.head.scale == pytest.approx([1, -0.5])
    assert np.abs(moved[head_model().rigidity == 0]).max() == 0
