"""Asking NVIDIA's driver for a GPU, without loading ONNX Runtime."""

import ctypes
import sys


def driver_problem() -> str | None:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "there is no NVIDIA driver"
    return None if driver.cuInit(0) == 0 else "the NVIDIA driver finds no GPU"
