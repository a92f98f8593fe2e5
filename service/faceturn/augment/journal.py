"""What is done so far, kept on disk so that memory does not grow with it and a rerun can resume."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from faceturn.augment.files import printable
from faceturn.augment.rows import INTERNAL, UNREADABLE, Row
from faceturn.errors import InvalidParameter, SetupError

JOURNAL = ".faceturn.sqlite"


@dataclass(frozen=True)
class Entry:
    """The rows of one photo, its original first, and the `stamp` of its file as it was read."""

    stamp: str
    rows: Sequence[Row]

    def dump(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def load(cls, text: str) -> "Entry":
        values = json.loads(text)
        return cls(values["stamp"], [Row(**row) for row in values["rows"]])


def stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


class Journal:
    def __init__(self, database: sqlite3.Connection, folder: Path, out: Path) -> None:
        self._database, self._folder, self._out = database, folder, out

    def is_done(self, name: str) -> bool:
        query = "SELECT entry FROM photos WHERE name = ?"
        if not (found := self._database.execute(query, [os.fsencode(name)]).fetchone()):
            return False
        entry = Entry.load(found[0])
        return entry.stamp == stamp(self._folder / name) and all(
            (self._out / row.path).is_file()
            if row.path
            else row.skipped not in (UNREADABLE, INTERNAL)
            for row in entry.rows
        )

    def add(self, entry: Entry) -> None:
        values = os.fsencode(entry.rows[0].source), entry.dump()
        self._database.execute("INSERT OR REPLACE INTO photos VALUES (?, ?)", values)

    def rows(self) -> Iterator[Row]:
        for (text,) in self._database.execute("SELECT entry FROM photos ORDER BY name"):
            yield from Entry.load(text).rows


@contextmanager
def open_journal(folder: Path, out: Path, recipe: Mapping[str, Any]) -> Iterator[Journal]:
    """Claim `out`: it must be new or empty, or hold a run of the same recipe that is not going."""
    out.mkdir(parents=True, exist_ok=True)
    if not (out / JOURNAL).is_file() and any(out.iterdir()):
        raise InvalidParameter(f"{out} holds other files. Name a new or empty folder.", "out")
    try:
        with closing(sqlite3.connect(out / JOURNAL, timeout=0, isolation_level=None)) as database:
            # The exclusive lock keeps a second run out, and lets WAL work on a shared folder.
            database.executescript(
                """
                PRAGMA locking_mode = EXCLUSIVE;
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = NORMAL;
                PRAGMA cache_size = 64;
                CREATE TABLE IF NOT EXISTS recipe (name TEXT PRIMARY KEY, value TEXT);
                CREATE TABLE IF NOT EXISTS photos (name BLOB PRIMARY KEY, entry TEXT);
                """
            )
            _agree(database, out, {"the input": printable(str(folder)), **recipe})
            yield Journal(database, folder, out)
    except sqlite3.Error as error:
        raise SetupError(
            f"{out / JOURNAL} cannot be used ({error}). Is another run writing to {out}?"
        ) from error


def _agree(database: sqlite3.Connection, out: Path, recipe: Mapping[str, Any]) -> None:
    values = {name: json.dumps(value, ensure_ascii=False) for name, value in recipe.items()}
    database.executemany("INSERT OR IGNORE INTO recipe VALUES (?, ?)", values.items())
    for name, value in database.execute("SELECT name, value FROM recipe").fetchall():
        if values.get(name) != value:
            raise InvalidParameter(
                f"{out} was made with {name} = {value}. Resume with that, or name a new folder.",
                "out",
            )
