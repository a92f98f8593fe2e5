"""A driving clip, which a running service draws from an example portrait."""

import io
import math

import numpy as np
from photos import PORTRAITS
from PIL import Image
from timing import answered
from tools import Call

from faceturn.imaging.animation import encode_frames

FPS, CYCLE, TALKING_FRAMES = 25, 50, 250


def talking(port: int) -> bytes:
    """An MP4 of 512 px that sways by 6 degrees, talks, and blinks every two seconds."""
    cycle, random = [_frame(port, step) for step in range(CYCLE)], np.random.default_rng(0)
    noisy = [
        np.minimum(cycle[index % CYCLE], 249) + random.integers(0, 6, (512, 512, 1), np.uint8)
        for index in range(TALKING_FRAMES)
    ]
    return encode_frames(noisy, "mp4", FPS)


def _frame(port: int, step: int) -> np.ndarray:
    phase = 2 * math.pi * step / CYCLE
    fields = {
        "yaw": 6 * math.sin(phase),
        "pitch": 3 * math.sin(2 * phase),
        "mouth": -(math.cos(3 * phase) ** 2),
        "eyes": -max(1 - abs(step - CYCLE / 2) / 3, 0),
    }
    call = Call("/reenact", PORTRAITS[0], size=512, relative=True, **fields)
    return np.asarray(Image.open(io.BytesIO(answered(call, port).body)))
