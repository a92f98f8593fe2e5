"""Records a training step as a CUDA graph. Small networks otherwise leave the GPU waiting."""

from collections import Counter
from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from torch.optim import Optimizer

from faceturn_training.data.stream import Batch

Step = Callable[[int, Batch], dict[str, Tensor]]
REHEARSALS = 3  # plain steps first, in which cuDNN picks its kernels and Adam makes its state


class Replay:
    """Holds one recording for each course. The optimisers must be capturable."""

    def __init__(self, step: Step, optimisers: Iterable[Optimizer]) -> None:
        self._step, self._optimisers = step, list(optimisers)
        self._rates = [torch.zeros((), device="cuda") for _ in self._optimisers]
        self._stream = torch.cuda.Stream()
        self._rehearsed: Counter[int] = Counter()
        self._recorded: dict[int, tuple[torch.cuda.CUDAGraph, Batch, dict[str, Tensor]]] = {}

    def __call__(self, course: int, batch: Batch) -> dict[str, Tensor]:
        for optimiser, rate in zip(self._optimisers, self._rates, strict=True):
            rate.fill_(optimiser.param_groups[0]["lr"])
        if self._rehearsed[course] < REHEARSALS:
            self._rehearsed[course] += 1
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                losses = self._step(course, batch)
            torch.cuda.synchronize()
            return losses
        if course not in self._recorded:
            self._record(course, {name: rows.clone() for name, rows in batch.items()})
        graph, inputs, losses = self._recorded[course]
        for name, rows in batch.items():
            inputs[name].copy_(rows)
        graph.replay()
        return {name: loss.clone() for name, loss in losses.items()}

    def _record(self, course: int, inputs: Batch) -> None:
        """A rate that is a number would be recorded as a constant, so tensors stand in."""
        groups = [optimiser.param_groups[0] for optimiser in self._optimisers]
        numbers, graph = [group["lr"] for group in groups], torch.cuda.CUDAGraph()
        for group, rate in zip(groups, self._rates, strict=True):
            group["lr"] = rate
        # The data loader's thread goes on pinning memory meanwhile.
        with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            self._recorded[course] = graph, inputs, self._step(course, inputs)
        for group, number in zip(groups, numbers, strict=True):
            group["lr"] = number
