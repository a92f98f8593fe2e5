"""Listing the input."""

import os
from collections.abc import Iterator
from pathlib import Path

from faceturn.errors import InvalidParameter


def list_files(folder: Path, out: Path) -> list[str]:
    """The relative path of each file that is not hidden, sorted. Links are followed."""
    if not folder.is_dir():
        raise InvalidParameter(f"{folder} is not a folder. Name one that holds photos.", "folder")
    names = sorted(_walk(folder, "", out, ()))
    if not names:
        raise InvalidParameter(f"{folder} is empty. Name a folder that holds photos.", "folder")
    return names


def _walk(folder: Path, prefix: str, out: Path, ancestors: tuple[Path, ...]) -> Iterator[str]:
    real = folder.resolve()
    if real.is_relative_to(out) or out.is_relative_to(real):
        raise InvalidParameter(f"{out} overlaps the input at {folder}. Write elsewhere.", "out")
    if real in ancestors:
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            # A link that leads to itself is no folder, and is reported with the unreadable files.
            if Path(entry).is_dir():
                yield from _walk(Path(entry), f"{prefix}{entry.name}/", out, (*ancestors, real))
            else:
                yield prefix + entry.name


def printable(name: str) -> str:
    """A file's name with any bytes that are not UTF-8 spelt out."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
