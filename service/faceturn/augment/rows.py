"""The manifest: a row for each picture, made or skipped."""

import csv
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal

from faceturn.augment.files import printable
from faceturn.files import replacing

MANIFEST = "manifest.csv"
UNREADABLE, INTERNAL = "unreadable", "internal"

_PATHS = ("path", "source", "driver")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ")


@dataclass(frozen=True, kw_only=True)
class ManifestRow:
    """`path` is relative to the output's folder; `source` and `driver`, to the input's."""

    path: str = ""
    person: str
    kind: Literal["original", "new"]
    source: str
    driver: str = ""
    yaw: float | None = None
    pitch: float | None = None
    roll: float | None = None
    skipped: str = ""
    detail: str = ""
    model: str = ""
    model_sha256: str = ""


@dataclass
class Summary:
    """What the output holds, earlier runs included.

    `skipped` counts pictures by reason, and `models` the new ones by their `model_sha256`.
    """

    manifest: Path
    originals: int = 0
    new: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    models: Counter[str] = field(default_factory=Counter)


def write_manifest(out: Path, rows: Iterable[ManifestRow]) -> Summary:
    summary = Summary(out / MANIFEST)
    columns = [column.name for column in fields(ManifestRow)]
    with replacing(summary.manifest, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for row in rows:
            writer.writerow(_cell(column, getattr(row, column)) for column in columns)
            if row.skipped:
                summary.skipped[row.skipped] += 1
            elif row.kind == "new":
                summary.new += 1
                summary.models[row.model_sha256] += 1
            else:
                summary.originals += 1
    return summary


def _cell(column: str, value: str | float | None) -> str | float | None:
    """Spreadsheets run text that starts like a formula. A path is still a path after `./`."""
    if not isinstance(value, str):
        return value
    guard = "./" if column in _PATHS else "'"
    return guard * value.startswith(_FORMULA_STARTS) + printable(value)
