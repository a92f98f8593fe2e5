import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from faceturn import geometry
from faceturn.runtime.bundle import Bundle
from faceturn_training.trainer import checkpoint, loop
from faceturn_training.trainer.checkpoint import Checkpoint
from faceturn_training.trainer.ema import Ema
from faceturn_training.trainer.schedule import TrainingBudget, rate_factor

pytestmark = pytest.mark.usefixtures("toy")
WEIGHT = "painter.layers.0.weight"


@pytest.fixture
def train(run, prepared, tmp_path):
    def start(*options, out="run", preset="toy", data=prepared, code=0):
        common = "--data", data, "--out", tmp_path / out, "--workers", 0, "--device", "cpu"
        return run("train", preset, *common, *options, code=code)

    return start


def test_a_run_learns_and_shows_its_work(train, tmp_path):
    assert "pictures/s" in train("--steps", 60, "--batch", 3, "--set", "betas=0.8,0.9")

    board = EventAccumulator(str(tmp_path / "run" / "tensorboard")).Reload()
    first, *_, last = board.Scalars("loss/pixels")
    assert last.value < first.value / 2
    assert (tmp_path / "run" / "samples" / "0000060.jpg").exists()
    record = json.loads((tmp_path / "run" / "run.json").read_text())
    assert (record["step"], record["images"], record["faces"]) == (60, 180, {"photos": 6})
    assert record["settings"]["betas"] == [0.8, 0.9]


def test_a_resumed_run_equals_an_unbroken_one(train, tmp_path):
    train("--steps", 12, "--set", "width=5", out="whole")
    with pytest.raises(ValueError, match="a bad sample"):
        train("--steps", 12, "--set", "width=5", "--set", "fault=data", out="broken")
    assert "Resuming toy at step 3" in train("--set", "fault=", out="broken")

    whole, broken = (Checkpoint.read(tmp_path / name).tensors for name in ("whole", "broken"))
    torch.testing.assert_close(broken, whole, rtol=0, atol=0)


def test_a_finished_run_goes_on_only_with_a_larger_budget(train, tmp_path):
    train("--steps", 3)
    assert "Finished at step 3" in train("--steps", 3)
    assert "Finished at step 5" in train("--steps", 5)


def test_minutes_end_a_run(train, tmp_path):
    train("--minutes", 0.001, "--steps", 10**9)
    assert Checkpoint.read(tmp_path / "run").record.seconds >= 0.06


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_run_survives_a_signal_to_its_process_group(train, prepared, tmp_path, ending):
    killed = ending == signal.SIGKILL
    command = [sys.executable, Path(__file__).with_name("toy_system.py"), "train", "toy"]
    command += ["--data", prepared, "--out", tmp_path / "run", "--workers", "1", "--device", "cpu"]
    command += ["--steps", str(10**9), "--save-every", "0" if killed else "1000"]
    with subprocess.Popen(command, start_new_session=True, stdout=subprocess.PIPE) as process:
        while process.poll() is None and not (tmp_path / "run" / "latest.jpg").exists():
            time.sleep(0.05)
        time.sleep(0.2)
        os.killpg(process.pid, ending)
        output = process.communicate()[0].decode()

    step = Checkpoint.read(tmp_path / "run").record.step
    assert killed or (process.returncode == 130 and f"Stopped at step {step}." in output)
    assert f"Resuming toy at step {step}" in train("--steps", step + 1)


@pytest.mark.parametrize(("every", "kept"), [(0, 3), (1000, 1)])
def test_a_diverged_run_keeps_its_last_good_checkpoint(train, tmp_path, every, kept):
    output = train("--steps", 9, "--set", "fault=nan", "--save-every", every, code=1)

    assert "diverged" in output
    last = Checkpoint.read(tmp_path / "run")
    assert last.is_finite() and last.record.step == kept


def test_losses_are_not_read_each_step(train, monkeypatch):
    reports = []
    monkeypatch.setattr(loop.Monitor, "due", lambda self: False)
    monkeypatch.setattr(loop.Monitor, "report", lambda self, record, rate: reports.append(1) or {})
    train("--steps", 20, "--save-every", 1000)
    assert len(reports) == 2


def test_init_starts_from_a_shipped_checkpoint_by_name(train, tmp_path, monkeypatch):
    train("--steps", 20)
    monkeypatch.setattr(checkpoint, "SHIPPED", [tmp_path])
    shutil.copy(tmp_path / "run" / "weights.safetensors", tmp_path / "toy.safetensors")
    shipped = Checkpoint.read(Path("toy"))
    assert {name.partition(".")[0] for name in shipped.tensors} == {"average", "critics"}
    assert shipped.tensors[f"average.{WEIGHT}"].dtype == torch.float16

    train("--steps", 1, "--init", "toy", "--set", "rate=1e-9", "--seed", 7, out="tuned")

    tuned = Checkpoint.read(tmp_path / "tuned")
    assert (tuned.record.step, tuned.record.earlier_images) == (1, 80)
    for name in f"average.{WEIGHT}", "critics.critic.weight":
        torch.testing.assert_close(tuned.tensors[name], shipped.tensors[name].float())


def test_init_says_what_did_not_fit(train, tmp_path):
    train("--steps", 1)
    output = train("--steps", 1, "--init", tmp_path / "run", "--set", "width=4", out="narrow")
    assert WEIGHT in output and "are not used" in output


def test_a_run_is_not_overwritten_by_another_preset_or_shape(train, tmp_path):
    train("--steps", 1)
    before = (tmp_path / "run" / "checkpoint.safetensors").read_bytes()

    assert "is a run of toy" in train(preset="other-toy", code=1)
    assert "does not fit" in train("--set", "width=4", code=1)
    assert (tmp_path / "run" / "checkpoint.safetensors").read_bytes() == before


def test_data_of_another_crop_is_refused(train, monkeypatch):
    monkeypatch.setattr(geometry, "CROP_VERSION", geometry.CROP_VERSION + 1)
    assert "Prepare the data again" in train(code=1)


def test_a_run_outlives_its_guide_but_not_the_other_way_round(train, run, tmp_path, monkeypatch):
    train("--steps", 1)
    old = geometry.GUIDE_VERSION
    monkeypatch.setattr(geometry, "GUIDE_VERSION", old + 1)

    run("export", tmp_path / "run", "--out", tmp_path / "bundle")
    assert Bundle.open(tmp_path / "bundle").manifest.guide_version == old
    assert f"goes on with {old + 1}" in train("--steps", 2)
    assert Checkpoint.read(tmp_path / "run").record.guide_version == old + 1

    monkeypatch.setattr(geometry, "GUIDE_VERSION", old)
    assert f"guide version {old + 1}" in train("--steps", 3, code=1)
    assert "--init" in run("export", tmp_path / "run", "--out", tmp_path / "bundle", code=1)


@pytest.mark.parametrize("place", ["record", "settings", "budget", "optimisers"])
def test_a_stored_value_that_is_not_understood_is_named(train, tmp_path, place):
    train("--steps", 1)
    file = tmp_path / "run" / "checkpoint.safetensors"
    tensors, record = load_file(file), json.loads(file.with_name("run.json").read_text())
    if place == "optimisers":
        tensors["optimisers.novelty.0.step"] = torch.ones(())
    else:
        record.get(place, record)["novelty"] = 1
    file.write_bytes(save(tensors, {"faceturn": json.dumps(record)}))

    assert "novelty" in train("--steps", 2, code=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "depth=3"], "It has batch, rate"),
        (["--set", "width=wide"], "like width=8"),
        (["--set", "mixes_rows=1"], "like mixes_rows=false"),
        (["--set", "rate=0"], "above zero"),
        (["--set", "rate=nan"], "rate must be a finite number"),
        (["--set", "rate=1e300"], "rate must be a finite number"),
        (["--set", "width=-1"], "0 or more"),
        (["--set", "betas=0.5,NaN"], "like betas=[0.9, 0.99]"),
        (["--set", f"width={10**15}"], "Out of memory"),
        (["--init", "nowhere"], "no checkpoint at nowhere"),
        (["--init", __file__], "not a Faceturn checkpoint"),
        (["--device", "cuda:99"], "sees no cuda:99"),
        (["--device", "tpu"], "Choose auto"),
    ],
)
def test_a_bad_option_is_explained_and_writes_nothing(train, tmp_path, options, message):
    assert message in train(*options, code=1)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("preset", "values", "message"),
    [
        ("pfa", "echo=0", "echo must be above zero"),
        ("pfa", "pairs=-1", "pairs must be"),
        ("pfa", "pairs=0 turn_backs=0", "pairs or turn_backs"),
        ("pfa-repair", "pairs=0 renders=0 free=0", "odds of one of these"),
        ("dgpr", "to_front=2", "to_front is a share"),
        ("pfa-paper", "blocks=1,0", "blocks must be above zero"),
    ],
)
def test_a_value_that_a_preset_cannot_use_is_named(train, loss_weights, preset, values, message):
    assert message in train(*(f"--set={each}" for each in values.split()), preset=preset, code=1)


def test_a_missing_extra_is_named(train, monkeypatch):
    monkeypatch.delitem(sys.modules, "faceturn_training.models.presets")
    monkeypatch.delitem(sys.modules, "faceturn_training.models.guided.dgpr")
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "pip install '.[train]'" in train(code=1)


def test_the_trainer_imports_none_of_the_services_packages():
    absent = ["pydantic", "fastapi", "dlib", "onnxruntime", "pillow_heif", "huggingface_hub"]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
    script += "import faceturn_training.__main__, faceturn_training.models.presets"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_commands_help_needs_no_torch():
    script = "import sys; sys.modules['torch'] = None\nfrom faceturn.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, check=True)
    for command in b"prepare", b"train", b"export", b"evaluate", b"experiment":
        assert b" " + command + b"  " in done.stdout


def test_the_rate_rises_holds_and_falls():
    rates = [rate_factor(step, TrainingBudget(steps=5000).spent(step, 0)) for step in range(5000)]
    assert rates[0] < 0.05 and rates[-1] < 0.06
    assert rates[:100] == sorted(rates[:100])
    assert set(rates[100:2900]) == {1}


def test_the_average_forgets_its_start_then_keeps_its_half_life():
    live = torch.nn.ModuleDict({"layer": torch.nn.Linear(1, 1)})
    average = Ema(live, half_life=1000)

    torch.nn.init.zeros_(live["layer"].weight)
    average.update(10, images=10)
    assert average.networks()["layer"].weight.item() == pytest.approx(0, abs=1e-5)
    torch.nn.init.ones_(live["layer"].weight)
    for _ in range(100):
        average.update(10, images=10**6)
    assert average.networks()["layer"].weight.item() == pytest.approx(0.5, abs=1e-3)
