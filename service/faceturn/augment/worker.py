"""All the pictures of one photo."""

import errno
import logging
import os
import random
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TypeVar

from faceturn.augment.files import printable
from faceturn.augment.journal import Entry, stamp
from faceturn.augment.options import AXES
from faceturn.augment.plan import Plan
from faceturn.augment.rows import INTERNAL, UNREADABLE, Row
from faceturn.augment.studio import Studio
from faceturn.errors import PoseOutOfRange, RequestError
from faceturn.files import write_atomically
from faceturn.geometry.head.retarget import Target, frontal, retarget
from faceturn.pipeline.drawing import Subject

log = logging.getLogger(__name__)

# How far steps 3, 6 and 10 of a 10-step morph have gone.
_STRENGTHS = {"s1": 2 / 9, "s2": 5 / 9, "s3": 1.0}
_TRIES = 20
_SUFFIXES = {"jpeg": "jpg", "png": "png"}

Fitted = TypeVar("Fitted")


class _Unreadable(RequestError):
    code = UNREADABLE


class _NoDriver(RequestError):
    code = "no_driver"


class Worker:
    """What it makes of a photo depends only on the plan, never on what it made before."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._studio = Studio(plan.recipe, plan.settings)

    def __call__(self, index: int) -> Entry:
        name = self._plan.names[index]
        read_at = stamp(self._plan.folder / name)
        made = self._make(index)
        rows = [self._write(number, *each) for number, each in enumerate(made)]
        # A photo that has lost its face since the last run must not leave its old pictures behind.
        for number in range(len(made), self._plan.recipe["copies"] + 1):
            self._write(number, rows[0], None)
        return Entry(read_at, rows)

    def _make(self, index: int) -> list[tuple[Row, bytes | None]]:
        name = self._plan.names[index]
        row = Row(person=name.partition("/")[0], kind="original", source=name)
        try:
            subject = self._fit(self._studio.subject, name)
            original = self._studio.original(subject)
        except Exception as error:
            return [(_skipped(row, error), None)]
        numbers = range(1, self._plan.recipe["copies"] + 1)
        return [
            (_posed(row, Target.of(subject.head)), original),
            *(self._new(replace(row, kind="new"), subject, index, number) for number in numbers),
        ]

    def _new(self, row: Row, subject: Subject, index: int, number: int) -> tuple[Row, bytes | None]:
        try:
            driver, target = self._aim(subject, index, number)
            return _posed(replace(row, driver=driver), target), self._studio.new(subject, target)
        except Exception as error:
            return _skipped(row, error), None

    def _aim(self, subject: Subject, index: int, number: int) -> tuple[str, Target]:
        names, recipe = self._plan.names, self._plan.recipe
        if recipe["strategy"] == "frontal":
            target = frontal(subject.head)
            self._studio.check(subject, target)
            return "", target
        chance = random.Random(os.fsencode(f"{recipe['seed']} {number} {names[index]}"))
        problem: RequestError = _NoDriver("None of the other files tried has a face to drive it.")
        for _ in range(_TRIES if len(names) > 1 else 0):
            name = names[(index + chance.randrange(1, len(names))) % len(names)]
            yaw, pitch = (recipe[axis] and chance.uniform(*recipe[axis]) for axis in AXES)
            try:
                driver = self._fit(self._studio.driver, name)
                strength = _STRENGTHS[recipe["strategy"]]
                target = retarget(subject.head, driver, strength=strength, yaw=yaw, pitch=pitch)
                self._studio.check(subject, target)
            except PoseOutOfRange as error:
                problem = error
            except RequestError:
                continue
            else:
                return name, target
        raise problem

    def _fit(self, fit: Callable[[Path], Fitted], name: str) -> Fitted:
        path = self._plan.folder / name
        try:
            # Opening a pipe would wait for ever.
            if not path.is_file():
                raise _Unreadable("It is not a regular file, or is a link to nothing.")
            return fit(path)
        except OSError as error:
            raise _Unreadable(f"It cannot be opened: {error.strerror}.") from error

    def _write(self, number: int, row: Row, content: bytes | None) -> Row:
        # With the photo's own suffix in it, a.jpg and a.png cannot claim one name.
        name = f"{printable(row.source)}.{number}.{_SUFFIXES[self._plan.recipe['format']]}"
        path = self._plan.out / name
        try:
            if content is None:
                path.unlink(missing_ok=True)
                return row
            write_atomically(path, content)
        except OSError as error:
            if error.errno != errno.ENAMETOOLONG:
                raise
            return replace(row, skipped="name_too_long", detail="Give the photo a shorter name.")
        return replace(row, path=name)


def _posed(row: Row, target: Target) -> Row:
    return replace(row, **{axis: round(angle, 2) for axis, angle in asdict(target.pose).items()})


def _skipped(row: Row, error: Exception) -> Row:
    """Even a fault of ours skips only its own picture, or no rerun could ever get past it."""
    if isinstance(error, RequestError):
        return replace(row, skipped=error.code, detail=error.detail)
    log.error("Skipping a picture of %r", row.source, exc_info=error)
    return replace(row, skipped=INTERNAL, detail=repr(error))
