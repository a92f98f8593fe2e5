"""Clocks: for one call after another, and for many clients at once."""

import itertools
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import median

from tools import Answer, Call


@dataclass(frozen=True)
class Rate:
    per_second: float
    median_ms: float
    refused: int

    def __str__(self) -> str:
        refused = f", {self.refused} refused" if self.refused else ""
        return f"{self.per_second:.1f} ({self.median_ms:,.0f} ms{refused})"


def median_ms[Item](work: Callable[[Item], object], items: Iterable[Item]) -> float:
    """The first item only warms up."""

    def timed(item: Item) -> float:
        start = time.perf_counter()
        work(item)
        return 1000 * (time.perf_counter() - start)

    return median([timed(item) for item in items][1:])


def answered(call: Call, port: int, *, or_refused: bool = False) -> Answer:
    """An error comes back sooner than a picture, and must never be timed as one."""
    answer = call.send(port)
    if answer.status != 200 and not (or_refused and answer.status == 503):
        sys.exit(f"A request got {answer.status}: {answer.body[:500]!r}")
    return answer


def rate(port: int, calls: Sequence[Call], clients: int, seconds: float) -> Rate:
    """Clients send one request after another for some seconds; the clock stops at the last 200."""
    coming, start = itertools.cycle(calls), time.perf_counter()
    served: list[tuple[float, float]] = []

    def client(_: int) -> int:
        refused = 0
        while time.perf_counter() < start + seconds:
            answer = answered(next(coming), port, or_refused=True)
            if answer.status == 200:
                served.append((time.perf_counter() - start, answer.seconds))
            else:
                refused += 1
                time.sleep(int(answer.headers["retry-after"]))
        return refused

    with ThreadPoolExecutor(clients) as pool:
        refused = sum(pool.map(client, range(clients)))
    ends, waits = zip(*served, strict=True)
    return Rate(len(served) / max(ends), 1000 * median(waits), refused)
