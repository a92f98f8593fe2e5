"""The papers' own feature networks, from weights made here in their published layouts."""

from collections import OrderedDict
from dataclasses import replace

import pytest
import torch
from torch import nn

from faceturn_training.errors import TrainingError
from faceturn_training.models.paper.facenet import FaceNet
from faceturn_training.models.paper.pretrained import PUBLISHED, content_networks, identity_networks


def vgg(depths):
    layers, channels = OrderedDict(), 3
    for stage, (depth, width) in enumerate(zip(depths, (64, 128, 256, 512, 512), strict=True), 1):
        for place in range(1, depth + 1):
            layers[f"conv{stage}_{place}"] = nn.Conv2d(channels, width, 3, padding=1)
            layers[f"relu{stage}_{place}"], channels = nn.ReLU(), width
        layers[f"pool{stage}"] = nn.MaxPool2d(2)
    return nn.Sequential(layers)


@pytest.fixture
def hosted(monkeypatch, tmp_path):
    """Each network's usual source is a file here, which does not exist yet."""
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    for name, source in PUBLISHED.items():
        monkeypatch.setitem(PUBLISHED, name, replace(source, url=(tmp_path / name).as_uri()))
    return tmp_path


def test_one_switch_loads_vgg19_and_vggface(hosted):
    torch.manual_seed(0)
    vgg19, vggface = nn.Sequential(*vgg((2, 2, 4, 4, 4))), vgg((2, 2, 3, 3, 3))
    torch.save(vgg19.state_dict(prefix="features."), hosted / "vgg19")
    torch.save(vggface.state_dict(), hosted / "vggface")
    colours = torch.rand(1, 32, 32, 3)
    standard = (colours - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    centred = colours * 255 - torch.tensor([129.186, 104.762, 93.594])
    expected = (
        [vgg19[: layer + 1](standard.permute(0, 3, 1, 2)) for layer in (1, 6, 11, 20, 29)],
        [vggface[: layer + 1](centred.permute(0, 3, 1, 2)) for layer in (1, 6, 11, 18, 25)],
    )

    for network, maps in zip(content_networks("paper"), expected, strict=True):
        got = network(colours.permute(0, 3, 1, 2) * 2 - 1, None)
        torch.testing.assert_close(got, maps, atol=1e-3, rtol=1e-3)


def test_facenet_loads_from_a_file(tmp_path):
    torch.manual_seed(0)
    original, faces = FaceNet().eval(), torch.rand(1, 3, 128, 128)
    state = original.state_dict() | {"logits.bias": torch.zeros(8631)}
    torch.save(state, tmp_path / "facenet.pt")

    (network,) = identity_networks(f"facenet:{tmp_path / 'facenet.pt'}")

    torch.testing.assert_close(network(faces * 2 - 1, None), original(faces))
    assert sum(each.numel() for each in network.parameters()) == 23_482_624
    assert state["repeat_2.9.branch1.2.conv.weight"].shape == (128, 128, 7, 1)
    assert not any(each.requires_grad for each in network.parameters())


@pytest.mark.parametrize("content", [None, b"", b"a web page", {"other": torch.ones(1)}])
@pytest.mark.parametrize(("name", "alternative"), [("vgg19", "resnet18"), ("vggface", "dlib")])
def test_a_missing_or_wrong_network_names_the_alternative(hosted, name, alternative, content):
    if isinstance(content, bytes):
        (hosted / name).write_bytes(content)
    elif content:
        torch.save(content, hosted / name)
    for features in name, f"{name}:{hosted / name}":
        with pytest.raises(TrainingError, match=f"{name}:FILE, or use {alternative}"):
            content_networks(features)


def test_a_missing_facenet_names_the_alternative(hosted):
    with pytest.raises(TrainingError, match="facenet:FILE, or use dlib"):
        identity_networks("paper")
