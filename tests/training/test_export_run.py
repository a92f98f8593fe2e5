import onnx
import pytest
import torch

from faceturn.runtime.bundle import Bundle
from faceturn.runtime.network import Runtime
from faceturn_training.data.prepared import Prepared


@pytest.fixture
def trained(run, toy, prepared, tmp_path):
    def train(*options):
        run("train", "toy", "--data", prepared, "--out", tmp_path / "run", "--workers", 0, *options)
        return tmp_path / "run"

    return train


def test_a_bundle_does_what_its_run_learned(run, trained, prepared, tmp_path):
    folder, out = trained("--steps", 150), tmp_path / "models" / "toy"
    run("export", folder, "--out", out)

    bundle = Bundle.open(out)
    assert "600 samples from photos (6 faces)" in bundle.manifest.trained_on
    pixels = Prepared.open(prepared)[0].pixels[::16, ::16]
    pictures = torch.tensor(pixels).permute(2, 0, 1).expand(5, -1, -1, -1).numpy() / 255
    (inverse,) = Runtime().load(bundle, "painter")(pictures)
    assert abs(inverse - (1 - pictures)).mean() < 0.1
    weights = [each for each in onnx.load(out / "painter.onnx").graph.initializer if each.dims[1:]]
    assert {each.data_type for each in weights} == {onnx.TensorProto.FLOAT16}

    (out / "stale.onnx").touch()
    run("export", folder / "weights.safetensors", "--out", out)
    assert Bundle.open(out).manifest == bundle.manifest
    assert {path.name for path in out.parent.rglob("*")} == {"toy", "manifest.json", "painter.onnx"}


def test_a_graph_that_mixes_rows_is_refused_and_the_old_bundle_stays(run, trained, tmp_path):
    out = tmp_path / "models" / "toy"
    out.mkdir(parents=True)
    (out / "manifest.json").write_text("old")
    (out / "painter.onnx").write_text("old")

    output = run("export", trained("--steps", 1, "--set", "mixes_rows=true"), "--out", out, code=1)

    assert "differs from PyTorch" in output
    assert [path.read_text() for path in out.iterdir()] == ["old", "old"]
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("names", [["notes.txt"], ["manifest.json"], ["other.onnx"]])
def test_a_folder_of_other_files_is_left_alone(run, trained, tmp_path, names):
    (tmp_path / "mine").mkdir()
    for name in names:
        (tmp_path / "mine" / name).touch()

    assert "not a bundle" in run(
        "export", trained("--steps", 1), "--out", tmp_path / "mine", code=1
    )
    assert [path.name for path in (tmp_path / "mine").iterdir()] == names
