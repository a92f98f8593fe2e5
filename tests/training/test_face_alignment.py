"""The optional landmarker. Its published weights are not used: the tests make their own."""

import sys
from dataclasses import astuple, replace

import numpy as np
import pytest
import torch
from PIL import Image

from faceturn import Engine, EngineSettings
from faceturn.errors import NoFace, SetupError
from faceturn.faces.fan import Fan
from faceturn.faces.finder import FaceFinder
from faceturn.faces.lifting import lift
from faceturn.geometry.head.fit import fit_head
from faceturn.geometry.head.parts import LANDMARKS
from faceturn.geometry.head.pose import Pose
from faceturn.geometry.window import Window
from faceturn.runtime.network import Runtime
from faceturn_training.data.prepared import Prepared

SETTINGS = EngineSettings(device="cpu", landmarker="face-alignment")


@pytest.mark.parametrize("turn", [Pose(), Pose(60, -20, 15), Pose(-85, 10, -30)])
@pytest.mark.parametrize("row", [0, 3])
def test_68_points_give_back_the_mesh(prepared, row, turn):
    points = Prepared.open(prepared)[row].points @ turn.matrix().T
    truth, lifted = fit_head(points), lift(points[LANDMARKS])

    centimetres = np.linalg.norm(lifted - points, axis=1) / truth.scale
    assert centimetres.mean() < 0.25 and centimetres[468:].max() < 0.6
    assert astuple(fit_head(lifted).pose) == pytest.approx(astuple(truth.pose), abs=2)


@pytest.fixture
def library(monkeypatch, tmp_path):
    """face-alignment, with nowhere to fetch weights from but this test's folder."""
    module = pytest.importorskip("face_alignment")
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    for name in list(module.api.models_urls):
        monkeypatch.setitem(module.api.models_urls, name, (tmp_path / name).as_uri())
    return module


@pytest.fixture
def blank_weights(library, tmp_path):
    def zeros(network):
        state = network.state_dict().items()
        return {key: torch.zeros((), device="cpu").expand(value.shape) for key, value in state}

    with torch.device("meta"):
        heat, depth = zeros(library.api.FAN(4)), zeros(library.api.ResNetDepth())
    torch.save(heat, tmp_path / "3DFAN-4")
    torch.save({"state_dict": depth}, tmp_path / "depth")


def test_a_network_that_sees_nothing_fits_nothing(blank_weights, astronaut_jpeg):
    with pytest.raises(NoFace, match="cannot be fitted"):
        Engine(SETTINGS).reenact(astronaut_jpeg, yaw=10)


def test_a_torch_without_cuda_is_not_asked_for_it(library, monkeypatch):
    devices = []
    monkeypatch.setattr(library, "FaceAlignment", lambda *_, device, **__: devices.append(device))
    for has_cuda in (False, True):
        monkeypatch.setattr(torch.cuda, "is_available", lambda has_cuda=has_cuda: has_cuda)
        Fan("cuda")
    assert devices == ["cpu", "cuda"]


def test_the_librarys_points_become_prepared_faces(
    library, blank_weights, run, photos, prepared, monkeypatch, tmp_path
):
    """The two networks answer with our own landmarks, as they were trained to encode them."""
    photo = photos / "astronaut" / "c.png"
    pixels, finder = np.asarray(Image.open(photo)), FaceFinder(Runtime())
    detection = finder.detect(pixels, 1)[0]
    points = finder.mesh(pixels, detection).points[LANDMARKS]
    cut, crop, answers = Window.cut, library.api.crop, {}

    def watched_cut(window, pixels, size, *border):
        answers["points"] = window.to_cut(points, size)
        return cut(window, pixels, size, *border)

    def watched_crop(image, centre, scale):
        points = answers["points"]
        flat = torch.tensor(points[None, :, :2])
        maps = library.utils.create_target_heatmap(flat, [centre], [scale])
        answers["maps"] = [library.utils.flip(maps, is_label=True), maps]
        answers["depth"] = torch.tensor(-points[None, :, 2]) * 256 / (200 * float(scale))
        return crop(image, centre, scale)

    monkeypatch.setattr(Window, "cut", watched_cut)
    monkeypatch.setattr(library.api, "crop", watched_crop)
    monkeypatch.setattr(library.api.FAN, "forward", lambda *_: answers["maps"].pop())
    monkeypatch.setattr(library.api.ResNetDepth, "forward", lambda *_: answers["depth"])
    run("prepare", photo, "--out", tmp_path / "out", "--landmarker", "face-alignment")

    theirs, ours = Prepared.open(tmp_path / "out"), Prepared.open(prepared)
    assert theirs.index == replace(ours.index, landmarker="face-alignment")
    assert theirs.poses[0] == pytest.approx(ours.poses[2], abs=3)
    assert np.abs(theirs[0].points - ours[2].points)[:, :2].mean() < 2
    assert np.abs(theirs[0].pixels - ours[2].pixels.astype(float)).mean() < 20


def test_missing_weights_are_explained(library):
    with pytest.raises(SetupError, match="hub/checkpoints"):
        Engine(SETTINGS)


def test_a_missing_extra_is_explained(run, photos, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "face_alignment", None)
    output = run(
        "prepare", photos, "--out", tmp_path / "out", "--landmarker=face-alignment", code=1
    )
    assert "[face-alignment]" in output and not (tmp_path / "out").exists()
