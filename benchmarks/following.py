"""Measures how `animate` follows clips of people talking, and prints Markdown."""

import argparse
from itertools import cycle
from pathlib import Path

import av
import numpy as np
from tools import print_table

from faceturn import Engine
from faceturn.arrays import Floats, Pixels

UPPER_LIP, LOWER_LIP = [61, 62, 63], [67, 66, 65]
UPPER_LIDS, LOWER_LIDS = [37, 38, 43, 44], [41, 40, 47, 46]
BLINKING, SHUT = 0.6, 0.5  # of a clip's median opening: the driver's eyes, and then the result's
SENSOR_LEVELS, STILL_FRAMES, SETTLING_FRAMES = 4, 50, 5


def openings(engine: Engine, frames: list[Pixels]) -> Floats:
    """The mouth's and the eyes' in each frame, read afresh, over the span of the eyes."""
    points = np.array([engine.analyze(frame).faces[0].landmarks for frame in frames])[..., :2]

    def apart(these: list[int], those: list[int]) -> Floats:
        return np.linalg.norm(points[:, these] - points[:, those], axis=2).mean(1)

    return np.stack([apart(UPPER_LIP, LOWER_LIP), apart(UPPER_LIDS, LOWER_LIDS)]) / apart(
        [36], [45]
    )


def blinks(driver: Floats, result: Floats) -> list[float]:
    """For each of the driver's blinks, the result's least opening as a share of its usual one."""
    low = np.flatnonzero(driver < BLINKING * np.median(driver))
    runs = np.split(low, np.flatnonzero(np.diff(low) > 1) + 1)
    return [result[run].min() / np.median(result) for run in runs if len(run)]


def shaking(engine: Engine, portrait: Path, still: Pixels) -> float:
    """Mean levels a frame by which the face changes under one frame with fresh noise."""
    animator, random = engine.live(portrait), np.random.default_rng(0)
    noises = random.normal(0, SENSOR_LEVELS, (STILL_FRAMES, *still.shape))
    drawn = np.array([animator((still + each).clip(0, 255).astype(np.uint8)) for each in noises])
    left, top, right, bottom = map(round, engine.analyze(drawn[0]).faces[0].box)
    faces = drawn[SETTLING_FRAMES:, top:bottom, left:right].astype(float)
    return float(np.abs(np.diff(faces, axis=0)).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=Path, nargs="+", required=True)
    parser.add_argument("--portraits", type=Path, nargs="+", required=True, help="taken in turn")
    asked, engine, rows = parser.parse_args(), Engine(), []
    for clip, portrait in zip(asked.clips, cycle(asked.portraits)):
        with av.open(clip) as container:
            frames = [each.to_ndarray(format="rgb24") for each in container.decode(video=0)]
        driver = openings(engine, frames)
        result = openings(engine, engine.animate(portrait, clip, format="zip").frames)
        least = blinks(driver[1], result[1])
        closed = f"{sum(each < SHUT for each in least)} of {len(least)}"
        mouth, shake = np.corrcoef(driver[0], result[0])[0, 1], shaking(engine, portrait, frames[0])
        rows.append((clip.name, portrait.name, f"{mouth:.3f}", closed, f"{shake:.2f}"))
    head = "Clip", "Portrait", "Mouth's correlation", "Blinks closed", "Levels a frame, when still"
    print_table("Following", head, rows)


if __name__ == "__main__":
    main()
