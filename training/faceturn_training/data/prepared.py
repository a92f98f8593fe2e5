"""Prepared faces on disk, and reading them back.

`index.json` says what made the folder. Each line of `faces.jsonl` is a `FaceEntry`, which points
at a face's bytes in a shard: its points, then its picture, then its matte.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from faceturn import geometry
from faceturn.arrays import Floats, Pixels
from faceturn.geometry.head.pose import Pose
from faceturn_training.data.stored import from_stored
from faceturn_training.errors import TrainingError

FORMAT_VERSION = 2
"""In format 1 every picture is at SIZE."""
SIZE, FINEST = 256, 512
INDEX, FACES = "index.json", "faces.jsonl"
STEPS_PER_PIXEL = 32
MATTE_QUALITY = 30
# Lossy coding leaves ripples on the matte's flat parts; this much of each end is snapped flat.
MATTE_RIPPLE = 6


@dataclass(frozen=True)
class Labels:
    """What a manifest says of a photo. Angles are nominal degrees."""

    yaw: float | None = None
    pitch: float | None = None
    expression: str = ""


@dataclass(frozen=True)
class Portrait:
    """One face, cut to its head crop."""

    fine: Pixels
    """A square of SIZE to FINEST pixels: as many as the photo had."""
    matte: Floats
    """SIZE x SIZE float32: 1 on the person, 0 on the background."""
    points: Floats
    """The mesh, 478 x 3 float32, in the crop's pixels."""
    pose: Pose
    inside: tuple[float, float, float, float]
    """x0, y0, x1, y1 of the part of the crop that lay inside the photo; the rest is filled in."""
    person: str
    set: str
    name: str
    """The photo's path in its set; a clip's frame ends in `#` and its number."""
    labels: Labels

    @cached_property
    def pixels(self) -> Pixels:
        """SIZE x SIZE."""
        return cv2.resize(self.fine, (SIZE, SIZE), interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class Index:
    format: int
    crop_version: int
    landmarker: str


@dataclass(frozen=True)
class FaceEntry:
    set: str
    name: str
    person: str
    labels: tuple[float | None, float | None, str]
    pose: tuple[float, float, float]
    inside: tuple[float, float, float, float]
    shard: int
    bounds: tuple[int, int, int, int]
    """Where the points, the picture and the matte start in the shard, and where the matte ends."""


def shard_file(folder: Path, number: int) -> Path:
    return folder / f"shard-{number:05d}.bin"


def read_index(folder: Path) -> Index:
    if not (folder / INDEX).is_file():
        raise TrainingError(f"{folder} holds no prepared data. Make it with `faceturn prepare`.")
    fields = json.loads((folder / INDEX).read_text())
    if fields.get("format") not in (1, FORMAT_VERSION):
        raise TrainingError(
            f"{folder} is not in format {FORMAT_VERSION}. Prepare the data again, in a new folder."
        )
    if "geometry" in fields:  # Its name in version 0.1.0.
        fields["crop_version"] = fields.pop("geometry")
    return from_stored(Index, fields, folder / INDEX)


def read_entries(folder: Path) -> Iterator[FaceEntry | None]:
    """None for a garbled line. A last one that a kill cut short is left out."""
    with (path := folder / FACES).open("rb") as file:
        for line in (line for line in file if line.endswith(b"\n")):
            try:
                yield from_stored(FaceEntry, json.loads(line), path)
            except ValueError:
                yield None


def overwritten_from(entries: Iterable[FaceEntry | None]) -> dict[int, int]:
    """For each shard in which two faces claim the same bytes, the first such place."""
    ends: dict[int, int] = {}
    places: dict[int, int] = {}
    for entry in filter(None, entries):
        start, *_, end = entry.bounds
        if start < ends.get(entry.shard, 0):
            places[entry.shard] = min(start, places.get(entry.shard, start))
        ends[entry.shard] = max(end, ends.get(entry.shard, 0))
    return places


def is_whole(read: Callable[[int, int], bytes], bounds: Sequence[int]) -> bool:
    """Whether a face's JPEG and WebP lie just where it says. `read` takes a place and a count."""
    _, picture, matte, end = map(int, bounds)
    riff = b"RIFF" + (end - matte - 8).to_bytes(4, "little")
    return (
        read(picture, 2) == b"\xff\xd8"
        and read(matte - 2, 10) == b"\xff\xd9" + riff
        and bool(read(end - 1, 1))
    )


def damaged(folder: Path) -> TrainingError:
    return TrainingError(
        f"Some faces in {folder} are damaged. Run `faceturn prepare` into it again to repair it."
    )


def encode(portrait: Portrait, quality: int) -> tuple[bytes, bytes, bytes]:
    points = np.round(portrait.points * STEPS_PER_PIXEL).astype("<i2")
    jpeg = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    _, picture = cv2.imencode(".jpg", cv2.cvtColor(portrait.fine, cv2.COLOR_RGB2BGR), jpeg)
    levels = np.round(portrait.matte * 255).astype(np.uint8)
    _, matte = cv2.imencode(".webp", levels, [cv2.IMWRITE_WEBP_QUALITY, MATTE_QUALITY])
    return points.tobytes(), picture.tobytes(), matte.tobytes()


class Prepared:
    """A folder of prepared faces. `people`, `sets`, `names` and `poses` have a row a face.

    It holds only arrays and read-only maps, so forked workers share one copy.
    """

    def __init__(self, folder: Path, index: Index, entries: list[FaceEntry]) -> None:
        self.folder = folder
        self.index = index
        self.people = np.array([entry.person for entry in entries])
        self.sets = np.array([entry.set for entry in entries])
        self.names = np.array([entry.name for entry in entries])
        self.poses = np.array([entry.pose for entry in entries])
        """Yaw, pitch and roll in degrees."""
        self.expressions = np.array([entry.labels[2] for entry in entries])
        self.nominal = np.array([entry.labels[:2] for entry in entries], float)
        """Labelled yaw and pitch, NaN where unknown."""
        self._inside = np.array([entry.inside for entry in entries])
        self._places = np.array([(entry.shard, *entry.bounds) for entry in entries])
        files = {number: shard_file(folder, number) for number in {each.shard for each in entries}}
        if not all(file.is_file() and file.stat().st_size for file in files.values()):
            raise damaged(folder)
        self._shards = {number: np.memmap(file, np.uint8, "r") for number, file in files.items()}

    @classmethod
    def open(cls, folder: Path | str) -> "Prepared":
        folder = Path(folder)
        index, lines = read_index(folder), list(read_entries(folder))
        entries = [entry for entry in lines if entry]
        if len(entries) < len(lines) or overwritten_from(entries):
            raise damaged(folder)
        if not entries:
            raise TrainingError(f"{folder} holds no faces. Its skipped.jsonl says why.")
        return cls(folder, index, entries)

    def __len__(self) -> int:
        return len(self.people)

    def __getitem__(self, row: int | np.integer) -> Portrait:
        shard, start, *cuts, end = self._places[row]
        stored = self._shards[shard]
        if not is_whole(lambda at, count: bytes(stored[at : at + count]), (start, *cuts, end)):
            raise damaged(self.folder)
        content = np.array(stored[start:end])
        _, picture, matte = np.split(content, np.array(cuts) - start)
        levels = self._decode(matte, cv2.IMREAD_GRAYSCALE).astype(np.float32)
        yaw, pitch = (None if np.isnan(angle) else float(angle) for angle in self.nominal[row])
        return Portrait(
            fine=self._decode(picture, cv2.IMREAD_COLOR)[..., ::-1].copy(),
            matte=np.clip((levels - MATTE_RIPPLE) / (255 - 2 * MATTE_RIPPLE), 0, 1),
            points=self.points(row),
            pose=Pose(*self.poses[row].tolist()),
            inside=tuple(self._inside[row].tolist()),
            person=str(self.people[row]),
            set=str(self.sets[row]),
            name=str(self.names[row]),
            labels=Labels(yaw, pitch, str(self.expressions[row])),
        )

    def points(self, row: int | np.integer) -> Floats:
        """`Portrait.points`, without decoding the pictures."""
        shard, start, end, *_ = self._places[row]
        steps = np.array(self._shards[shard][start:end]).view("<i2")
        return steps.reshape(-1, 3).astype(np.float32) / STEPS_PER_PIXEL

    def __reduce__(self) -> tuple[Any, ...]:
        """A spawned worker maps the shards itself instead of being sent them."""
        return Prepared.open, (self.folder,)

    def require_crop(self) -> None:
        if (version := self.index.crop_version) != geometry.CROP_VERSION:
            raise TrainingError(
                f"{self.folder} was prepared with crop version {version}, and this Faceturn has "
                f"version {geometry.CROP_VERSION}. Prepare the data again, in a new folder."
            )

    @property
    def angles(self) -> Floats:
        """Yaw and pitch: as labelled where there is a label, else as measured."""
        return np.where(np.isnan(self.nominal), self.poses[:, :2], self.nominal)

    def faces_by_set(self) -> dict[str, int]:
        return dict(Counter(self.sets.tolist()))

    def _decode(self, content: Pixels, mode: int) -> Pixels:
        pixels = cv2.imdecode(content, mode) if content.size else None
        if pixels is None:
            raise damaged(self.folder)
        return np.asarray(pixels, np.uint8)
