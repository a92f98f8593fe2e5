"""The one wrapper around ONNX Runtime."""

from pathlib import Path

import onnxruntime as ort

from faceturn.runtime.batcher import Arrays


class CpuSession:
    def __init__(self, graph: Path, threads: int) -> None:
        options = ort.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = threads
        # Each graph has its own pool, and a pool that spins takes cores from the next stage.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = ort.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._names = [value.name for value in self._session.get_inputs()]

    def __call__(self, inputs: Arrays) -> Arrays:
        return list(self._session.run(None, dict(zip(self._names, inputs, strict=True))))
