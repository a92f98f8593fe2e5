"""Comparing networks with themselves: across devices, batch sizes and precisions."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from faceturn.errors import SetupError
from faceturn.runtime.batcher import Arrays
from faceturn.runtime.network import Network, Runtime
from faceturn.runtime.session import PlainSession, Session, open_session

log = logging.getLogger(__name__)

TOLERANCE = {"fp32": 1e-3, "fp16": 4e-3}
"""As a share of each output's range. The second is one grey level of a picture."""

Samples = dict[Network, list[Arrays]]
"""Real inputs of each network, one row at a time."""


@dataclass(frozen=True)
class Parity:
    """The largest differences from single fp32 runs on the CPU."""

    network: str
    precision: str
    single: float
    batched: float

    @property
    def holds(self) -> bool:
        return all(error <= TOLERANCE[self.precision] for error in (self.single, self.batched))


def record(runtime: Runtime, work: Callable[[], None]) -> Samples:
    """What each network is given during some work. Nothing else may use the runtime meanwhile."""
    samples: Samples = {}

    def note(network: Network, session: Session, inputs: Arrays) -> Arrays:
        rows = ([array[i : i + 1].copy() for array in inputs] for i in range(len(inputs[0])))
        samples.setdefault(network, []).extend(rows)
        return session(inputs)

    sessions = {network: network.session for network in runtime.networks}
    try:
        for network, session in sessions.items():
            network.session = partial(note, network, session)
        work()
    finally:
        for network, session in sessions.items():
            network.session = session
    return {network: rows for network, rows in samples.items() if network in runtime.networks}


def compare(runtime: Runtime, samples: Samples) -> Iterator[Parity]:
    for network, rows in samples.items():
        yield _parity(runtime, network, network.session, network.precision, rows)


def use_half_precision(runtime: Runtime, samples: Samples) -> None:
    """Switch to fp16 each network that still matches on its samples, and leave the others."""
    for network, rows in samples.items():
        session = runtime.open(network, _halved(network))
        parity = _parity(runtime, network, session, "fp16", rows)
        if parity.holds:
            network.session, network.precision = session, "fp16"
        log.info("%s uses %s: fp16 differs by %.2g", network.name, network.precision, parity.single)


def _parity(
    runtime: Runtime, network: Network, session: Session, precision: str, rows: list[Arrays]
) -> Parity:
    reference = PlainSession(open_session(network.path.read_bytes(), "cpu", runtime.threads))
    rows = [rows[index % len(rows)] for index in range(runtime.max_batch)]
    expected = _stack([reference(row) for row in rows])
    single = _difference(_stack([session(row) for row in rows]), expected)
    batched = [_difference(session(_stack(rows[: n + 1])), expected) for n in range(len(rows))]
    return Parity(network.name, precision, single, float(np.max(batched)))


def _stack(rows: list[Arrays]) -> Arrays:
    return [np.concatenate(column) for column in zip(*rows, strict=True)]


def _difference(actual: Arrays, expected: Arrays) -> float:
    """NaN if any output is. `actual` may be only the first rows."""
    shares = [
        np.abs(a.astype(float) - e[: len(a)]).max() / max(np.ptp(e.astype(float)), 1.0)
        for a, e in zip(actual, expected, strict=True)
    ]
    return float(np.max(shares))


def _halved(network: Network) -> bytes:
    try:
        import onnx
        from onnxruntime.transformers import float16
        from onnxruntime.transformers.onnx_model import OnnxModel
    except ImportError as error:
        raise SetupError("fp16 needs the `gpu` extra. Install it, or leave fp16 off.") from error
    # Half precision cannot address a pixel of a picture finely enough.
    blocked = [*float16.DEFAULT_OP_BLOCK_LIST, "GridSample"]
    model = float16.convert_float_to_float16(
        onnx.load(network.path), keep_io_types=True, op_block_list=blocked
    )
    OnnxModel(model).topological_sort()
    return bytes(model.SerializeToString())
