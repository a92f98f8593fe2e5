"""Appending to a folder of prepared faces, so that a kill loses at most the face in hand."""

import json
import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, astuple, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from faceturn.files import replacing, write_atomically
from faceturn_training.data.picture_set import PictureSet
from faceturn_training.data.prepared import (
    FACES,
    INDEX,
    FaceEntry,
    Index,
    Portrait,
    encode,
    is_whole,
    overwritten_from,
    read_entries,
    read_index,
    shard_file,
)
from faceturn_training.errors import TrainingError

SKIPPED, LOCK = "skipped.jsonl", ".lock"
SHARD_BYTES = 24_000_000


@contextmanager
def open_writer(folder: Path, index: Index, quality: int) -> Iterator["ShardWriter"]:
    """Claim a folder that is new, empty or prepared. The lock does not outlive a kill."""
    names = {path.name for path in folder.glob("[!.]*")}
    if names and INDEX not in names:
        raise TrainingError(f"{folder} holds other files. Give --out a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / LOCK, timeout=0):
            yield ShardWriter(folder, index, quality)
    except Timeout:
        raise TrainingError(
            f"Another `faceturn prepare` is writing to {folder}. Run this one when it has ended."
        ) from None


def _write_index(folder: Path, index: Index) -> None:
    write_atomically(folder / INDEX, f"{json.dumps(asdict(index))}\n".encode())


class ShardWriter:
    def __init__(self, folder: Path, index: Index, quality: int) -> None:
        self._folder, self._quality = folder, quality
        if not (folder / INDEX).exists():
            _write_index(folder, index)
        found = read_index(folder)
        if replace(found, format=index.format) != index:
            raise TrainingError(
                f"{folder} was prepared with crop version {found.crop_version} and landmarker "
                f"{found.landmarker}, not {index.crop_version} and {index.landmarker}. "
                "Give --out a new folder."
            )
        if found.format < index.format:  # An older release must not misread what is added.
            _write_index(folder, index)
        self.kept = PictureSet()
        self.skipped: Counter[str] = Counter()
        self.removed = 0
        """How many damaged faces the folder held."""
        self._shard = self._end = 0
        self._keep_whole_faces()
        # What was skipped is tried again: its file may have been mended since.
        (folder / SKIPPED).write_bytes(b"")

    def add(self, portrait: Portrait) -> None:
        parts = encode(portrait, self._quality)
        if self._end and self._end + sum(map(len, parts)) > SHARD_BYTES:
            self._shard, self._end = self._shard + 1, 0
        start, picture, matte, end = accumulate(map(len, parts), initial=self._end)
        with shard_file(self._folder, self._shard).open("ab") as shard:
            shard.truncate(start)
            shard.writelines(parts)
            shard.flush()
            os.fsync(shard.fileno())
        entry = FaceEntry(
            portrait.set,
            portrait.name,
            portrait.person,
            astuple(portrait.labels),
            tuple(round(angle, 2) for angle in astuple(portrait.pose)),
            portrait.inside,
            self._shard,
            (start, picture, matte, end),
        )
        self._append(FACES, asdict(entry))
        self._end = end
        self.kept.add((portrait.set, portrait.name))

    def skip(self, set_name: str, name: str, reason: str) -> None:
        self._append(SKIPPED, {"set": set_name, "name": name, "reason": reason})
        self.skipped[reason] += 1

    def _keep_whole_faces(self) -> None:
        (self._folder / FACES).touch()
        limits = overwritten_from(read_entries(self._folder))
        with replacing(self._folder / FACES, "w") as file:
            for entry in read_entries(self._folder):
                if entry is None or not self._is_whole(entry, limits):
                    self.removed += 1
                elif self.kept.add((entry.set, entry.name)) is None:
                    file.write(_line(asdict(entry)))
                    place = entry.shard, entry.bounds[-1]
                    self._shard, self._end = max(place, (self._shard, self._end))

    def _is_whole(self, entry: FaceEntry, limits: Mapping[int, int]) -> bool:
        def read(place: int, count: int) -> bytes:
            shard.seek(place)
            return shard.read(count)

        if entry.bounds[-1] > limits.get(entry.shard, math.inf):
            return False
        try:
            with shard_file(self._folder, entry.shard).open("rb", buffering=0) as shard:
                return is_whole(read, entry.bounds)
        except FileNotFoundError:
            return False

    def _append(self, name: str, fields: dict[str, Any]) -> None:
        with (self._folder / name).open("a") as file:
            file.write(_line(fields))


def _line(fields: dict[str, Any]) -> str:
    return json.dumps(fields, separators=(",", ":")) + "\n"
