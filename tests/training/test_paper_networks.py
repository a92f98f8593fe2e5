"""The layers' shapes and the presets' values, against the papers' tables."""

from dataclasses import asdict

import pytest
import torch
from torch import nn

from faceturn_training.models.paper import dgpr_networks, pfa_networks
from faceturn_training.models.paper.resnet import RESNET_101, ResNet
from faceturn_training.models.presets import PRESETS


@pytest.fixture(autouse=True)
def without_storage():
    with torch.device("meta"):
        yield


def built(name):
    return PRESETS[name].build(torch.device("meta"), training=False)


def parameters(network):
    return sum(each.numel() for each in network.parameters())


def outputs(network, kind, *inputs):
    """The channels and side that each layer of a kind gives, in the order that they run."""
    seen = []
    for layer in (each for each in network.modules() if isinstance(each, kind)):
        layer.register_forward_hook(lambda _, __, output: seen.append(tuple(output.shape[1:3])))
    network(*inputs)
    return seen


def picture():
    return torch.empty(2, 3, 128, 128)


def test_the_resnets_have_their_published_sizes():
    assert parameters(ResNet(1000)) == 25_557_032
    assert parameters(ResNet(1000, blocks=RESNET_101)) == 44_549_160


@pytest.mark.parametrize(("name", "code"), [("identity_encoder", 256), ("pose_encoder", 64)])
def test_each_encoder_is_a_resnet_50(name, code):
    encoder = built("pfa-paper").generators[name]
    assert encoder(picture()).shape == (2, code)
    assert parameters(encoder) == 25_557_032 + 2049 * (code - 1000)


def test_pfas_generator_and_critic_are_cr_gans():
    recipe = built("pfa-paper")
    generator, critic = recipe.generators["generator"], recipe.critics["face"]
    codes = torch.empty(2, 256), torch.empty(2, 64)

    ups = outputs(generator, (nn.Unflatten, pfa_networks.UpBlock, nn.Tanh), *codes)
    assert ups == [(512, 4), (512, 8), (256, 16), (128, 32), (64, 64), (64, 128), (3, 128)]
    downs = outputs(critic, (pfa_networks.DownBlock, nn.Linear), picture())
    assert downs == [(64, 64), (128, 32), (256, 16), (512, 8), (512, 4), (1,)]
    layers = [*generator.modules(), *critic.modules()]
    assert {each.kernel_size for each in layers if isinstance(each, nn.Conv2d)} == {(3, 3)}
    assert not any("Norm" in type(each).__name__ for each in critic.modules())
    assert round(parameters(pfa_networks.Generator(128, 64, 128)), -5) == 12_100_000


def test_dgprs_generators_follow_the_tables():
    sketch, face = built("dgpr-paper").generators.values()
    convolutions = nn.Conv2d, nn.ConvTranspose2d
    down = [(64, 128), (128, 64), (256, 32), (512, 16)]
    rest = [(512, 16)] * 12 + [(256, 32), (128, 64), (64, 128), (3, 128)]
    code = torch.empty(2, 13)

    assert outputs(sketch, convolutions, picture(), code) == down + rest
    assert outputs(sketch, nn.Linear, picture(), code) == [(256,), (256,), (24,)]
    attention = [(384, 16), (512, 16)]
    assert outputs(face, convolutions, picture(), picture()) == down + attention + rest
    assert outputs(face, nn.BatchNorm2d, picture(), picture()) == [(512, 16)] * 12
    for network in sketch, face:
        for end in network.down[0][0], network.up[3]:
            assert (end.kernel_size, end.padding, end.padding_mode) == ((7, 7), (3, 3), "reflect")
    assert face.beta.requires_grad


@pytest.mark.parametrize("name", ["sketch", "face"])
def test_dgprs_discriminators_follow_the_table(name):
    critic = built("dgpr-paper").critics[name]
    seen = outputs(critic, (nn.Conv2d, nn.Linear), picture())
    assert seen == [(64, 64), (128, 32), (256, 16), (512, 15), (1, 14), (13,)]


def test_adain_gives_each_channel_the_styles_mean_and_deviation():
    with torch.device("cpu"):
        features = torch.tensor([[[[1.0, 3.0]], [[-10.0, 10.0]]]])
        styled = dgpr_networks.adain(features, torch.tensor([[5.0, 2.0]]))
    assert styled.flatten().tolist() == pytest.approx([3, 7, 3, 7], abs=1e-4)


def test_the_presets_hold_the_papers_values():
    shared = {"batch": 16, "size": 128, "penalty": 10, "decay": False}
    pfa = {"content": 1, "adversarial": 0.005, "regulariser": 0.001}
    sketch = {"adversarial": 0.5, "reconstruction": 10, "smoothing": 1e-10, "pose": 0.01}
    face = {"adversarial": 0.5, "reconstruction": 10, "pose": 0.1, "identity": 10, "pixel": 0.01}
    dgpr = {f"sketch_{term}": value for term, value in (sketch | {"identity": 0.05}).items()}
    dgpr |= {f"face_{term}": value for term, value in face.items()}
    assert (shared | pfa).items() <= asdict(PRESETS["pfa-paper"]).items()
    assert (shared | dgpr).items() <= asdict(PRESETS["dgpr-paper"]).items()

    for name, rate, betas in ("pfa-paper", 5e-4, (0, 0.9)), ("dgpr-paper", 2e-5, (0.5, 0.999)):
        for optimiser in built(name).optimisers.values():
            assert type(optimiser) is torch.optim.Adam
            assert (optimiser.defaults["lr"], optimiser.defaults["betas"]) == (rate, betas)
