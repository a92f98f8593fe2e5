"""Process-wide settings of other libraries. For Faceturn's own processes, never for a host's."""

import ctypes
import gc
import multiprocessing
import os
import platform
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from faceturn.settings import MB, EngineSettings

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def return_free_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)


@contextmanager
def loading() -> Iterator[None]:
    """For imports and models, which last as long as the process.

    The collector would walk all of them several times as they load, and again at the exit.
    """
    interval = sys.getswitchinterval()
    # A thread that opens networks needs the GIL only for moments, but often.
    sys.setswitchinterval(interval / 20)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        sys.setswitchinterval(interval)


def when_parent_ends(stop: Callable[[], None]) -> None:
    """For a `multiprocessing` child, whose parent cannot tell it of being killed."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            stop()

    threading.Thread(target=wait, daemon=True).start()


def tune_process(settings: EngineSettings) -> None:
    """Call before NumPy is imported."""
    # The matrices are small, and BLAS threads spin while they wait.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    if _GLIBC:
        # Left to itself, glibc keeps a large photo's worth of freed memory for every thread.
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 8 * MB)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 64 * MB)

    import cv2
    from PIL import Image

    cv2.setNumThreads(1)
    Image.MAX_IMAGE_PIXELS = settings.max_pixels
    # Pillow warns of damage that does no harm, and of sizes that are refused anyway.
    warnings.filterwarnings("ignore", module=r"PIL\.")
