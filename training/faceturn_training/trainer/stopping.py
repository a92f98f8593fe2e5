"""Ctrl-C and SIGTERM as a request to stop after the current step."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event


@contextmanager
def stop_request() -> Iterator[Event]:
    requested = Event()
    trainer = os.getpid()

    def request(number: int, _frame: object) -> None:
        if os.getpid() != trainer and number == signal.SIGTERM:
            os._exit(0)  # A forked worker inherits this handler, and must still end when told to.
        requested.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # The signal may reach the data workers too, and PyTorch answers a worker's death by
        # raising wherever this process then is, which could be the middle of the last save.
        if hasattr(signal, "SIGCHLD"):
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)

    before = {each: signal.signal(each, request) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield requested
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
