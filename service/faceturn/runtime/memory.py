"""Taking turns at the memory that large pictures need."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from faceturn.process import return_free_memory
from faceturn.settings import MB

# Such work is bounded by the number of requests, and must not wait behind a long morph.
SMALL = 8 * MB
_WORTH_RETURNING = 100 * MB
_CHECK_SECONDS = 0.25


class MemoryBudget:
    """First come, first served. A claim above the whole budget runs alone."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._free = total
        self._line: deque[object] = deque()
        self._changed = threading.Condition()

    @property
    def waiting(self) -> int:
        return len(self._line)

    @contextmanager
    def hold(self, size: int, check: Callable[[], None]) -> Iterator[None]:
        """Wait for `size` bytes, for as long as `check` does not raise."""
        size = min(size, self._total) if size > SMALL else 0
        if size:
            self._claim(size, check)
        try:
            yield
        finally:
            if size > _WORTH_RETURNING:
                return_free_memory()
            with self._changed:
                self._free += size
                self._changed.notify_all()

    def _claim(self, size: int, check: Callable[[], None]) -> None:
        place = object()
        with self._changed:
            self._line.append(place)
            try:
                while self._line[0] is not place or self._free < size:
                    check()
                    self._changed.wait(_CHECK_SECONDS)
                self._free -= size
            finally:
                self._line.remove(place)
                self._changed.notify_all()
