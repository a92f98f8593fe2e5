"""Lending spare cores to one call."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Any more would only wait for the GIL.
_MOST_HELPERS_A_CALL = 3


class SideBySide:
    """Like `map`, with the next few items in other threads whenever one of those is free."""

    def __init__(self, helpers: int) -> None:
        self.width = 1 + min(helpers, _MOST_HELPERS_A_CALL)
        self._free = threading.Semaphore(helpers)
        self._threads = ThreadPoolExecutor(max(helpers, 1), "helper")

    def __call__(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        left = deque(items)
        while left:
            own = left.popleft()
            helped: list[Future[Result]] = []
            try:
                while left and len(helped) < _MOST_HELPERS_A_CALL and self._free.acquire(False):
                    helped.append(self._threads.submit(copy_context().run, work, left.popleft()))
                result = work(own)
            finally:
                # Even if this item fails, the others' memory is the call's until it is free.
                wait(helped)
                for _ in helped:
                    self._free.release()
            yield result
            yield from (future.result() for future in helped)
