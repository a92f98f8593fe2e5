import json

import numpy as np
import onnx
import pytest
from onnx import helper

from faceturn.errors import BundleError
from faceturn.runtime.bundle import Bundle, PoseRange, TensorSpec, write_bundle
from faceturn.runtime.network import Runtime


def save_graph(path, shape):
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "negate", [x], [y])
    opsets = [helper.make_opsetid("", 18)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)


@pytest.fixture
def bundle(tmp_path):
    save_graph(tmp_path / "negate.onnx", ["batch", 3])
    return write_bundle(tmp_path, system="pfa", pose_range=PoseRange(turn=55))


def test_a_written_bundle_describes_itself_and_runs(bundle):
    assert bundle.manifest.pose_range.turn == 55
    assert bundle.manifest.graphs["negate"].inputs == (TensorSpec("x", (3,), "float32"),)
    network = Runtime().load(bundle, "negate")
    rows = np.arange(57).reshape(19, 3)
    assert np.array_equal(network(rows)[0], -rows)
    with pytest.raises(ValueError, match="negate takes"):
        network(rows.T)


def test_a_graph_is_given_only_the_inputs_and_channels_that_it_names(tmp_path):
    save_graph(tmp_path / "negate.onnx", ["batch", 2, 4, 4])
    network = Runtime().load(write_bundle(tmp_path, system="pfa"), "negate")
    planes = np.arange(48).reshape(1, 3, 4, 4)
    outputs = network.run(newer=lambda: pytest.fail("made in vain"), x=lambda: planes)
    assert np.array_equal(outputs["y"], -planes[:, :2])
    with pytest.raises(BundleError, match="input 'x'"):
        network.run(newer=planes)


@pytest.mark.parametrize("name", ["negate.onnx", "manifest.json"])
def test_a_damaged_or_missing_file_is_named_with_the_remedy(bundle, name):
    file = bundle.path / name
    for damage in (lambda: file.write_bytes(file.read_bytes()[:-9]), file.unlink):
        damage()
        with pytest.raises(BundleError, match=f"{name}.*Export it again"):
            Bundle.open(bundle.path)


@pytest.mark.parametrize("change", [{"format": 99}, {"novelty": 1}, {"system": "other"}])
def test_a_bundle_for_another_version_is_refused(bundle, change):
    file = bundle.path / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(BundleError, match=f"{next(iter(change))}.*it again"):
        Bundle.open(bundle.path)


def test_a_graph_without_a_batch_axis_is_refused(tmp_path):
    save_graph(tmp_path / "fixed.onnx", [1, 3])
    with pytest.raises(BundleError, match="batch axis"):
        write_bundle(tmp_path, system="pfa")
