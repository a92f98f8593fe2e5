"""Draw the pictures in this folder with the shipped models: `python docs/pictures/make.py`.

`python docs/pictures/make.py CLIP` draws `talking.webp` instead, from a short clip of speech.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from faceturn import Engine, Picture
from faceturn.imaging.animation import encode_frames

HERE = Path(__file__).parent
COLLINS, HOPPER = (HERE.parents[1] / "examples" / n for n in ("astronaut.jpg", "grace_hopper.jpg"))
CAPTION = 26


def captioned(caption: str, picture: Picture) -> np.ndarray:
    side = len(picture.pixels)
    tile = Image.new("RGB", (side + 4, side + CAPTION), "white")
    tile.paste(Image.fromarray(picture.pixels), (2, 0))
    ImageDraw.Draw(tile).text((side / 2, side + 4), caption, "black", anchor="ma", font_size=15)
    return np.asarray(tile)


def write(name: str, rows: list[dict[str, Picture]]) -> None:
    sheet = np.vstack([np.hstack([captioned(*tile) for tile in row.items()]) for row in rows])
    Image.fromarray(sheet).save(HERE / name, quality=90)


def gallery(engine: Engine, source: Path, driver: Path) -> dict[str, Picture]:
    return {
        "The photo": engine.reenact(source, source),
        "Driven by the other": engine.reenact(source, driver),
        "yaw=-15": engine.reenact(source, yaw=-15),
        "yaw=25": engine.reenact(source, yaw=25),
        "yaw=-10 pitch=12 roll=-8": engine.reenact(source, yaw=-10, pitch=12, roll=-8),
    }


def limits(engine: Engine, source: Path, driver: Path) -> dict[str, Picture]:
    profile = engine.frontalize(source, yaw=60)
    return {
        "yaw=45": engine.reenact(source, yaw=45),
        "pitch=-35": engine.reenact(source, pitch=-35),
        "/frontalize yaw=60": profile,
        "That, frontalized again": engine.frontalize(profile.pixels),
        "The other's expression": engine.reenact(source, driver, transfer="expression"),
    }


def talking(engine: Engine, clip: str) -> bytes:
    """Both portraits, side by side. None of the clip's own pixels is shown."""
    videos = [engine.animate(photo, clip, format="zip") for photo in (COLLINS, HOPPER)]
    times = [time for time, _ in videos[0].read()]
    frames = [np.hstack(pair) for pair in zip(*(video.frames for video in videos), strict=True)]
    return encode_frames(frames, "webp", (len(times) - 1) / times[-1], quality=80)


def main() -> None:
    engine = Engine()
    if sys.argv[1:]:
        (HERE / "talking.webp").write_bytes(talking(engine, sys.argv[1]))
        return
    for name, row in {"gallery.jpg": gallery, "limits.jpg": limits}.items():
        write(name, [row(engine, COLLINS, HOPPER), row(engine, HOPPER, COLLINS)])
    morph = engine.interpolate(COLLINS, HOPPER, yaw=-25, k=16, fps=15, loop=True, format="webp")
    (HERE / "morph.webp").write_bytes(morph.encode())


if __name__ == "__main__":
    main()
