import json
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from faceturn.errors import PoseOutOfRange
from faceturn.faces.finder import FaceFinder
from faceturn.runtime.network import Runtime
from faceturn_export.onnx_file import write_onnx
from faceturn_training.data.prepared import Prepared
from faceturn_training.evaluate import measures
from faceturn_training.evaluate.evaluator import Evaluator, Method
from faceturn_training.evaluate.measures import FittedPicture
from faceturn_training.evaluate.recognisers import ArcFace, Dlib
from faceturn_training.evaluate.report import summarise, tables
from faceturn_training.evaluate.sheets import TILE, contact_sheet
from faceturn_training.evaluate.trials import Task, Trial, Trials, draw_trials

pytestmark = pytest.mark.usefixtures("loss_weights")


@pytest.fixture(scope="module")
def data(prepared):
    return Prepared.open(prepared)


@pytest.fixture(scope="module")
def thumbnail_recogniser(tmp_path_factory):
    path = tmp_path_factory.mktemp("recogniser") / "thumbnail.onnx"
    network = nn.Sequential(nn.AvgPool2d(8), nn.Flatten())
    write_onnx(network, {"face": torch.zeros(2, 3, 112, 112)}, ["embedding"], path)
    return path


class Listing(SimpleNamespace):
    angles = Prepared.angles

    def __len__(self):
        return len(self.people)


def test_trials_take_people_in_turn_and_pair_them_rightly():
    people = np.array(["many"] * 60 + ["few"] * 3 + ["single", "askew", "askew"])
    yaws = np.array([0, 31, -44] * 21 + [3, 40, 50], float)
    nominal = np.full((66, 2), np.nan)
    nominal[62, 0] = -90
    data = Listing(people=people, poses=np.outer(yaws, [1, 0, 0]), nominal=nominal)

    drawn = draw_trials(data, count=8, seed=1)

    assert drawn == draw_trials(data, count=8, seed=1)
    assert sorted(people[drawn.gallery]) == ["few", "many", "single"]
    assert len({people[trial.source] for trial in drawn.trials[:4]}) == 4
    for trial in drawn.trials:
        assert (trial.source == trial.other) == (trial.task is Task.WILD)
        assert (people[trial.source] == people[trial.other]) == (trial.task is not Task.OTHER)
        assert abs(yaws[trial.source] - yaws[trial.other]) <= 55
    probes = {each.source: each.band for each in drawn.trials if each.task is Task.FRONTAL}
    assert (len(probes), probes[61], probes[62]) == (8, 30, 90)
    assert {each.source for each in drawn.trials if each.task is Task.WILD} == {64, 65}


def test_figures_and_sheet_tell_the_right_answer_from_wrong_ones(data):
    def refuse(source, target):
        raise PoseOutOfRange("too far")

    drawers = {
        "truth": lambda *_: FittedPicture.of(data[0]),
        "stranger": lambda *_: FittedPicture.of(data[3]),
        "blank": lambda face, _: FittedPicture(np.full((256, 256, 3), 255, np.uint8), face.head),
        "refuser": refuse,
    }
    methods = [Method(name, frozenset(Task), draw) for name, draw in drawers.items()]
    trials = [
        Trial(Task.SAME, 2, 0, 15),
        Trial(Task.FRONTAL, 1, 0, 30),
        Trial(Task.OTHER, 3, 0, 15),
    ]
    evaluator = Evaluator(data, Trials(trials, [0, 3]), FaceFinder(Runtime()), Dlib(), refits=True)

    same, frontal = (list(evaluator.run(trial, methods)) for trial in trials[:2])

    truth, stranger, blank, refuser = (result.figures for result in same)
    assert truth["likeness"] > 0.9 and abs(stranger["likeness"]) < 0.3
    assert truth["ssim"] > 0.8 > stranger["ssim"] and truth["psnr"] > 25 > stranger["psnr"]
    assert truth["pose_error"] < 1.5
    assert truth["expression_error"] < stranger["expression_error"] / 2
    assert blank == refuser == {"answered": 0}
    assert [result.figures["rank1"] for result in frontal] == [1, 0, 0, 0]
    report = "\n".join(tables(summarise(same + frontal), set(Task)))
    assert "| rank-1 by yaw | 30     |" in report and "| truth         | 100.0% |" in report

    sheet = np.asarray(contact_sheet(data, same))
    refused_tile, blank_tile = (sheet[TILE // 2, int(TILE * place)] for place in (2.5, 5.5))
    assert refused_tile.max() == 0 and blank_tile.min() > 250


def test_lightness_follows_the_skin_and_not_the_background(data):
    portrait = data[0]
    person = portrait.matte[..., None] > 0.5
    dim_skin, dim_room = (
        replace(portrait, fine=np.where(dimmed, portrait.pixels // 2, portrait.pixels))
        for dimmed in (person, ~person)
    )
    real = FittedPicture.of(portrait)
    assert measures.lightness(FittedPicture.of(dim_room)) == measures.lightness(real)
    assert measures.drift(FittedPicture.of(dim_skin), real)["skin_drift"] < -25


def test_drift_names_the_feature_that_changed(data):
    real = FittedPicture.of(data[0])
    face, pixels = real.head.face.copy(), real.pixels.copy()
    face[measures.SPANS[1], 0] *= 0.9
    for eye in real.head.landmarks[36:48, :2].reshape(2, 6, 2):
        cv2.circle(pixels, eye.mean(0).astype(int), round(real.head.scale), (0, 90, 255), -1)
    narrow = measures.drift(replace(real, head=replace(real.head, face=face)), real)
    assert narrow == pytest.approx(dict.fromkeys(narrow, 0) | {"nose_drift": -10}, abs=1e-3)
    blue = measures.drift(replace(real, pixels=pixels), real)
    assert blue.pop("eye_drift") > 40 and not any(blue.values())


def test_an_onnx_recogniser_sees_aligned_faces(data, thumbnail_recogniser):
    embed = ArcFace(thumbnail_recogniser, "rgb")
    plain, tilted, stranger = (embed(FittedPicture.of(data[row])) for row in (0, 2, 3))
    assert plain @ tilted > 0.97 > plain @ stranger
    assert ArcFace(thumbnail_recogniser, "bgr255")(FittedPicture.of(data[0])).min() >= 0


def test_the_command_reports_a_shipped_model_beside_the_baselines(run, prepared, tmp_path):
    output = run("evaluate", "--data", prepared, "--out", tmp_path, "--model", "pfa", "--trials", 3)

    assert "also in the training loss" in output and "skin tone, model-labelled" in output
    rows = json.loads((tmp_path / "report.json").read_text())["rows"]
    overall = {
        row["model"]: row["figures"]
        for row in rows
        if (row["task"], row["by"]) == ("reenact-other", "all")
    }
    assert list(overall) == ["untouched", "bare-warp", "pfa"]
    assert overall["pfa"]["pose_error"] < overall["untouched"]["pose_error"]
    assert Image.open(tmp_path / "reenact-other-pfa.jpg").width > 9 * TILE


def test_another_recogniser_is_not_said_to_be_in_the_loss(
    run, prepared, thumbnail_recogniser, tmp_path
):
    options = "--data", prepared, "--out", tmp_path, "--trials", 1
    output = run("evaluate", *options, "--recogniser", thumbnail_recogniser)
    assert "thumbnail.onnx" in output and "training loss" not in output

    assert "not an ONNX recogniser" in run("evaluate", *options, "--recogniser", __file__, code=1)
    assert "Choose from" in run("evaluate", *options, "--model", "none", code=1)
