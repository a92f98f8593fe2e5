"""Labelled cuts, packed small enough to carry to another machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from faceturn.arrays import Floats, Pixels

TRAIN, HELD_OUT, BACKGROUNDS = "train.npz", "held_out.npz", "backgrounds.npz"


@dataclass(frozen=True)
class Example:
    """A VIEW_SIZE cut. `kind` is how it got its 478 x 3 points: `fitted`, `stock` or `none`."""

    pixels: Pixels
    points: Floats | None = None
    kind: str = "none"


def save_examples(examples: Sequence[Example], path: Path, quality: int = 70) -> None:
    """Pictures as WebP; points as bytes across each mesh's own box, which errs by 0.2 px."""
    options = [cv2.IMWRITE_WEBP_QUALITY, quality]
    files = [cv2.imencode(".webp", each.pixels[..., ::-1], options)[1] for each in examples]
    points = np.reshape([each.points for each in examples if each.points is not None], (-1, 478, 3))
    low, step = points.min(1, keepdims=True), np.ptp(points, axis=1, keepdims=True) / 255
    np.savez_compressed(
        path,
        files=np.concatenate(files),
        ends=np.cumsum([len(file) for file in files]),
        kinds=[each.kind for each in examples],
        steps=np.rint((points - low) / step).astype(np.uint8).T.copy(),
        low=low,
        step=step,
    )


def load_examples(path: Path) -> list[Example]:
    with np.load(path) as stored:
        points = iter((stored["steps"].T * stored["step"] + stored["low"]).astype(np.float32))
        files, kinds = np.split(stored["files"], stored["ends"][:-1]), stored["kinds"].tolist()
    pictures = (
        np.array(cv2.imdecode(file, cv2.IMREAD_COLOR), np.uint8)[..., ::-1].copy() for file in files
    )
    return [
        Example(pixels, None if kind == "none" else next(points), kind)
        for pixels, kind in zip(pictures, kinds, strict=True)
    ]
