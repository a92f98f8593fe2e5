import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from faceturn.faces.mesh import NOSE
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.warp.raster import rasterise
from faceturn_training.mesh import examples, train
from faceturn_training.mesh.augment import Augmenter
from faceturn_training.mesh.examples import Example, load_examples, save_examples
from faceturn_training.mesh.label import label
from faceturn_training.mesh.network import WideMesh
from faceturn_training.mesh.shape import mirror_order, off_axis, placement, with_irises
from faceturn_training.mesh.sitting import MIDLINE, fit_sitting
from faceturn_training.mesh.views import VIEW_SIZE, View, outline_distance


def posed(points, yaw):
    return (points - [0, -1, -7]) @ Pose(yaw).matrix().T * 7 + [128, 128, 0]


def test_a_profiles_outline_gives_the_depth_that_the_frontal_view_lacks():
    model = head_model()
    assumed = with_irises(model.mean[:468])
    head = model.mean.copy()
    head[:, 2] -= 0.7 * np.exp(-np.square(head - head[NOSE]).sum(1) / 4)
    truth = posed(with_irises(head[:468]), 88)
    cover = np.isfinite(rasterise(posed(head, 88), model.triangles, head, VIEW_SIZE)[1])
    photo = np.where(cover[..., None], [200, 140, 110], 220).astype(np.uint8)
    detected = truth[[468, 473, NOSE, 13, 234, 454], :2] + [3, -2]
    views = [View(photo, detected, posed(assumed, 0), 0, 0), View(photo, detected, None, 90, 0)]

    frontal, profile = fit_sitting(views, {1: outline_distance(photo, cover.astype(np.float32))})
    assert frontal[:, :2] == pytest.approx(views[0].stock[:, :2], abs=1e-3)
    assert off_axis(profile) == pytest.approx(88, abs=4)
    assert np.abs(profile - truth)[MIDLINE, :2].mean() < 1.5
    assert profile[NOSE, 0] - profile[168, 0] == pytest.approx(
        truth[NOSE, 0] - truth[168, 0], abs=2
    )


def test_augmented_points_stay_on_their_pixels_and_a_mirrored_face_is_not_inside_out():
    torch.manual_seed(0)
    points = posed(with_irises(head_model().mean[:468]), 30)
    cutout = np.zeros((VIEW_SIZE, VIEW_SIZE, 4), np.uint8)
    x, y = points[NOSE, :2].round().astype(int)
    cutout[y - 4 : y + 4, x - 4 : x + 4] = 255
    augment = Augmenter(torch.zeros(1, 8, 8, 3), torch.from_numpy(mirror_order()))
    cutouts, labels = torch.from_numpy(cutout), torch.from_numpy(points).float()
    batch = augment(cutouts.expand(24, -1, -1, -1), labels.expand(24, -1, -1), torch.ones(24))

    lit = []
    for index in batch.has_face.nonzero()[:, 0]:
        x, y, _ = batch.points[index, NOSE].int()
        lit.append(batch.pixels[index, y, x].mean() > batch.pixels[index].median() + 30)
        turn = np.degrees(np.arcsin(placement(batch.points[index].numpy())[1][2, 0]))
        assert turn == pytest.approx(-30 if batch.mirrored[index] else 30, abs=1)
    assert np.mean(lit) > 0.85


def test_examples_survive_packing(tmp_path, astronaut):
    pixels, points = astronaut[:256, :256], posed(with_irises(head_model().mean[:468]), 60)
    save_examples([Example(pixels), Example(pixels, points, "fitted")], tmp_path / "some.npz")
    bare, fitted = load_examples(tmp_path / "some.npz")
    assert (bare.points, fitted.kind) == (None, "fitted")
    assert fitted.points == pytest.approx(points, abs=0.3)
    assert np.abs(fitted.pixels - pixels.astype(int)).mean() < 5


def test_photos_become_labels_and_then_weights(tmp_path, finder, astronaut_jpeg, hopper_jpeg):
    photos = tmp_path / "photos"
    photos.mkdir()
    (photos / "astronaut.jpg").write_bytes(astronaut_jpeg)
    (photos / "hopper.jpg").write_bytes(hopper_jpeg)
    label(photos, photos, "none", tmp_path, finder)
    assert {each.kind for each in load_examples(tmp_path / examples.TRAIN)} == {"stock"}

    start = WideMesh().state_dict()
    save_file(start, tmp_path / train.START)
    settings = train.Settings(minutes=0.02, batch=2, renders=4, workers=1, device="cpu")
    train.train(tmp_path, tmp_path / "run", settings, finder.matte)
    trained = load_file(tmp_path / "run" / train.WEIGHTS)
    assert all(each.isfinite().all() for each in trained.values())
    assert not trained["points.weight"].equal(start["points.weight"])
