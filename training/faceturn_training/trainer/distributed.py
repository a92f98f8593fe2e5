"""Data-parallel training: the processes that `torchrun` starts, or this one alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass
from typing import Any

import torch
from torch import distributed
from torch.optim import Optimizer

from faceturn_training.errors import TrainingError


@dataclass(frozen=True)
class ProcessGroup:
    """Every process takes the same steps with the same weights. Only the first writes or prints."""

    rank: int = 0
    size: int = 1

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def largest(self, *values: float) -> list[float]:
        """The largest of each value over the group, which waits here for all its processes."""
        if self.size == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64)
        try:
            distributed.all_reduce(shared, distributed.ReduceOp.MAX)
        except RuntimeError as error:
            raise TrainingError("Another process of this run has stopped, and says why.") from error
        return shared.tolist()

    @contextmanager
    def first_alone(self) -> Iterator[None]:
        """The others start the block when the first has ended it, and filled the caches."""
        if not self.is_first:
            self.largest(0)
        yield
        if self.is_first:
            self.largest(0)

    def share_gradients(self, optimiser: Optimizer) -> None:
        if self.size > 1:
            optimiser.register_step_pre_hook(self._average)

    def _average(self, optimiser: Optimizer, *_: Any) -> None:
        """Processes may take different sub-paths. What all of them leave frozen stays frozen."""
        parameters = [each for group in optimiser.param_groups for each in group["params"]]
        learns = self.largest(*(each.grad is not None for each in parameters))
        learners = [each for each, flag in zip(parameters, learns, strict=True) if flag]
        for each in learners:
            if each.grad is None:
                each.grad = torch.zeros_like(each)
        flat = torch.cat([each.grad.flatten() for each in learners]) / self.size
        distributed.all_reduce(flat)
        for each, mean in zip(learners, flat.split([p.numel() for p in learners]), strict=True):
            each.grad.copy_(mean.view(each.shape))


@contextmanager
def join(device: torch.device) -> Iterator[ProcessGroup]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield ProcessGroup()
        return
    # Decisions travel by the CPU, so that they do not wait for the GPU's queue.
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    group = ProcessGroup(distributed.get_rank(), distributed.get_world_size())
    try:
        with nullcontext() if group.is_first else redirect_stdout(None):
            yield group
    finally:
        distributed.destroy_process_group()
