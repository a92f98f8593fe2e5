import math

import pytest

from faceturn.http import workers
from faceturn.scheduling.cores import usable_cores, usable_memory
from faceturn.settings import ServerSettings

GB = 2**30


@pytest.mark.parametrize(
    ("given", "cores", "memory", "expected"),
    [
        ({}, 1, 8 * GB, (1, 1)),
        ({}, 2, 2 * GB, (2, 2)),
        ({}, 2, GB / 2, (1, 2)),
        ({}, 16, 4 * GB, (4, 4)),
        ({}, 64, math.inf, (8, 8)),
        ({"work_memory_mb": 1000}, 2, 2 * GB, (1, 2)),
        ({"device": "cuda"}, 4, 8 * GB, (1, 4)),
        ({"threads": 1}, 4, 8 * GB, (1, 1)),
        ({"workers": 3}, 12, GB, (3, 4)),
    ],
)
def test_workers_fill_the_cores_within_the_memory(given, cores, memory, expected):
    settings = ServerSettings(**{"device": "cpu"} | given)
    assert workers.workers_and_threads(settings, cores, memory) == expected


@pytest.mark.parametrize(("problem", "expected"), [(None, 1), ("no driver", 4)])
def test_auto_keeps_a_gpu_to_one_worker(monkeypatch, problem, expected):
    monkeypatch.setattr(workers, "driver_problem", lambda: problem)
    assert workers.workers_and_threads(ServerSettings(), 4, 8 * GB)[0] == expected


@pytest.mark.parametrize("name", ["memory.max", "memory/memory.limit_in_bytes"])
def test_a_containers_limit_holds_the_memory(tmp_path, name):
    (tmp_path / "memory").mkdir()
    machine = usable_memory(tmp_path)
    for text, expected in (("max", machine), (2**62, machine), (2**20, 2**20)):
        (tmp_path / name).write_text(f"{text}\n")
        assert usable_memory(tmp_path) == expected


def test_the_default_workers_start_and_draw(start_server, post, wait_until):
    count, _ = workers.workers_and_threads(
        ServerSettings(device="cpu"), usable_cores(), usable_memory()
    )
    server = start_server(FACETURN_WORKERS="")
    wait_until(lambda: server.log_file.read_text().count("startup complete") == count)
    assert post("/reenact", via=server.client, yaw=20).content == post("/reenact", yaw=20).content
