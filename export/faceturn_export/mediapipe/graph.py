"""Write a PyTorch network as a small ONNX file that is the same on every machine."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn


def write_graph(network: nn.Module, side: int, outputs: Sequence[str], path: Path) -> None:
    program = torch.onnx.export(
        network.eval(),
        (torch.zeros(2, side, side, 3, dtype=torch.uint8),),
        input_names=["pixels"],
        output_names=list(outputs),
        dynamic_shapes=({0: torch.export.Dim("batch")},),
        opset_version=18,
        verbose=False,
    )
    assert program is not None
    model = program.model_proto
    _strip(model)
    _halve(model.graph)
    onnx.checker.check_model(model)
    onnx.save(model, path)


def _strip(model: onnx.ModelProto) -> None:
    """The exporter records stack traces, with this machine's paths, on every node."""
    graph = model.graph
    graph.ClearField("value_info")
    model.ClearField("producer_version")
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")


def _halve(graph: onnx.GraphProto) -> None:
    """Store weights as float16 where nothing is lost. The runtime folds the casts as it loads."""
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype != np.float32 or values.size < 64:
            continue
        if np.array_equal(half := values.astype(np.float16), values):
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(half, f"{name}.half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
