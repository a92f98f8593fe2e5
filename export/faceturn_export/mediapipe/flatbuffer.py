"""Read a TFLite file as a list of operations whose constants are dense float arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import tflite
from numpy.typing import NDArray

_OPTIONS = {
    number: getattr(tflite, name, None)
    for name, number in vars(tflite.BuiltinOptions).items()
    if isinstance(number, int)
}
_DTYPES = {
    tflite.TensorType.FLOAT32: np.float32,
    tflite.TensorType.FLOAT16: np.float16,
    tflite.TensorType.INT32: np.int32,
}
_INDEX_VECTORS = {
    tflite.SparseIndexVector.Int32Vector: tflite.Int32Vector,
    tflite.SparseIndexVector.Uint16Vector: tflite.Uint16Vector,
    tflite.SparseIndexVector.Uint8Vector: tflite.Uint8Vector,
}


@dataclass(frozen=True)
class Operation:
    kind: str
    inputs: tuple[int, ...]
    """The computed tensors that it reads."""
    constants: tuple[NDArray[Any], ...]
    output: int
    input_shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    """Both shapes are TFLite's: channels last, a batch of one."""
    options: Any
    """The schema's options table, or a custom operation's bytes."""


@dataclass(frozen=True)
class Program:
    input: int
    operations: tuple[Operation, ...]
    outputs: tuple[int, ...]


def read_program(file: bytes) -> Program:
    model = tflite.Model.GetRootAs(file, 0)
    graph = model.Subgraphs(0)
    tensors = [graph.Tensors(index) for index in range(graph.TensorsLength())]
    constants = {
        index: _constant(tensor, model.Buffers(tensor.Buffer()).DataAsNumpy())
        for index, tensor in enumerate(tensors)
        if model.Buffers(tensor.Buffer()).DataLength()
    }
    operations = []
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        code = model.OperatorCodes(operator.OpcodeIndex())
        custom = code.CustomCode()
        kind = custom.decode() if custom else tflite.opcode2name(code.BuiltinCode())
        read, output = operator.InputsAsNumpy().tolist(), operator.Outputs(0)
        if kind in ("DEQUANTIZE", "DENSIFY"):
            constants[output] = constants[read[0]].astype(np.float32)
            continue
        operations.append(
            Operation(
                kind=kind,
                inputs=tuple(index for index in read if index not in constants),
                constants=tuple(constants[index] for index in read if index in constants),
                output=output,
                input_shape=_shape(tensors[read[0]]),
                output_shape=_shape(tensors[output]),
                options=bytes(operator.CustomOptionsAsNumpy()) if custom else _options(operator),
            )
        )
    return Program(graph.Inputs(0), tuple(operations), tuple(graph.OutputsAsNumpy().tolist()))


def _shape(tensor: Any) -> tuple[int, ...]:
    return tuple(map(tensor.Shape, range(tensor.ShapeLength())))


def _view(kind: Any, table: Any) -> Any:
    view = kind()
    view.Init(table.Bytes, table.Pos)
    return view


def _options(operator: Any) -> Any:
    table = operator.BuiltinOptions()
    return _view(_OPTIONS[operator.BuiltinOptionsType()], table) if table else None


def _constant(tensor: Any, raw: NDArray[np.uint8]) -> NDArray[Any]:
    values = raw.view(_DTYPES[tensor.Type()]).copy()
    sparsity = tensor.Sparsity()
    if sparsity is None:
        return values.reshape(_shape(tensor))
    if sparsity.BlockMapLength():
        raise NotImplementedError("block-sparse TFLite weights")
    last = sparsity.DimMetadata(sparsity.DimMetadataLength() - 1)
    starts = _view(_INDEX_VECTORS[last.ArraySegmentsType()], last.ArraySegments()).ValuesAsNumpy()
    columns = _view(_INDEX_VECTORS[last.ArrayIndicesType()], last.ArrayIndices()).ValuesAsNumpy()
    dense = np.zeros((len(starts) - 1, _shape(tensor)[-1]), values.dtype)
    dense[np.repeat(np.arange(len(dense)), np.diff(starts)), columns] = values
    return dense.reshape(_shape(tensor))
