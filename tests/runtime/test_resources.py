from concurrent.futures import ThreadPoolExecutor

import pytest

from faceturn.errors import Timeout
from faceturn.runtime.cores import usable_cores
from faceturn.runtime.job import Job, working_for
from faceturn.runtime.memory import SMALL, MemoryBudget


def reserve(job, size):
    with working_for(job):
        job.reserve(size)


def test_large_work_takes_turns_while_small_work_passes(wait_until):
    budget = MemoryBudget(10 * SMALL)
    with ThreadPoolExecutor() as pool:
        with working_for(Job(budget)) as first:
            first.reserve(6 * SMALL)
            above_budget = pool.submit(reserve, Job(budget), 50 * SMALL)
            wait_until(lambda: budget.waiting == 1)
            would_fit = pool.submit(reserve, Job(budget), 2 * SMALL)
            wait_until(lambda: budget.waiting == 2)
            reserve(Job(budget), SMALL)
        assert above_budget.result() is would_fit.result() is None


def test_an_abandoned_job_leaves_the_line():
    budget = MemoryBudget(10 * SMALL)
    with working_for(Job(budget)) as first:
        first.reserve(10 * SMALL)
        with pytest.raises(Timeout):
            reserve(Job(budget, abandoned=True), 2 * SMALL)
    assert budget.waiting == 0


@pytest.mark.parametrize(
    ("files", "is_limited"),
    [
        ({"cpu.max": "150000 100000\n"}, True),
        ({"cpu.max": "20000 100000\n"}, True),
        ({"cpu.max": "max 100000\n"}, False),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, False),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, files, is_limited):
    unlimited = usable_cores(tmp_path)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == (1 if is_limited else unlimited)
