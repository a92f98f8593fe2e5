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
from faceturn.augment.rows import INTERNAL, UNREADABLE, ManifestRow
from faceturn.errors import InvalidParameter, SetupError

JOURNAL = ".faceturn.sqlite"
VERSION = 2
"""SQLite's `user_version`. Rows name their model from 1, and the recipe has `max_turn` from 2."""
UNRECORDED = "unrecorded"


@dataclass(frozen=True)
class JournalEntry:
    """The rows of one photo, its original first, and the `stamp` of its file as it was read."""

    stamp: str
    rows: Sequence[ManifestRow]

    def dump(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def load(cls, text: str) -> "JournalEntry":
        values = json.loads(text)
        try:
            return cls(**values | {"rows": [_row(row) for row in values["rows"]]})
        except TypeError as error:
            raise SetupError(
                f"{JOURNAL} holds a record that this Faceturn does not understand ({error}). "
                "Upgrade Faceturn, or name a new folder."
            ) from error


def _row(values: Mapping[str, Any]) -> ManifestRow:
    drawn_by = UNRECORDED if values["kind"] == "new" and values["path"] else ""
    return ManifestRow(**{"model": drawn_by, "model_sha256": drawn_by, **values})


def stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


class Journal:
    def __init__(self, database: sqlite3.Connection, folder: Path, out: Path) -> None:
        self._database, self._folder, self._out = database, folder, out

    def settle(self, name: str, given: Any, default: Any, unrecorded: Any) -> Any:
        """An option that earlier versions lacked: as given, or else as this folder was made with.

        `unrecorded` is the value that describes what those versions did.
        """
        query = "SELECT value FROM recipe WHERE name = ?"
        if found := self._database.execute(query, [name]).fetchone():
            default = json.loads(found[0])
        elif self._database.execute("SELECT 1 FROM photos").fetchone():
            default = unrecorded
        value = default if given is None else given
        _agree(self._database, self._out, {name: value})
        return value

    def is_done(self, name: str) -> bool:
        query = "SELECT entry FROM photos WHERE name = ?"
        if not (found := self._database.execute(query, [os.fsencode(name)]).fetchone()):
            return False
        entry = JournalEntry.load(found[0])
        return entry.stamp == stamp(self._folder / name) and all(
            (self._out / row.path).is_file()
            if row.path
            else row.skipped not in (UNREADABLE, INTERNAL)
            for row in entry.rows
        )

    def add(self, entry: JournalEntry) -> None:
        values = os.fsencode(entry.rows[0].source), entry.dump()
        self._database.execute("INSERT OR REPLACE INTO photos VALUES (?, ?)", values)

    def rows(self) -> Iterator[ManifestRow]:
        for (text,) in self._database.execute("SELECT entry FROM photos ORDER BY name"):
            yield from JournalEntry.load(text).rows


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
            _check_version(database, out)
            _agree(database, out, {"the input": printable(str(folder)), **recipe})
            database.execute(f"PRAGMA user_version = {VERSION}")
            yield Journal(database, folder, out)
    except sqlite3.Error as error:
        raise SetupError(
            f"{out / JOURNAL} cannot be used ({error}). Is another run writing to {out}?"
        ) from error


def _check_version(database: sqlite3.Connection, out: Path) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise SetupError(
            f"{out / JOURNAL} has version {version}, and this Faceturn reads versions up to "
            f"{VERSION}. Upgrade Faceturn, or name a new folder."
        )


def _agree(database: sqlite3.Connection, out: Path, recipe: Mapping[str, Any]) -> None:
    values = {name: json.dumps(value, ensure_ascii=False) for name, value in recipe.items()}
    database.executemany("INSERT OR IGNORE INTO recipe VALUES (?, ?)", values.items())
    for name, value in database.execute("SELECT name, value FROM recipe").fetchall():
        if values.get(name, value) != value:
            raise InvalidParameter(
                f"{out} was made with {name} = {value}. Resume with that, or name a new folder.",
                "out",
            )
