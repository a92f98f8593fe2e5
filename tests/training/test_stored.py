"""What version 0.1.0 stored still works. `stored/record.py` says what the archive holds."""

import shutil
import tarfile
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch

from faceturn.runtime.bundle import Bundle
from faceturn.runtime.network import Runtime
from faceturn_training.data.prepared import Prepared
from faceturn_training.models.presets import choose
from faceturn_training.trainer import checkpoint
from faceturn_training.trainer.checkpoint import Checkpoint
from faceturn_weights import ROOT

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).parent / "stored" / "0.1.0.tar.xz") as archive:
        for member in archive:
            (folder / member.name).parent.mkdir(exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


def test_its_prepared_data_opens_and_takes_more_faces(run, stored, photos, tmp_path):
    before = Prepared.open(stored / "prepared")
    folder = shutil.copytree(stored / "prepared", tmp_path / "prepared")

    run("prepare", photos / "astronaut" / "c.png", "--out", folder)

    after = Prepared.open(folder)
    assert list(before.people) == ["photos-astronaut"] * 2 + ["photos-grace_hopper"] * 2
    assert len(after) == 5 and np.array_equal(after[3].pixels, before[3].pixels)


@pytest.mark.parametrize("preset", ["pfa", "dgpr"])
def test_its_runs_go_on_training_on_its_data(run, stored, loss_weights, tmp_path, preset):
    folder = shutil.copytree(stored / preset, tmp_path / "run")
    before = Checkpoint.read(folder)
    options = "--data", stored / "prepared", "--out", folder, "--workers=0", "--device=cpu"

    printed = run("train", preset, *options, "--steps=4")

    assert f"Resuming {before.record.preset} at step 3" in printed

    after = Checkpoint.read(folder)
    assert (after.record.step, after.record.images) == (4, 4)
    assert before.tensors.keys() <= after.tensors.keys()
    steps = [after.tensors[name] for name in before.tensors if name.endswith(".step")]
    assert max(steps) == 4
    weight = "generators.generator.repairer.flow_residuals.weight"
    assert 0 < (after.tensors[weight] - before.tensors[weight]).abs().median() < 0.01


@pytest.mark.parametrize("preset", ["pfa", "dgpr"])
def test_its_weights_export_and_answer_as_they_did(run, stored, tmp_path, preset):
    run("export", stored / preset / "weights.safetensors", "--out", tmp_path / "bundle")

    bundle, record = Bundle.open(tmp_path / "bundle"), Checkpoint.read(stored / preset).record
    assert (bundle.manifest.crop_version, bundle.manifest.guide_version) == (1, 1)
    recipe = choose(record.preset, record.settings).build(torch.device("cpu"), training=False)
    answers = {}
    for name, graph in recipe.graphs(recipe.generators).items():
        outputs = Runtime().load(bundle, name)(*(each.numpy() for each in graph.inputs.values()))
        for key, output in zip(graph.outputs, outputs, strict=True):
            answers[f"{name}.{key}"] = output.ravel()[::101]
    with np.load(stored / f"{preset}.npz") as recorded:
        torch.testing.assert_close(answers, dict(recorded), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("name", ["pfa", "dgpr"])
def test_the_wheel_holds_each_shipped_checkpoint_where_it_is_looked_for(name):
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    included = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    installed = ROOT.parent / included[f"weights/checkpoints/{name}.safetensors"]
    assert installed in [folder / f"{name}.safetensors" for folder in checkpoint.SHIPPED]
