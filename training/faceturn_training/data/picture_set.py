"""Pictures by set and name, kept in a temporary file so that memory does not grow with them."""

import os
import sqlite3
import weakref

Key = tuple[str, str]


class PictureSet:
    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE pictures (key TEXT PRIMARY KEY, note BLOB)")
        weakref.finalize(self, self._database.close)

    def add(self, key: Key, note: str = "") -> str | None:
        """The note that the picture was first added with, or None if it is new."""
        if (earlier := self._note(key)) is None:
            values = ascii(key), os.fsencode(note)
            self._database.execute("INSERT INTO pictures VALUES (?, ?)", values)
        return earlier

    def __contains__(self, key: Key) -> bool:
        return self._note(key) is not None

    def __len__(self) -> int:
        return self._database.execute("SELECT COUNT(*) FROM pictures").fetchone()[0]

    def _note(self, key: Key) -> str | None:
        query = "SELECT note FROM pictures WHERE key = ?"
        found = self._database.execute(query, [ascii(key)]).fetchone()
        return os.fsdecode(found[0]) if found else None
