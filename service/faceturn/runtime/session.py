"""The one wrapper around ONNX Runtime."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import onnxruntime as ort

from faceturn.errors import DeviceError
from faceturn.runtime.batcher import Arrays
from faceturn.runtime.bundle import TensorSpec

Session = Callable[[Arrays], Arrays]

CUDA_REMEDY = (
    "Install the `gpu` extra and an NVIDIA driver for CUDA 13, or start with `--device cpu`."
)
_PROVIDERS: dict[str, tuple[str, dict[str, Any]]] = {
    "cpu": ("CPUExecutionProvider", {}),
    # TF32 rounds as fp16 does, which is for the parity check to allow, not for a default.
    "cuda": ("CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": 0}),
}


def open_session(model: bytes, device: str, threads: int) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads
    # An arena for each graph would keep that graph's largest batch for ever, and is no faster.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = device != "cpu"
    # Each graph has its own pool, and a pool that spins takes cores from the next stage.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = ort.InferenceSession(model, options, [_PROVIDERS[device]], enable_fallback=0)
    # Asked for a provider that it cannot start, ONNX Runtime only warns.
    if session.get_providers()[0] != _PROVIDERS[device][0]:
        raise DeviceError(f"ONNX Runtime could not start its CUDA provider. {CUDA_REMEDY}")
    return session


class PlainSession:
    """Takes any batch size, from any number of threads."""

    def __init__(self, session: ort.InferenceSession) -> None:
        self._session = session
        self._names = [value.name for value in session.get_inputs()]

    def __call__(self, inputs: Arrays) -> Arrays:
        return list(self._session.run(None, dict(zip(self._names, inputs, strict=True))))


class PaddedSessions:
    """A session for single rows and one for full batches, with buffers that stay on the device.

    CUDA plans every convolution again whenever a session's batch size changes, and each session
    has its own memory there. The second is opened by the first batch.
    """

    def __init__(
        self,
        open: Callable[[], ort.InferenceSession],
        inputs: tuple[TensorSpec, ...],
        device: str,
        max_batch: int,
    ) -> None:
        self._max_batch = max_batch
        self._bound = cache(lambda size: _Bound(open(), inputs, device, size))
        self._bound(1)

    def __call__(self, inputs: Arrays) -> Arrays:
        rows = len(inputs[0])
        size = 1 if rows == 1 else self._max_batch
        # Repeat a real row: zeros could make a normalising layer divide by zero.
        padded = [array[np.minimum(np.arange(size), rows - 1)] for array in inputs]
        return [output[:rows] for output in self._bound(size)(padded)]


class _Bound:
    def __init__(
        self, session: ort.InferenceSession, inputs: tuple[TensorSpec, ...], device: str, size: int
    ) -> None:
        self._session = session
        self._lock = threading.Lock()
        self._binding = session.io_binding()
        self._buffers = {
            tensor.name: ort.OrtValue.ortvalue_from_numpy(
                np.zeros((size, *tensor.shape), tensor.dtype), device, 0
            )
            for tensor in inputs
        }
        for output in session.get_outputs():
            self._binding.bind_output(output.name, device)

    def __call__(self, inputs: Arrays) -> Arrays:
        with self._lock:
            for (name, buffer), array in zip(self._buffers.items(), inputs, strict=True):
                buffer.update_inplace(array)
                # Bound afresh, as binding copies an input that a CPU node reads.
                self._binding.bind_ortvalue_input(name, buffer)
            self._binding.synchronize_inputs()
            self._session.run_with_iobinding(self._binding)
            self._binding.synchronize_outputs()
            return [np.array(output) for output in self._binding.copy_outputs_to_cpu()]
