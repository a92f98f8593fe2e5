"""Opening a video with FFmpeg, so that it reads nothing else. Needs the `mp4` extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import av
from av.container import InputContainer

from faceturn.errors import UnsupportedImage
from faceturn.imaging.clip import FIELD, Opener
from faceturn.imaging.decode import reading

_RESTART_SECONDS = 0.5


@contextmanager
def demuxing(open: Opener, container: str, most_pixels: int) -> Iterator[InputContainer]:
    """Whatever fails inside is blamed on the file."""
    # Opening decodes a few frames to learn about them, before any limit can be checked.
    options = {"protocol_whitelist": "none", "max_pixels": str(most_pixels)}
    with open() as file, reading(FIELD):
        try:
            with av.open(file, "r", container, options, io_open=_refuse) as opened:
                yield opened
        except av.error.MemoryError as error:
            raise ValueError("a length in the file is absurd") from error


def _refuse(*_: Any) -> NoReturn:
    raise UnsupportedImage(f"{FIELD} refers to another file. Send one that stands alone.", FIELD)


class Timeline:
    """A stream's times, mended: some are missing, and in joined recordings they start again."""

    def __init__(self, origin: float | None = None) -> None:
        """`origin` is the stamp that counts as 0; by default the first."""
        self._offset = None if origin is None else -origin
        self._last: float | None = None
        self._next = 0.0

    def place(self, stamp: float | None, length: float) -> float:
        """Seconds, later than the last, for what has this stamp and lasts about this long."""
        time = self._next
        if stamp is not None:
            is_first = self._last is None
            if self._offset is None or (
                not is_first and stamp + self._offset < time - length - _RESTART_SECONDS
            ):
                self._offset = time - stamp
            time = stamp + self._offset
        if self._last is not None:
            time = max(time, self._last + 0.001)
        self._last, self._next = time, time + length
        return time
