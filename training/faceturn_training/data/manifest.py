"""Reading a manifest as people and spreadsheets save it, or saying why it cannot be read."""

import csv
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from faceturn_training.data.prepared import Labels
from faceturn_training.errors import TrainingError

DEFAULT_SPLIT = "train"
COLUMNS = ("path", "person", "set", "yaw", "pitch", "expression", "split", "skipped")
DELIMITERS = ",;\t|"
TITLE_LINES = 20
_NOT_UTF8 = re.compile("[\0\udc80-\udcff]")
_SAVE_AS_UTF8 = "is not UTF-8 text. Save the file as CSV UTF-8."


@dataclass(frozen=True)
class ListedPicture:
    path: str
    person: str
    set: str
    labels: Labels


def read_manifest(
    manifest: Path, split: str, other_splits: Counter[str]
) -> Iterator[ListedPicture]:
    """The rows of one split. The others are counted in `other_splits`."""
    for place, row in _rows(manifest):
        # `faceturn augment` lists the pictures that it could not make.
        if row["skipped"] and not row["path"]:
            continue
        if (own := (row["split"] or DEFAULT_SPLIT).casefold()) != split.casefold():
            other_splits[own] += 1
            continue
        if not row["path"] or not row["person"]:
            raise TrainingError(f"{place} needs a path and a person.")
        person, set_name, expression = (
            unicodedata.normalize("NFC", row[name]) for name in ("person", "set", "expression")
        )
        yaw, pitch = (_degrees(row[name], f"{place}: {name}") for name in ("yaw", "pitch"))
        yield ListedPicture(row["path"], person, set_name, Labels(yaw, pitch, expression))


def _rows(manifest: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place, and its cell for each of COLUMNS."""
    # Bytes that are not UTF-8 matter only in the columns that are read.
    with manifest.open(newline="", encoding="utf-8-sig", errors="surrogateescape") as file:
        above, delimiter, header = _header(file, manifest)
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
        splits_seen: dict[str, set[str]] = defaultdict(set)
        line = above + 1
        try:
            for cells in reader:
                place, line = f"Line {line} of {manifest}", above + reader.line_num + 1
                if not any(names := _names(cells)) or names == header:
                    continue
                if any(names[len(header) :]):
                    raise TrainingError(
                        f"{place} has more cells than the header. Put a value that holds "
                        f"{delimiter!r} in double quotes."
                    )
                row = dict(zip(header, map(str.strip, cells), strict=False))
                if "split" not in header:
                    _refuse_misnamed_split(row, splits_seen, manifest)
                row = {name: row.get(name, "") for name in COLUMNS}
                if _NOT_UTF8.search("".join(row.values())):
                    raise TrainingError(f"{place} {_SAVE_AS_UTF8}")
                yield place, row
        except csv.Error as error:
            raise TrainingError(f"Line {line} of {manifest} has a stray quote: {error}.") from error


def _header(file: TextIO, manifest: Path) -> tuple[int, str, list[str]]:
    """The header's line number, delimiter and names. It is the first line that has the columns."""
    is_text = True
    for number, line in enumerate(islice(file, TITLE_LINES), 1):
        is_text &= not _NOT_UTF8.search(line)
        for delimiter in DELIMITERS:
            start = line[: csv.field_size_limit()]
            names = _names(next(csv.reader([start], delimiter=delimiter, skipinitialspace=True)))
            if {"path", "person"} <= set(names):
                if twice := [name for name in COLUMNS if names.count(name) > 1]:
                    raise TrainingError(f"{manifest} has two columns named {twice[0]}. Keep one.")
                return number, delimiter, names
    if not is_text:
        raise TrainingError(f"{manifest} {_SAVE_AS_UTF8}")
    raise TrainingError(f"{manifest} needs a header with the columns path and person.")


def _names(cells: Sequence[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]


def _refuse_misnamed_split(row: dict[str, str], seen: dict[str, set[str]], manifest: Path) -> None:
    """Ignoring such a column would put its test rows into training."""
    for name, cell in row.items():
        if name not in COLUMNS and (value := cell.casefold()) in ("train", "test"):
            seen[name].add(value)
            if len(seen[name]) > 1:
                raise TrainingError(
                    f"The column {name!r} of {manifest} holds train and test. Name it split."
                )


def _degrees(text: str, place: str) -> float | None:
    number = text.replace("\N{MINUS SIGN}", "-").replace(",", ".").removesuffix("°")
    try:
        angle = float(number or "nan")
    except ValueError:
        angle = math.inf
    if math.isinf(angle):
        raise TrainingError(f"{place} is {text!r}. Write degrees, such as -22.5, or nothing.")
    return None if math.isnan(angle) else angle
