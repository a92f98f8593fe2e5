"""Choosing between the CPU and CUDA."""

import logging
import sys
from contextlib import redirect_stdout

import numpy as np
import onnxruntime as ort

from faceturn.errors import DeviceError
from faceturn.runtime.bundle import Bundle
from faceturn.runtime.driver import driver_problem
from faceturn.runtime.session import CUDA_REMEDY, PlainSession, open_session
from faceturn_weights import FACES

log = logging.getLogger(__name__)

# A session opens without cuDNN, which is first loaded by a convolution.
_TRIAL = "near_detector"


def choose_device(wanted: str) -> str:
    """Turn auto, cpu or cuda into a device that works. Only auto may settle for the CPU."""
    if wanted == "cpu":
        return wanted
    problem = cuda_problem()
    if problem and wanted == "cuda":
        raise DeviceError(f"CUDA cannot be used: {problem}. {CUDA_REMEDY}")
    if wanted == "auto":
        log.info("Device auto chose %s", f"cpu: {problem}" if problem else "cuda")
    return "cpu" if problem else "cuda"


def cuda_problem() -> str | None:
    if problem := driver_problem():
        return problem
    bundle = Bundle.open(FACES)
    model, graph = bundle.graph_path(_TRIAL).read_bytes(), bundle.manifest.graphs[_TRIAL]
    blank = [np.zeros((1, *tensor.shape), tensor.dtype) for tensor in graph.inputs]
    try:
        # It prints its complaints, and standard output may be carrying JSON.
        with redirect_stdout(sys.stderr):
            ort.preload_dlls()
            PlainSession(open_session(model, "cuda", threads=1))(blank)
    except Exception as error:
        return f"ONNX Runtime's CUDA provider does not run ({type(error).__name__})"
    return None
