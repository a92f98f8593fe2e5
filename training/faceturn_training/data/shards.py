"""Appending to a folder of prepared faces, so that a kill loses at most the face in hand."""

import json
import os
from collections import Counter
from dataclasses import asdict, astuple, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

from faceturn.files import write_atomically
from faceturn_training.data.picture_set import PictureSet
from faceturn_training.data.prepared import (
    FACES,
    INDEX,
    FaceEntry,
    Index,
    Portrait,
    encode,
    read_index,
    read_lines,
    shard_file,
)
from faceturn_training.errors import TrainingError

SKIPPED = "skipped.jsonl"
SHARD_BYTES = 24_000_000


class ShardWriter:
    def __init__(self, folder: Path, index: Index, quality: int) -> None:
        self._folder, self._quality = folder, quality
        if not (folder / INDEX).exists():
            if any(not path.name.startswith(".") for path in folder.glob("*")):
                raise TrainingError(f"{folder} holds other files. Give --out a new folder.")
            write_atomically(folder / INDEX, f"{json.dumps(asdict(index))}\n".encode())
        found = read_index(folder)
        if replace(found, format=index.format) != index:
            raise TrainingError(
                f"{folder} was prepared with crop version {found.crop_version} and landmarker "
                f"{found.landmarker}, not {index.crop_version} and {index.landmarker}. "
                "Give --out a new folder."
            )
        self.kept = PictureSet()
        self.skipped: Counter[str] = Counter()
        self._shard = self._end = 0
        with (folder / FACES).open("a+b") as faces:
            faces.seek(0)
            faces.truncate(sum(len(line) for line in faces if line.endswith(b"\n")))
        for line in read_lines(folder / FACES):
            self.kept.add((line["set"], line["name"]))
            self._shard, self._end = line["shard"], line["bounds"][-1]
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

    def _append(self, name: str, fields: dict[str, Any]) -> None:
        with (self._folder / name).open("a") as file:
            file.write(json.dumps(fields, separators=(",", ":")) + "\n")
