import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from faceturn.faces.mesh import NOSE
from faceturn.geometry.head.model import head_model
from faceturn.geometry.head.parts import EYES, LANDMARKS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.warp.raster import rasterise
from faceturn_training.data.augment import Backgrounds, framed
from faceturn_training.data.rendering import render
from faceturn_training.mesh import examples, train
from faceturn_training.mesh.crops import random_crop
from faceturn_training.mesh.examples import Example, load_examples, save_examples
from faceturn_training.mesh.label import label
from faceturn_training.mesh.match import matched
from faceturn_training.mesh.multiview import MIDLINE, fit_views
from faceturn_training.mesh.shape import off_axis, placement, with_irises
from faceturn_training.mesh.synthetic import LabelledCut, turned_at_random
from faceturn_training.mesh.views import VIEW_SIZE, MeshView, outline_distance
from faceturn_training.trainer.schedule import TrainingBudget
from faceturn_training.trainer.start import RunConfig

SHIPPED_MESH = Path(__file__).parents[2] / "weights" / "checkpoints" / train.WEIGHTS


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
    views = [
        MeshView(photo, detected, posed(assumed, 0), 0, 0),
        MeshView(photo, detected, None, 90, 0),
    ]

    frontal, profile = fit_views(views, {1: outline_distance(photo, cover.astype(np.float32))})
    assert frontal[:, :2] == pytest.approx(views[0].stock[:, :2], abs=1e-3)
    assert off_axis(profile) == pytest.approx(88, abs=4)
    assert np.abs(profile - truth)[MIDLINE, :2].mean() < 1.5
    assert profile[NOSE, 0] - profile[168, 0] == pytest.approx(
        truth[NOSE, 0] - truth[168, 0], abs=2
    )


def test_augmented_points_stay_on_their_pixels_and_a_mirrored_face_is_not_inside_out():
    rng, points = np.random.default_rng(0), posed(with_irises(head_model().mean[:468]), 30)
    pixels = np.zeros((VIEW_SIZE, VIEW_SIZE, 3), np.uint8)
    x, y = points[NOSE, :2].round().astype(int)
    pixels[y - 4 : y + 4, x - 4 : x + 4] = 255
    cut = LabelledCut(pixels, pixels[..., 0], points)
    crops = [random_crop(cut, 1, Backgrounds(), rng) for _ in range(24)]

    lit, turns = [], set()
    for crop in (each for each in crops if each.has_face):
        x, y, _ = crop.points[NOSE].astype(int)
        lit.append(crop.pixels[y, x].mean() > np.median(crop.pixels) + 30)
        scale, rotation, shift = placement(crop.points)
        face = ((crop.points - shift) @ rotation / scale)[:468]
        assert face == pytest.approx(head_model().mean[:468], abs=0.01)
        turns.add(round(np.degrees(np.arcsin(rotation[2, 0]))))
    assert turns == {-30, 30}
    assert np.mean(lit) > 0.85


@pytest.fixture(scope="module")
def labelled(tmp_path_factory, finder, astronaut_jpeg, hopper_jpeg):
    photos, out = tmp_path_factory.mktemp("photos", numbered=False), tmp_path_factory.mktemp("mesh")
    (photos / "astronaut.jpg").write_bytes(astronaut_jpeg)
    (photos / "hopper.jpg").write_bytes(hopper_jpeg)
    label(photos, photos, "none", out, finder)
    return out


@pytest.fixture(scope="module")
def cut(labelled, finder):
    example = load_examples(labelled / examples.TRAIN)[0]
    return LabelledCut.of(example.pixels, finder.matte(example.pixels), example.points)


def test_a_renders_points_lie_on_its_face(cut, finder):
    rng = np.random.default_rng(0)
    renders = [turned_at_random(cut, rng) for _ in range(16)]
    assert max(off_axis(each.points) for each in renders) > 70

    mild = min(renders, key=lambda each: off_axis(each.points))
    found = finder.stock_mesh(mild.pixels, finder.detect(mild.pixels, 1)[0])
    assert np.abs(found.points - mild.points)[LANDMARKS, :2].mean() < 2.5


def test_matching_slides_a_profiles_features_onto_the_photo(cut):
    view = framed(cut, flip=False, roll=0)
    profile = render(view, replace(Target.of(view.head), pose=Pose(75)))
    truth = profile.head.project(with_irises(view.head.face))
    wrong = truth + np.array([0, 2.5, 0])

    errors = np.abs(matched(profile.pixels, wrong, cut) - truth)[EYES[0].ravel(), :2]

    assert errors[:, 1].mean() < 1.25


def test_examples_survive_packing(tmp_path, astronaut):
    pixels, points = astronaut[:256, :256], posed(with_irises(head_model().mean[:468]), 60)
    save_examples([Example(pixels), Example(pixels, points, "fitted")], tmp_path / "some.npz")
    bare, fitted = load_examples(tmp_path / "some.npz")
    assert (bare.points, fitted.kind) == (None, "fitted")
    assert fitted.points == pytest.approx(points, abs=0.3)
    assert np.abs(fitted.pixels - pixels.astype(int)).mean() < 5


def test_labels_become_weights_in_a_run_that_resumes(labelled, tmp_path, finder, capsys):
    stored = load_examples(labelled / examples.TRAIN)
    assert {each.kind for each in stored} == {"stock"}
    data = shutil.copytree(labelled, tmp_path / "data")
    save_examples([*stored, Example(stored[0].pixels)], data / examples.TRAIN)
    shutil.copy(SHIPPED_MESH, data / train.START)
    values = ["batch=2", "renders=4", "rate=1e-4"]
    config = RunConfig("wide_mesh", data, tmp_path / "run", TrainingBudget(2), values, "cpu")

    train.train(config, finder.matte)
    assert "Labelled 1 of 1 more photos" in capsys.readouterr().out
    earlier = load_file(tmp_path / "run" / train.WEIGHTS)
    (data / train.START).unlink()
    record = train.train(replace(config, budget=TrainingBudget(3), assignments=[]), finder.matte)

    assert "Resuming wide_mesh at step 2" in capsys.readouterr().out and record.images == 6
    trained, start = load_file(tmp_path / "run" / train.WEIGHTS), load_file(SHIPPED_MESH)
    assert not trained["points.weight"].equal(earlier["points.weight"])
    torch.testing.assert_close(trained, start, atol=0.01, rtol=0.01, check_dtype=False)
