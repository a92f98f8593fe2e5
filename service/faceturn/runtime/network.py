"""Networks as plain functions from arrays to arrays, batched across threads."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faceturn.errors import BundleError, FaceturnError
from faceturn.runtime.batcher import Arrays, Batcher, Watcher
from faceturn.runtime.bundle import Bundle
from faceturn.runtime.session import PaddedSessions, PlainSession, Session, open_session
from faceturn.scheduling.cores import usable_cores
from faceturn.scheduling.spare import SideBySide
from faceturn.settings import DEFAULT_BATCH

# Past a few threads, a run of a compact generator gets no faster.
_MOST_THREADS_A_RUN = 4


class Network:
    """Blocking and thread-safe. Every input and output has a batch axis."""

    def __init__(self, runtime: "Runtime", bundle: Bundle, graph_name: str) -> None:
        self.name = f"{bundle.name}/{graph_name}"
        self.path = bundle.graph_path(graph_name)
        self.graph = bundle.manifest.graphs[graph_name]
        self.precision = "fp32"
        # The face networks are too small to share out; source and driver run side by side instead.
        is_small = bundle.manifest.system == "faces"
        self.threads = 1 if is_small else min(runtime.threads, _MOST_THREADS_A_RUN)
        self.session = runtime.open(self, self.path.read_bytes())
        self._batcher = Batcher(
            lambda inputs: self.session(inputs),
            max_batch=runtime.max_batch,
            lanes=runtime.lanes,
            watcher=runtime.watch(self.name),
        )

    def run(self, **offered: NDArray[Any] | Callable[[], NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """Feed the inputs that the manifest names, and return the outputs by name.

        An input given as a function is made only if the graph takes it. Of channels x height x
        width planes, a graph that takes fewer channels gets the first.
        """
        inputs = []
        for spec in self.graph.inputs:
            if spec.name not in offered:
                raise BundleError(
                    f"{self.path} takes an input {spec.name!r}, which this Faceturn cannot give. "
                    "Upgrade Faceturn, or export the bundle again."
                )
            offer = offered[spec.name]
            array = offer() if callable(offer) else offer
            has_planes = len(spec.shape) > 2 and array.shape[2:] == spec.shape[1:]
            inputs.append(array[:, : spec.shape[0]] if has_planes else array)
        names = (spec.name for spec in self.graph.outputs)
        return dict(zip(names, self(*inputs), strict=True))

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        """Inputs and outputs in the graph's order."""
        given = [array.shape for array in inputs]
        expected = [(len(inputs[0]), *tensor.shape) for tensor in self.graph.inputs]
        if given != expected or not len(inputs[0]):
            raise ValueError(f"{self.name} takes a non-empty batch of {expected}, not {given}")
        pairs = zip(inputs, self.graph.inputs, strict=True)
        return self._batcher([np.ascontiguousarray(array, tensor.dtype) for array, tensor in pairs])

    def blank(self, rows: int) -> Arrays:
        return [np.zeros((rows, *tensor.shape), tensor.dtype) for tensor in self.graph.inputs]


class Runtime:
    """Loads each graph once, on "cpu" or "cuda". `threads` is the number of cores to use."""

    def __init__(
        self,
        device: str = "cpu",
        threads: int | None = None,
        max_batch: int | None = None,
        watch: Callable[[str], Watcher] = lambda name: Watcher(),
    ) -> None:
        self.device = device
        self.threads = threads or usable_cores()
        self.max_batch = max_batch or DEFAULT_BATCH[device]
        self.watch = watch
        self.lanes = self.threads if device == "cpu" else 1
        self.side_by_side = SideBySide(self.threads // 2)
        self._networks: dict[Path, Network] = {}

    @property
    def networks(self) -> list[Network]:
        return list(self._networks.values())

    @property
    def callers(self) -> int:
        """How many callers keep the cores busy and the batches filled."""
        return self.threads + self.max_batch

    def load(self, bundle: Bundle, graph_name: str) -> Network:
        path = bundle.graph_path(graph_name)
        if path not in self._networks:
            self._networks[path] = Network(self, bundle, graph_name)
        return self._networks[path]

    def networks_of(self, bundle: Path) -> list[Network]:
        return [network for path, network in self._networks.items() if path.parent == bundle]

    def unload(self, bundle: Path) -> None:
        for network in self.networks_of(bundle):
            del self._networks[network.path]

    def open(self, network: Network, model: bytes) -> Session:
        """A session for a network's graph, or for a variant with the same inputs."""
        try:
            if self.device == "cpu":
                return PlainSession(open_session(model, "cpu", network.threads))
            open = partial(open_session, model, self.device, threads=1)
            return PaddedSessions(open, network.graph.inputs, self.device, self.max_batch)
        except FaceturnError:
            raise
        except Exception as error:
            raise BundleError(
                f"ONNX Runtime cannot load {network.path} on {self.device}: {error}. "
                "Export the bundle again, or upgrade ONNX Runtime."
            ) from error

    def warm(self, bundle: Path) -> None:
        """Run each of a bundle's networks once, and on CUDA with a full batch too."""
        for network in self.networks_of(bundle):
            for rows in (1,) if self.device == "cpu" else (1, self.max_batch):
                network.session(network.blank(rows))
