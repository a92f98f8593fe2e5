"""Write a PyTorch network as a small ONNX file that says nothing of the machine it was made on."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

OPSET = 18
SMALLEST_HALVED = 64
WEIGHTED = {"Conv", "ConvTranspose", "Gemm", "MatMul"}

# It reports each of torchvision's operators as missing, for every graph.
logging.getLogger("torch.onnx._internal.exporter._registration").setLevel(logging.ERROR)


class _Holder(nn.Module):
    """The exporter fails on a top-level layer named like its own attributes, such as `code`."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> Any:
        return self.network(*inputs)


def write_onnx(
    network: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    path: Path,
    *,
    round_weights: bool = False,
) -> None:
    """`inputs` are examples with a batch of at least two, as the exporter fixes an axis of one.

    Constants are stored as float16 where nothing is lost, and with `round_weights` so is every
    layer's weight. Others, such as sampling grids, need their precision.
    """
    batch = {0: torch.export.Dim("batch")}
    with warnings.catch_warnings():
        # The exporter warns of its own internals, and that the inputs share their batch axis.
        warnings.filterwarnings("ignore", ".*(LeafSpec|The axis name)")
        program = torch.onnx.export(
            _Holder(network).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=((batch,) * len(inputs),),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    _strip(model)
    weights = {node.input[1] for node in model.graph.node if node.op_type in WEIGHTED}
    _halve(model.graph, weights if round_weights else set())
    onnx.checker.check_model(model)
    onnx.save(model, path)


def _strip(model: onnx.ModelProto) -> None:
    """The exporter records stack traces, with their paths, on every node."""
    graph = model.graph
    graph.ClearField("value_info")
    model.ClearField("producer_version")
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")


def _halve(graph: onnx.GraphProto, may_round: set[str]) -> None:
    """The runtime folds the casts back to float32 as it loads."""
    for tensor in graph.initializer:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if values.dtype != np.float32 or values.size < SMALLEST_HALVED:
            continue
        if np.abs(values).max() > np.finfo(np.float16).max:
            continue
        half = values.astype(np.float16)
        if name in may_round or np.array_equal(half, values):
            tensor.CopyFrom(numpy_helper.from_array(half, f"{name}.half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
