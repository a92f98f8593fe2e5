import json
import math

import numpy as np
import pytest
import torch
from pytest import approx

from faceturn_training.data.prepared import Prepared
from faceturn_training.errors import TrainingError
from faceturn_training.experiments import ablations, quality
from faceturn_training.experiments.arcface import arcface_logits, focal_loss
from faceturn_training.experiments.pair_lists import Pair, fold_accuracies, read_pairs
from faceturn_training.models.paper.resnet import ResNet
from faceturn_training.models.presets import choose

SMALL = "--set=size=64", "--set=width=2", "--set=batch=2", "--workers=0", "--device=cpu"


def report(folder):
    return json.loads((folder / "report.json").read_text())


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return [root / name for name in names]


def test_arcface_adds_its_margin_to_the_own_angle_alone():
    logits = arcface_logits(torch.tensor([[0.5, 0.2], [0.1, -0.99]]), torch.tensor([0, 1]), 10, 0.5)
    expected = [10 * math.cos(math.pi / 3 + 0.5), 2, 1, 10 * (-0.99 - 0.5 * math.sin(0.5))]
    assert logits.flatten().tolist() == approx(expected, rel=1e-5)


def test_focal_loss_discounts_the_sure():
    loss = focal_loss(torch.tensor([[3.0, 1.0], [3.0, 1.0]]).log(), torch.tensor([0, 1]), 2)
    assert loss.item() == approx((0.25**2 * math.log(4 / 3) + 0.75**2 * math.log(4)) / 2)


def test_a_folds_threshold_comes_from_the_other_folds():
    scores, same = np.tile([0.8, 0.2], 10), np.tile([1.0, 0.0], 10)
    scores[:2] = 0.15, 0.1
    assert fold_accuracies(scores, same) == [0.5] + [1.0] * 9


def test_lfws_list_and_plain_lists_are_read(tmp_path):
    one, two, other = touch(tmp_path, "A_B/A_B_0001.jpg", "A_B/A_B_0012.jpg", "C/C_0001.jpg")
    lines = "A_B\t1\t12\nA_B\t12\tC\t1\nC/C_0001.jpg A_B/A_B_0001.jpg 0\n"
    (tmp_path / "pairs.txt").write_text("10\t300\n" + lines * 4)
    expected = [Pair(one, two, True), Pair(two, other, False), Pair(other, one, False)]
    assert read_pairs(tmp_path / "pairs.txt") == expected * 4


@pytest.mark.parametrize("form", ["{} {} {}", "{}\t{}\t{} ", '"{}" "{}" {}', "{},{},{}"])
def test_a_list_may_have_a_byte_order_mark_and_spaces_in_its_paths(tmp_path, form):
    names = "Ann Lee/a 1.jpg", "Ann Lee/b.PNG", "Zoë/c.jpg"
    one, two, other = touch(tmp_path, *names)
    lines = [form.format(names[0], names[1], 1), "", form.format(names[2], names[0], 0)]
    (tmp_path / "pairs.txt").write_bytes("\r\n".join(lines * 5).encode("utf-8-sig"))
    assert read_pairs(tmp_path / "pairs.txt") == [Pair(one, two, True), Pair(other, one, False)] * 5


def test_cfps_protocol_is_read_fold_by_fold(tmp_path):
    names = [f"Data/Images/00{n}/{view}/01.jpg" for view in ("frontal", "profile") for n in (1, 2)]
    photos, protocol = touch(tmp_path, *names), tmp_path / "Protocol"
    for fold in range(1, 11):
        same, different = touch(protocol / f"Split/FP/{fold:02d}", "same.txt", "diff.txt")
        same.write_text("1,1\n")
        different.write_text("2,1\n")
    for view, (first, second) in ("F", names[:2]), ("P", names[2:]):
        (protocol / f"Pair_list_{view}.txt").write_text(f"1 ../{first}\n2 ../{second}\n")

    pairs = read_pairs(protocol / "Split" / "FP")

    found = [(pair.first.resolve(), pair.second.resolve(), pair.same) for pair in pairs]
    assert found == [(photos[1], photos[2], False), (photos[0], photos[2], True)] * 10


@pytest.mark.parametrize(
    ("text", "message"),
    [("a.jpg b.jpg\n", "line 1"), ("A 1 2\n", "10 pairs"), ("A 1 2\nA 1 B 1\n" * 5, "not exist")],
)
def test_a_bad_list_is_explained(tmp_path, text, message):
    (tmp_path / "pairs.txt").write_text(text)
    with pytest.raises(TrainingError, match=message):
        read_pairs(tmp_path / "pairs.txt")


def test_the_verification_study_learns_and_resumes(run, turned_photos, photos, tmp_path):
    command = "experiment", "verification", turned_photos, "--pairs", photos, "--out", tmp_path
    command += "--seeds=1", *SMALL, "--set=batch=6", "--set=blocks=1", "--set=width=8"

    output = run(*command, "--steps=25")

    assert "none (6 pictures)" in output and "s3 (12 pictures)" in output
    first = report(tmp_path)
    assert list(first) == ["none", "s1", "s2", "s3"]
    assert all(runs[0][str(photos)] >= 80 for runs in first.values())
    (tmp_path / "accuracies" / "s2.0.json").unlink()
    assert "Resuming arcface at step 25" in run(*command, "--steps=25")
    assert report(tmp_path) == first
    assert "other options" in run(*command, "--steps=26", code=1)


@pytest.mark.parametrize("variant", ablations.VARIANTS)
def test_each_ablation_leaves_out_its_part(variant, turned, loss_weights):
    values = ["size=64", "width=2", "batch=2", *ablations.VARIANTS[variant]]
    recipe = choose("dgpr-paper", {}, values).build(torch.device("cpu"), training=True)
    _, batch = next(recipe.batches(Prepared.open(turned), 0, 0))
    losses = recipe.step((0, batch))

    has = {
        "no-sketch-generator": "sketch" in recipe.generators,
        "no-pose-classifier": any(losses[name] for name in ("face_pose", "face_classifier")),
        "no-identity-term": len(recipe.pretrained) == 1,
        "landmarks": "detail" not in batch or batch["detail"].float().mean() > 128,
    }
    assert {name for name, part in has.items() if not part} == {variant} - {"dgpr"}


def test_the_ablations_report_rank_1_by_yaw(run, turned, loss_weights, tmp_path, monkeypatch):
    monkeypatch.setattr(ablations, "VARIANTS", {"no-sketch-generator": ["detail=none"]})
    data = "--data", turned, "--held-out", turned, "--out", tmp_path
    output = run("experiment", "ablations", *data, "--steps=1", "--seeds=1", *SMALL)

    assert "30 (4)" in output
    rows = {row["model"]: row["figures"] for row in report(tmp_path)["rows"] if row["by"] == "all"}
    assert rows["untouched"]["rank1"] == 1
    assert rows["no-sketch-generator.0"]["psnr"] < rows["bare-warp"]["psnr"]


def test_guidance_gives_both_presets_the_same_time(run, turned, loss_weights, tmp_path):
    data = "--data", turned, "--held-out", turned, "--out", tmp_path
    options = "--minutes=0.002", "--clock=cpu", "--seeds=1", "--trials=2", "--set-guided=batch=1"
    run("experiment", "guidance", "dgpr", *data, *options, *SMALL, "--set=detail=none")

    figures = report(tmp_path)
    runs = {
        name: (each["preset"], each["budget"]["minutes"]) for name, each in figures["runs"].items()
    }
    assert runs == {"guided.0": ("dgpr", 0.002), "unguided.0": ("dgpr-paper", 0.002)}
    answered = {row["model"]: row["figures"]["answered"] for row in figures["rows"]}
    assert (answered["guided.0"], answered["unguided.0"]) == (1, 0)


def test_frontalized_faces_are_nearer_to_frontal_ones_by_fid(run, turned, tmp_path, monkeypatch):
    torch.manual_seed(0)
    network = ResNet(10, width=2, blocks=(1, 1))
    network.conv1.weight.data *= 100
    monkeypatch.setenv("FACETURN_LOSS_WEIGHTS", str(tmp_path))
    monkeypatch.setattr(quality, "ResNet", lambda _: ResNet(10, width=2, blocks=(1, 1)))
    monkeypatch.setattr(quality, "hub_weights", lambda _: network.state_dict())

    output = run("experiment", "quality", "--held-out", turned, "--out", tmp_path, "--model=dgpr")

    assert "ResNet-50" in output
    models = report(tmp_path)["models"]
    assert models["bare-warp"]["fid"] < models["untouched"]["fid"]
    assert models["dgpr"]["faces"] == 4 and models["dgpr"]["is"] >= 1 - 1e-6
