from pathlib import Path

import numpy as np
import onnxruntime as ort
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from faceturn.runtime.bundle import Bundle
from faceturn.runtime.network import Runtime
from faceturn_export.mediapipe import wheel
from faceturn_export.mediapipe.bundle import write_faces
from faceturn_export.mediapipe.networks import load_networks
from faceturn_export.mediapipe.wide import from_stock
from faceturn_weights import FACES

RECORDED = np.load(Path(__file__).parents[1] / "faces" / "mediapipe_mesh.npz")


@pytest.fixture(scope="module")
def files(request):
    return wheel.read_models(wheel.download(request.config.cache.mkdir("mediapipe")))


@pytest.fixture(scope="module")
def networks(files):
    return load_networks(files)


def faces(side):
    return np.stack([Image.fromarray(each).resize((side, side)) for each in RECORDED["pixels"]])


def test_another_wheel_is_refused(tmp_path):
    (tmp_path / wheel.FILE).write_bytes(b"not Google's")
    with pytest.raises(ValueError, match="download it again"):
        wheel.read_models(tmp_path / wheel.FILE)


@pytest.mark.parametrize("name", ["near_detector", "far_detector", "matte"])
def test_pytorch_matches_litert(name, files, networks):
    network, litert = networks[name], Interpreter(model_content=files[name])
    picture = network.normalise(torch.from_numpy(faces(network.side)[:1]))
    litert.allocate_tensors()
    litert.set_tensor(litert.get_input_details()[0]["index"], picture.permute(0, 2, 3, 1).numpy())
    litert.invoke()
    for ours, theirs in zip(network.body(picture), litert.get_output_details(), strict=True):
        expected = litert.get_tensor(theirs["index"])
        np.testing.assert_allclose(ours.detach().ravel(), expected.ravel(), atol=2e-3, rtol=1e-4)


def test_the_attention_mesh_matches_mediapipe_itself(networks):
    points, _ = networks["mesh"](torch.from_numpy(RECORDED["pixels"]))
    np.testing.assert_allclose(points.detach(), RECORDED["points"], atol=2e-3)


@pytest.mark.parametrize("name", list(wheel.MEMBERS))
def test_each_shipped_graph_matches_pytorch_alone_and_in_a_batch(name, networks):
    pixels, shipped = faces(networks[name].side), Runtime(threads=1).load(Bundle.open(FACES), name)
    expected = networks[name](torch.from_numpy(pixels))
    for count in (1, 2):
        for ours, theirs in zip(shipped(pixels[:count]), expected, strict=True):
            np.testing.assert_allclose(ours, theirs[:count].detach(), atol=2e-3, rtol=1e-4)


def test_gradients_reach_every_weight_of_the_mesh(networks):
    points, logit = networks["mesh"](torch.from_numpy(RECORDED["pixels"]))
    gradients = torch.autograd.grad(points.sum() + logit.sum(), list(networks["mesh"].parameters()))
    assert all(each.isfinite().all() and each.any() for each in gradients)


def test_the_wide_mesh_starts_as_the_stock_one_and_survives_export(networks, tmp_path):
    write_faces({"wide_mesh": from_stock(networks["mesh"])}, tmp_path)
    session = ort.InferenceSession(tmp_path / "wide_mesh.onnx", providers=["CPUExecutionProvider"])
    points, _ = session.run(None, {"pixels": RECORDED["pixels"]})
    unrefined = [1, 10, 152, 234, 454]
    np.testing.assert_allclose(points[:, unrefined], RECORDED["points"][:, unrefined], atol=2e-3)
    assert np.abs(points - RECORDED["points"]).mean() < 1
