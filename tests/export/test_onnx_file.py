import numpy as np
import onnx
import torch
from torch import nn

from faceturn.runtime.bundle import write_bundle
from faceturn.runtime.network import Runtime
from faceturn_export.onnx_file import write_onnx


class Shifter(nn.Module):
    def __init__(self):
        super().__init__()
        self.code = nn.Conv2d(8, 2, 3, padding=1)
        self.register_buffer("grid", torch.rand(1, 2, 8, 8) * 1000)

    def forward(self, features, gain):
        return self.code(features) * gain[:, :, None, None], self.grid * gain[:, :, None, None]


def test_weights_are_halved_but_grids_stay_exact_and_no_path_is_kept(tmp_path):
    network, file = Shifter(), tmp_path / "shifter.onnx"
    inputs = {"features": torch.rand(2, 8, 8, 8), "gain": torch.rand(2, 1)}
    write_onnx(network, inputs, ["flow", "place"], file, round_weights=True)

    model = onnx.load(file)
    kinds = {tuple(each.dims): each.data_type for each in model.graph.initializer}
    assert kinds[2, 8, 3, 3] == onnx.TensorProto.FLOAT16
    assert [each.version for each in model.opset_import if not each.domain] == [18]
    assert b".py" not in file.read_bytes()
    shifter = Runtime().load(write_bundle(tmp_path, system="pfa"), "shifter")
    _, place = shifter(np.zeros((5, 8, 8, 8)), np.ones((5, 1)))
    assert np.array_equal(place[4], network.grid[0].numpy())
