"""Networks as plain functions from arrays to arrays, batched across threads."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faceturn.runtime.batcher import Batcher
from faceturn.runtime.bundle import Bundle, Graph
from faceturn.runtime.cores import usable_cores
from faceturn.runtime.session import CpuSession


class Network:
    """Blocking and thread-safe. Inputs come in the graph's order, each with a batch axis."""

    def __init__(self, name: str, graph: Graph, batcher: Batcher) -> None:
        self.name = name
        self.graph = graph
        self._batcher = batcher

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        given = [array.shape for array in inputs]
        expected = [(len(inputs[0]), *tensor.shape) for tensor in self.graph.inputs]
        if given != expected or not len(inputs[0]):
            raise ValueError(f"{self.name} takes a non-empty batch of {expected}, not {given}")
        pairs = zip(inputs, self.graph.inputs, strict=True)
        return self._batcher([np.ascontiguousarray(array, tensor.dtype) for array, tensor in pairs])


class Runtime:
    """Loads each graph once, on one device."""

    def __init__(self, device: str = "cpu", threads: int | None = None, max_batch: int = 8) -> None:
        self.device = device
        self.threads = threads or usable_cores()
        self.max_batch = max_batch
        self._networks: dict[Path, Network] = {}

    def load(self, bundle: Bundle, graph_name: str) -> Network:
        path = bundle.graph_path(graph_name)
        if path not in self._networks:
            batcher = Batcher(CpuSession(path, self.threads), max_batch=self.max_batch)
            graph = bundle.manifest.graphs[graph_name]
            self._networks[path] = Network(f"{bundle.name}/{graph_name}", graph, batcher)
        return self._networks[path]
