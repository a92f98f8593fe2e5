"""Taking turns at memory and at the cores."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

_CHECK_SECONDS = 0.25


class FairSemaphore:
    """First come, first served. A claim above the whole budget is served alone."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._used = 0
        self._line: deque[object] = deque()
        self._changed = threading.Condition()

    @property
    def waiting(self) -> int:
        return len(self._line)

    def claim(self, amount: int, check: Callable[[], None]) -> None:
        """Wait for an amount, for as long as `check` does not raise."""
        place = object()
        with self._changed:
            self._line.append(place)
            try:
                while self._line[0] is not place or (
                    self._used and self._used + amount > self._total
                ):
                    check()
                    self._changed.wait(_CHECK_SECONDS)
                self._used += amount
            finally:
                self._line.remove(place)
                self._changed.notify_all()

    def release(self, amount: int) -> None:
        with self._changed:
            self._used -= amount
            self._changed.notify_all()


@dataclass(frozen=True)
class Budgets:
    """Bytes for large pictures, and turns at running.

    With every admitted request running at once, the event loop waits seconds for the GIL.
    """

    memory: FairSemaphore
    turns: FairSemaphore
