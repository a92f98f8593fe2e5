"""Running the same workers on Ray Data, over folders that every node sees at the same paths."""

import logging
import math
import os
import sys
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any
from unittest.mock import patch

from faceturn.augment.journal import JournalEntry
from faceturn.augment.plan import AugmentPlan
from faceturn.augment.processes import start_worker
from faceturn.errors import SetupError

try:
    import ray
except ModuleNotFoundError as error:
    raise SetupError("Ray is an extra. In the checkout, run: pip install '.[ray]'") from error

log = logging.getLogger(__name__)

LOCAL = "local"
# A block is reported whole, so this is also the most that a kill costs each worker.
_PHOTOS_A_BLOCK = 16


@dataclass(frozen=True)
class ActorPool:
    """Unless `device` is cpu, each actor reserves a GPU, and sees no other."""

    device: str
    least: int
    most: int

    @classmethod
    def of(
        cls, resources: Mapping[str, float], device: str, workers: int | None, *, can_grow: bool
    ) -> "ActorPool":
        """A cluster may grow for actors that do not fit yet, even from no worker nodes at all."""
        if device == "auto" and not resources.get("GPU"):
            device = "cpu"
        resource = "CPU" if device == "cpu" else "GPU"
        if not (available := int(resources.get(resource, 0))):
            if not can_grow:
                raise SetupError(f"Ray finds no {resource} here. Try `--device cpu`.")
            log.warning("The Ray cluster has no %s yet. Waiting for a node with one.", resource)
            return cls(device, 1, workers or sys.maxsize)
        least = min(workers or available, available)
        return cls(device, least, (workers or least) if can_grow else least)


class _Actor:
    def __init__(self, plan: AugmentPlan) -> None:
        self._worker = start_worker(plan)

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, list[str]]:
        return {"entry": [self._worker(int(index)).dump() for index in batch["item"]]}


def on_ray(
    plan: AugmentPlan, indices: Sequence[int], workers: int | None, address: str
) -> Generator[JournalEntry, None, None]:
    with nullcontext() if ray.is_initialized() else _connected(address):
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        pool = ActorPool.of(
            ray.cluster_resources(), plan.settings.device, workers, can_grow=address != LOCAL
        )
        plan = replace(plan, settings=plan.settings.model_copy(update={"device": pool.device}))
        least, most = min(pool.least, len(indices)), min(pool.most, len(indices))
        blocks = max(least, math.ceil(len(indices) / _PHOTOS_A_BLOCK))
        entries = ray.data.from_items(list(indices), override_num_blocks=blocks).map_batches(
            _Actor,
            fn_constructor_args=(plan,),
            compute=ray.data.ActorPoolStrategy(min_size=least, max_size=most),
            batch_size=1,
            num_cpus=1,
            num_gpus=int(pool.device != "cpu"),
        )
        for batch in entries.iter_batches(batch_size=None):
            yield from map(JournalEntry.load, batch["entry"])


@contextmanager
def _connected(address: str) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
        if address == LOCAL:
            # Despite its name, this is Ray's switch for listening on loopback alone.
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
            stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
            # Even with no dashboard and no usage statistics, this server asks the clouds'
            # metadata addresses where it is running. Ray has no setting that leaves it out.
            stack.enter_context(patch("ray._private.node.Node.start_api_server"))
        try:
            ray.init(address, include_dashboard=False, logging_level=logging.ERROR)
        except ConnectionError as error:
            raise SetupError(f"Ray at {address} cannot be reached: {error}") from error
        stack.callback(ray.shutdown)
        yield
