"""Taking turns at memory and at the cores."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

_CHECK_SECONDS = 0.25


@dataclass(frozen=True, eq=False)
class _Claim:
    amount: int
    is_long: bool


class FairSemaphore:
    """First come, first served, but short work does not queue for long work to end.

    Long claims share half of the total, or have one at a time. A short claim passes those before it
    that wait for a long one, and no others, so that nobody is passed for ever.
    """

    def __init__(self, total: int) -> None:
        self.total = total
        self._used = self._long = 0
        self._line: deque[_Claim] = deque()
        self._changed = threading.Condition()

    @property
    def used(self) -> int:
        return self._used

    @property
    def waiting(self) -> int:
        return len(self._line)

    def claim(self, amount: int, check: Callable[[], None], *, is_long: bool = False) -> None:
        """Wait for an amount up to the total, for as long as `check` does not raise."""
        claim = _Claim(amount, is_long)
        with self._changed:
            self._line.append(claim)
            try:
                while not self._is_served(claim):
                    check()
                    self._changed.wait(_CHECK_SECONDS)
                self._take(claim)
            finally:
                self._line.remove(claim)
                self._changed.notify_all()

    def try_claim(self, amount: int, *, is_long: bool = False) -> bool:
        """As `claim`, if that needs no waiting."""
        claim = _Claim(amount, is_long)
        with self._changed:
            self._line.append(claim)
            if is_served := self._is_served(claim):
                self._take(claim)
            self._line.pop()
            return is_served

    def release(self, amount: int, *, is_long: bool = False) -> None:
        with self._changed:
            self._used -= amount
            self._long -= amount * is_long
            self._changed.notify_all()

    def prolong(self, amount: int) -> None:
        """Count an amount that was claimed as short as long, from now on."""
        with self._changed:
            self._long += amount
            self._changed.notify_all()

    def _take(self, claim: _Claim) -> None:
        self._used += claim.amount
        self._long += claim.amount * claim.is_long

    def _is_served(self, claim: _Claim) -> bool:
        able = (each for each in self._line if not self._waits_for_long(each))
        first = self._line[0] if claim.is_long else next(able, None)
        fits = self._used + claim.amount <= self.total and not self._waits_for_long(claim)
        return first is claim and fits

    def _waits_for_long(self, claim: _Claim) -> bool:
        room = self.total // 2 if claim.is_long else self.total
        return self._long > 0 and self._long + claim.amount > room


@dataclass(frozen=True)
class Budgets:
    """Bytes for large pictures, and turns at running.

    With every admitted request running at once, the event loop waits seconds for the GIL.
    """

    memory: FairSemaphore
    turns: FairSemaphore
