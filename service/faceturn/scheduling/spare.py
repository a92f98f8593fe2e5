"""Lending spare cores to one call."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from itertools import islice

from faceturn.scheduling.job import current_job

# Any more would only wait for the GIL.
_MOST_HELPERS_A_CALL = 3


class SideBySide:
    """Like `map`, with the next few items on offer to other threads.

    The caller takes back any that no thread has begun, so it never waits for a free one.
    """

    def __init__(self, helpers: int) -> None:
        self.width = 1 + min(helpers, _MOST_HELPERS_A_CALL)
        self._threads = ThreadPoolExecutor(max(helpers, 1), "helper")

    def __call__[Item, Result](
        self, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        left = iter(items)
        while some := list(islice(left, 1 if current_job().is_crowded else self.width)):
            yield from self._together(work, *some)

    def _together[Item, Result](
        self, work: Callable[[Item], Result], own: Item, *rest: Item
    ) -> list[Result]:
        offers = [self._threads.submit(copy_context().run, work, item) for item in rest]
        try:
            results = [work(own)]
            # From the last, as the helpers begin with the first.
            taken_back = {
                offer: work(item)
                for offer, item in zip(offers[::-1], rest[::-1], strict=True)
                if offer.cancel()
            }
            return results + [taken_back[o] if o.cancelled() else o.result() for o in offers]
        finally:
            # Even if an item fails, the others' memory is the call's until it is free.
            if begun := [offer for offer in offers if not offer.cancel()]:
                wait(begun)
