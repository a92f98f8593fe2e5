"""What a step of each paper preset computes, and what it may change."""

import math
from copy import deepcopy

import numpy as np
import pytest
import torch
from pytest import approx
from torch import nn

from faceturn_training.data.prepared import Prepared
from faceturn_training.models.paper.pfa import RECONSTRUCTION, TRANSFORMATION
from faceturn_training.models.presets import choose

SMALL = "size=64", "width=2", "batch=2"
PFA = *SMALL, "blocks=1,1", "features=pixels"
DGPR = *SMALL, "features=none", "steepest=90"


def built(name, *values):
    torch.manual_seed(0)
    return choose(name, {}, values).build(torch.device("cpu"), training=True)


def drawn(recipe, prepared, mixture=0, size=2):
    return recipe.mixtures(Prepared.open(prepared))[mixture].batch(np.random.default_rng(0), size)


def changed_by(step, recipe):
    """The networks in which a weight or a running statistic has moved."""
    groups = {"G": recipe.generators, "D": recipe.critics, "F": recipe.pretrained}
    everything = nn.ModuleDict(groups)
    before = deepcopy(everything.state_dict())
    step()
    moved = (key for key, value in everything.state_dict().items() if not value.equal(before[key]))
    return {".".join(key.split(".")[:2]) for key in moved}


class Formula(nn.Module):
    def __init__(self, formula):
        super().__init__()
        self.formula, self.weight = formula, nn.Parameter(torch.tensor([3.0, 4.0]))

    def forward(self, *inputs):
        return self.formula(*inputs)


def level(pictures):
    return pictures.mean((1, 2, 3))[:, None]


def flat(levels):
    return torch.as_tensor(levels).view(-1, 1, 1, 1).expand(-1, 3, 4, 4)


def as_bytes(*levels):
    return torch.tensor([(each + 1) * 127.5 for each in levels]).round().byte().view(1, 2, 1, 1, 1)


def test_each_sub_path_freezes_one_encoder(prepared, loss_weights):
    recipe = built("pfa-paper", *PFA, "features=resnet18,dlib")
    batch, learners = drawn(recipe, prepared), ["G.pose_encoder", "G.identity_encoder"]
    # The second round has momentum and stale gradients that could move a frozen encoder.
    for path in [RECONSTRUCTION, TRANSFORMATION] * 2:
        changed = changed_by(lambda path=path: recipe.step((path, batch)), recipe)
        assert changed == {learners[path], "G.generator", "D.face"}


def test_the_sub_paths_are_equally_likely_and_only_one_pairs_strangers(prepared):
    data, recipe = Prepared.open(prepared), built("pfa-paper", *PFA)
    faces = recipe.mixtures(data)[0].faces
    rows = {faces[row]["face"].tobytes(): row for row in range(len(data))}
    matches = {RECONSTRUCTION: [], TRANSFORMATION: []}
    for _, (path, batch) in zip(range(200), recipe.batches(data, 0, 0), strict=False):
        source, driver = (rows[face.numpy().tobytes()] for face in batch["face"][0])
        assert source != driver
        matches[path].append(data.people[source] == data.people[driver])
    assert all(matches[TRANSFORMATION]) and not all(matches[RECONSTRUCTION])
    assert len(matches[RECONSTRUCTION]) == approx(100, abs=20)


@pytest.fixture
def pfa_by_formula():
    """G(a, p) = 10 a + p, on flat pictures: x_S = 1, x_D = 2, l_S = 3 and l_D = 5."""
    recipe = built("pfa-paper", *PFA)
    recipe.generators["identity_encoder"] = Formula(level)
    recipe.generators["pose_encoder"] = Formula(level)
    recipe.generators["generator"] = Formula(lambda a, p: flat(10 * a + p))
    recipe.critics["face"] = Formula(lambda x: 2 * level(x))
    return recipe, flat([1.0, 2.0]), flat([3.0, 5.0])


def test_the_transformation_sub_path_is_eq_12(pfa_by_formula):
    recipe, faces, drawings = pfa_by_formula
    made = recipe.transformation(faces, drawings)
    assert recipe.losses(made, faces, None) == {
        "content": approx((abs(13 - 1) + abs(15 - 2)) / 1.5),
        "adversarial": approx(0.005 * -30),
        "regulariser": torch.tensor(0.001) * 5,
    }
    assert made.learner is recipe.generators["identity_encoder"]
    critic = {k: v.item() for k, v in recipe.critic_losses(faces[1:], made.judged).items()}
    assert critic == approx({"critic": 30 - 4, "penalty": 10 * (2 / math.sqrt(48) - 1) ** 2})


def test_the_reconstruction_sub_path_is_eq_11(pfa_by_formula):
    recipe, faces, drawings = pfa_by_formula
    made = recipe.reconstruction(*(each.repeat_interleave(500, 0) for each in (faces, drawings)))
    noise = (level(made.judged) - 5) / 10

    assert level(made.compared).flatten().tolist() == [13] * 500 + [25] * 500
    assert noise.quantile(torch.tensor([0, 0.25, 1])).tolist() == approx([-1, -0.5, 1], abs=0.1)
    assert made.learner is recipe.generators["pose_encoder"]


@pytest.mark.parametrize("twins", ["target", "cycle"])
def test_dgprs_losses_are_the_tables(twins):
    """G_m(m, c) = m + the pose's number, G_t(x, m) = x + m, and D(x) = x with fixed odds."""
    recipe = built("dgpr-paper", *DGPR, "yaws=-15,0,15", f"twins={twins}")
    recipe.generators["sketch"] = Formula(lambda m, c: m + c.argmax(1))
    recipe.generators["face"] = Formula(lambda x, m: x + m)
    odds = torch.tensor([[1.0, 2.0, 5.0]]).log()
    for name in "sketch", "face":
        recipe.critics[name] = Formula(lambda x: (level(x), odds.expand(len(x), 3)))
    recipe.pretrained.append(Formula(lambda x, landmarks: 3 * level(x)))
    x, y, m_x, m_y, (c_x, c_y) = 0.2, 1.0, -0.6, -1.0, torch.eye(3)[1:, None]
    batch = {"face": as_bytes(x, y), "detail": as_bytes(m_x, m_y)}
    batch = {name: each.expand(1, 2, 4, 4, 3) for name, each in batch.items()}
    m_f, m_cycled, f, x_cycled = 1.4, 2.4, 1.6, 4.0

    trips = recipe.trips(recipe.generators, batch | {"code": torch.stack([c_x, c_y], 1)})
    losses = recipe.losses(trips, c_y, torch.zeros(1, 2, 68, 2)) | recipe.critic_losses(trips, c_x)

    errors = (m_f - m_y, f - y) if twins == "target" else (m_cycled - m_x, x_cycled - x)
    penalty = 0.5 * 10 * (1 / math.sqrt(48) - 1) ** 2
    assert {name: loss.item() for name, loss in losses.items()} == approx(
        {
            "sketch_adversarial": 0.5 * -m_f,
            "sketch_reconstruction": 10 * errors[0] ** 2,
            "sketch_smoothing": 0,
            "sketch_pose": 0.01 * math.log(8 / 5),
            "sketch_identity": 0.05 * (m_cycled - m_x),
            "face_adversarial": 0.5 * -f,
            "face_reconstruction": 10 * errors[1] ** 2,
            "face_pose": 0.1 * math.log(8 / 5),
            "face_identity": 10 * ((3 * f - 3 * x) ** 2 + x_cycled - x),
            "face_pixel": 0.01 * (f - y),
            "sketch_critic": 0.5 * (m_f - m_x),
            "sketch_penalty": penalty,
            "sketch_classifier": 0.01 * math.log(8 / 2),
            "face_critic": 0.5 * (f - x),
            "face_penalty": penalty,
            "face_classifier": 0.1 * math.log(8 / 2),
        },
        rel=1e-4,
    )


def test_dgprs_discriminators_move_first_and_then_its_generators(prepared, loss_weights):
    recipe, changes = built("dgpr-paper", *DGPR, "features=dlib", "precision=bf16"), []
    descend = recipe.descend
    recipe.descend = lambda *how: changes.append(changed_by(lambda: descend(*how), recipe)) or {}
    recipe.step((0, drawn(recipe, prepared)))
    assert changes == [{"D.sketch", "D.face"}, {"G.sketch", "G.face"}]


def test_each_of_dgprs_generators_learns_only_from_its_own_losses(prepared):
    recipe = built("dgpr-paper", *DGPR)
    batch = drawn(recipe, prepared)
    losses = recipe.losses(recipe.trips(recipe.generators, batch), batch["code"][:, 1], None)
    for name, loss in losses.items():
        recipe.generators.zero_grad()
        loss.backward(retain_graph=True)
        networks = recipe.generators.items()
        assert [key for key, each in networks if each.up[3].weight.grad is not None] == [
            name.partition("_")[0]
        ]


@pytest.mark.parametrize(
    ("preset", "value", "message"),
    [
        ("pfa-paper", "size=100", "size must be"),
        ("pfa-paper", "blocks=1.5", "Cannot read"),
        ("pfa-paper", "features=facenet", "vgg19[:FILE]"),
        ("dgpr-paper", "detail=edges", "sketch, landmarks, none"),
        ("dgpr-paper", "yaws=15,30", "must hold 0"),
    ],
)
def test_a_bad_value_is_explained(run, prepared, tmp_path, preset, value, message):
    assert message in run(
        "train", preset, "--data", prepared, "--out", tmp_path, "--set", value, code=1
    )


def test_data_without_pairs_is_explained(run, photos, tmp_path):
    run("prepare", photos / "astronaut", "--out", tmp_path / "loose")
    options = "--data", tmp_path / "loose", "--out", tmp_path / "run", *(f"--set={v}" for v in PFA)
    assert "two photos of one person" in run("train", "pfa-paper", *options, code=1)
