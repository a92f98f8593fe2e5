import dlib
import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from faceturn.geometry.head.fit import fit_head
from faceturn.geometry.head.parts import LANDMARKS
from faceturn.geometry.head.pose import Pose
from faceturn_training.data.prepared import Prepared
from faceturn_training.losses.features import ContentFeatures
from faceturn_training.losses.identity import Recogniser, chips, dlib_model_file


def tensor(pixels):
    return torch.tensor(pixels).permute(2, 0, 1)[None] / 255


@pytest.fixture(scope="module")
def recogniser(loss_weights):
    return Recogniser()


@pytest.fixture(scope="module")
def faces(prepared):
    portraits = list(Prepared.open(prepared))
    landmarks = np.stack([each.points[LANDMARKS, :2] for each in portraits])
    return torch.cat([tensor(each.pixels) for each in portraits]), torch.tensor(landmarks)


def test_the_port_and_its_chips_agree_with_dlib(recogniser, prepared, faces):
    pixels = Prepared.open(prepared)[2].pixels
    points = dlib.shape_predictor(
        str(dlib_model_file().with_name("shape_predictor_5_face_landmarks.dat"))
    )
    chip = dlib.get_face_chip(pixels, points(pixels, dlib.get_frontal_face_detector()(pixels)[0]))
    theirs = dlib.face_recognition_model_v1(str(dlib_model_file())).compute_face_descriptor(chip)
    theirs = torch.tensor(list(theirs))

    assert (recogniser(tensor(chip))[0] - theirs).norm() < 0.005
    assert (recogniser(chips(*faces))[0][2] - theirs).norm() < 0.2


def test_it_tells_the_two_people_apart(recogniser, faces):
    embeddings, _ = recogniser(chips(*faces))
    same = torch.block_diag(torch.ones(3, 3), torch.ones(3, 3)).bool()
    assert torch.equal(torch.cdist(embeddings, embeddings) < 0.6, same)


def test_gradients_reach_the_face_under_autocast(recogniser, faces):
    pictures, landmarks = (each[:1] for each in faces)
    pictures = pictures.to(memory_format=torch.channels_last).requires_grad_()
    with torch.autocast("cpu", torch.bfloat16):
        cut = chips(pictures, landmarks)
        embedding, _ = recogniser(cut)
    embedding.square().sum().backward()

    assert torch.equal(cut, chips(pictures, landmarks))
    assert (embedding - recogniser(cut)[0]).norm() < 0.05
    x, y = landmarks[0, 30].int()
    assert pictures.grad[0, :, y - 4 : y + 4, x - 4 : x + 4].any()
    assert not pictures.grad[0, :, :8].any()


def test_a_profiles_chip_keeps_its_size_and_stays_upright(prepared):
    head = fit_head(Prepared.open(prepared)[0].points)
    views = [head.project(head.face[LANDMARKS], Pose(yaw))[:, :2] for yaw in (0, 60, 90, -90)]
    places = torch.stack(torch.meshgrid(*[torch.arange(256.0)] * 2, indexing="xy"))

    cut = chips(places.expand(4, -1, -1, -1), torch.tensor(np.stack(views)))

    across, down = (cut[:, :, 100, 75] - cut[:, :, 50, 75]).T
    assert ((down / down[0] - 1).abs() < 0.2).all()
    assert (across.abs() < 0.3 * down).all()


def test_content_features_fold_the_hubs_normalisation_and_download_once(tmp_path, monkeypatch):
    hub = {}
    for name, conv in ContentFeatures(pretrained=False).named_modules():
        if isinstance(conv, nn.Conv2d):
            norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
            hub[f"{name}.weight"] = conv.weight.detach()
            for key in "weight", "bias", "running_mean", "running_var":
                hub[f"{norm}.{key}"] = torch.rand(conv.out_channels) + 0.5
    save_file(hub, tmp_path / "hub.safetensors")
    monkeypatch.setenv("FACETURN_LOSS_WEIGHTS", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_: tmp_path / "hub.safetensors")
    ContentFeatures()
    (tmp_path / "hub.safetensors").unlink()
    network, pictures = ContentFeatures(), torch.rand(2, 3, 64, 64)

    maps = network(pictures)

    assert [each.shape[2] for each in maps] == [32, 16, 8, 4]
    stem = nn.functional.conv2d(
        (pictures - network.mean) / network.deviation, hub["conv1.weight"], stride=2, padding=3
    )
    statistics = (hub[f"bn1.{key}"] for key in ("running_mean", "running_var", "weight", "bias"))
    expected = nn.functional.batch_norm(stem, *statistics).relu()
    torch.testing.assert_close(maps[0], expected, atol=0.01, rtol=0.01)
    assert not maps[0].requires_grad
