"""How many workers a run gets, and on which device."""

import inspect
import sys
from pathlib import Path

import pytest
from ray._private import node, ray_constants

from faceturn.augment import processes
from faceturn.augment.cluster import ActorPool
from faceturn.errors import SetupError


def test_a_gpu_is_shared_by_only_a_few_processes(monkeypatch):
    monkeypatch.setattr(processes, "usable_cores", lambda: 64)
    assert [processes.default_workers(device) for device in ("cpu", "cuda")] == [64, 4]


@pytest.mark.parametrize(
    ("resources", "device", "workers", "pool"),
    [
        ({"CPU": 32, "GPU": 2}, "auto", None, ActorPool("auto", 2, 2)),
        ({"CPU": 32, "GPU": 2}, "cpu", None, ActorPool("cpu", 32, 32)),
        ({"CPU": 32}, "auto", 4, ActorPool("cpu", 4, 4)),
        ({"CPU": 32}, "auto", 64, ActorPool("cpu", 32, 64)),
        ({}, "auto", None, ActorPool("cpu", 1, sys.maxsize)),
        ({"CPU": 2}, "cuda", 8, ActorPool("cuda", 1, 8)),
    ],
)
def test_actors_follow_the_cluster_and_may_make_it_grow(resources, device, workers, pool):
    assert ActorPool.of(resources, device, workers, can_grow=True) == pool


def test_a_local_ray_never_waits_for_what_it_lacks():
    assert ActorPool.of({"CPU": 2}, "auto", 8, can_grow=False) == ActorPool("cpu", 2, 2)
    with pytest.raises(SetupError, match="no GPU"):
        ActorPool.of({"CPU": 2}, "cuda", None, can_grow=False)


def test_the_private_parts_of_ray_that_are_patched_have_not_moved():
    """Or a local Ray would listen on every address, and ask the clouds where it runs."""
    starts = "services.start_api_server("
    assert starts in inspect.getsource(node.Node.start_api_server)
    assert "self.start_api_server(" in inspect.getsource(node.Node.start_head_processes)
    sources = [path.read_text("utf-8") for path in Path(node.__file__).parent.glob("*.py")]
    assert sum(source.count(starts) for source in sources) == 1
    assert isinstance(ray_constants.ENABLE_RAY_CLUSTER, bool)
    assert any("ray_constants.ENABLE_RAY_CLUSTER" in source for source in sources)
