"""Draw the synthetic examples with the shipped models: `python examples/make.py`."""

import shutil
from pathlib import Path

import numpy as np

from faceturn import Engine, EngineSettings
from faceturn.imaging.animation import encode_frames

HERE = Path(__file__).parent
PLAYGROUND = HERE.parent / "service" / "faceturn" / "http" / "static" / "examples"
FRAMES, FPS = 36, 12
BLINKS = {8: -1.0, 9: -0.5, 26: -1.0, 27: -0.5}


def turned(engine: Engine) -> bytes:
    angles = {"yaw": 25, "pitch": -3, "roll": 4}
    return engine.reenact(HERE / "astronaut.jpg", size=384, quality=90, **angles).encode()


def nodding(engine: Engine) -> bytes:
    """It starts at rest, as relative motion wants, and ends there, so that it loops."""
    frames = []
    for index, phase in enumerate(np.linspace(0, 2 * np.pi, FRAMES, endpoint=False)):
        picture = engine.reenact(
            HERE / "grace_hopper.jpg",
            relative=True,
            yaw=-15 * np.sin(phase),
            pitch=-6 * np.sin(phase) ** 2 * np.cos(phase),
            roll=4 * np.sin(phase),
            brows=0.6 * np.sin(phase / 2) ** 8,
            eyes=BLINKS.get(index, 0.0),
        )
        frames.append(picture.pixels)
    return encode_frames(frames, "webp", FPS, quality=65)


def main() -> None:
    engine = Engine(EngineSettings.from_environment())
    (HERE / "turned.jpg").write_bytes(turned(engine))
    (HERE / "nodding.webp").write_bytes(nodding(engine))
    for path in PLAYGROUND.glob("*"):
        shutil.copyfile(HERE / path.name, path)


if __name__ == "__main__":
    main()
