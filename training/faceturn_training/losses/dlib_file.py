"""Reads the learned values out of a network that dlib serialised."""

import math
import re
from collections.abc import Iterator
from io import BytesIO

import numpy as np

from faceturn.arrays import Floats

# A layer starts with its name, which is preceded by its length.
_LEARNED_LAYER = re.compile(rb"\x01(?:\x05(con)_4|\x07(affine)_|\x04(fc)_2)")


def learned_layers(content: bytes) -> Iterator[tuple[str, Floats]]:
    """Each layer's kind and flat values, from the input onward.

    `con` holds filters then biases, `affine` gains then shifts, `fc` an inputs x outputs matrix.
    """
    stream = BytesIO(content)
    while layer := _LEARNED_LAYER.search(content, stream.tell()):
        kind = b"".join(layer.groups(b"")).decode()
        stream.seek(layer.end())
        if kind == "fc":
            _outputs, _inputs = _count(stream), _count(stream)
        _version, *shape = (_count(stream) for _ in range(5))
        yield kind, np.frombuffer(stream.read(4 * math.prod(shape)), "<f4")


def _count(stream: BytesIO) -> int:
    """A whole number: one byte that gives its length, then its bytes, lowest first."""
    return int.from_bytes(stream.read(stream.read(1)[0]), "little")
