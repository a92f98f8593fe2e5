"""All the pictures of one photo."""

import errno
import logging
import os
import random
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from faceturn.augment.files import printable
from faceturn.augment.journal import JournalEntry, stamp
from faceturn.augment.pictures import AugmentPipeline
from faceturn.augment.plan import AugmentPlan
from faceturn.augment.rows import INTERNAL, UNREADABLE, ManifestRow
from faceturn.errors import PoseOutOfRange, RequestError
from faceturn.files import write_atomically
from faceturn.geometry.head.retarget import Target
from faceturn.options import FrontalizeOptions, TargetOptions
from faceturn.pipeline.engine import Engine
from faceturn.pipeline.fit import Source
from faceturn.pipeline.retarget import retarget, retarget_frontal

log = logging.getLogger(__name__)

# How far steps 3, 6 and 10 of a 10-step morph have gone.
_STRENGTHS = {"s1": 2 / 9, "s2": 5 / 9, "s3": 1.0}
_TRIES = 20
_SUFFIXES = {"jpeg": "jpg", "png": "png"}


class _Unreadable(RequestError):
    code = UNREADABLE


class _NoDriver(RequestError):
    code = "no_driver"


class Worker:
    """What it makes of a photo depends only on the plan, never on what it made before."""

    def __init__(self, plan: AugmentPlan, pipeline: AugmentPipeline | None = None) -> None:
        self._plan = plan
        self._pipeline = pipeline or AugmentPipeline(Engine(plan.settings), plan.options)

    def __call__(self, index: int) -> JournalEntry:
        name = self._plan.names[index]
        read_at = stamp(self._plan.folder / name)
        made = self._make(index)
        rows = [self._write(number, *each) for number, each in enumerate(made)]
        # A photo that has lost its face since the last run must not leave its old pictures behind.
        for number in range(len(made), self._plan.options.copies + 1):
            self._write(number, rows[0], None)
        return JournalEntry(read_at, rows)

    def _make(self, index: int) -> list[tuple[ManifestRow, bytes | None]]:
        name = self._plan.names[index]
        row = ManifestRow(person=name.partition("/")[0], kind="original", source=name)
        try:
            source = self._fit(self._pipeline.source, name)
            original = self._pipeline.original(source)
        except Exception as error:
            return [(_skipped(row, error), None)]
        numbers = range(1, self._plan.options.copies + 1)
        return [
            (_posed(row, Target.of(source.head)), original),
            *(self._new(replace(row, kind="new"), source, index, number) for number in numbers),
        ]

    def _new(
        self, row: ManifestRow, source: Source, index: int, number: int
    ) -> tuple[ManifestRow, bytes | None]:
        try:
            driver, target = self._aim(source, index, number)
            model = source.model
            made = replace(row, driver=driver, model=model.info.name, model_sha256=model.sha256)
            return _posed(made, target), self._pipeline.new(source, target)
        except Exception as error:
            return _skipped(row, error), None

    def _aim(self, source: Source, index: int, number: int) -> tuple[str, Target]:
        names, options = self._plan.names, self._plan.options
        if options.strategy == "frontal":
            return "", self._checked(source, retarget_frontal(source, FrontalizeOptions()))
        chance = random.Random(os.fsencode(f"{options.seed} {number} {names[index]}"))
        problem: RequestError = _NoDriver("None of the other files tried has a face to drive it.")
        for _ in range(_TRIES if len(names) > 1 else 0):
            name = names[(index + chance.randrange(1, len(names))) % len(names)]
            ranges = options.yaw, options.pitch
            yaw, pitch = (chance.uniform(*ends) if ends else None for ends in ranges)
            try:
                driver = self._fit(self._pipeline.driver, name)
                aim = TargetOptions(strength=_STRENGTHS[options.strategy], yaw=yaw, pitch=pitch)
                target = self._checked(source, retarget(source, driver, aim))
            except PoseOutOfRange as error:
                problem = error
            except RequestError:
                continue
            else:
                return name, target
        raise problem

    def _checked(self, source: Source, target: Target) -> Target:
        turn, most = source.head.pose.turn_to(target.pose), self._plan.options.widest_turn
        if turn > most:
            raise PoseOutOfRange(
                f"That turns the head by {turn:.0f} degrees, and max_turn is {most:g}.", "max_turn"
            )
        return target

    def _fit[Fitted](self, fit: Callable[[Path], Fitted], name: str) -> Fitted:
        path = self._plan.folder / name
        try:
            # Opening a pipe would wait for ever.
            if not path.is_file():
                raise _Unreadable("It is not a regular file, or is a link to nothing.")
            return fit(path)
        except OSError as error:
            raise _Unreadable(f"It cannot be opened: {error.strerror}.") from error

    def _write(self, number: int, row: ManifestRow, content: bytes | None) -> ManifestRow:
        # With the photo's own suffix in it, a.jpg and a.png cannot claim one name.
        name = f"{printable(row.source)}.{number}.{_SUFFIXES[self._plan.options.format]}"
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


def _posed(row: ManifestRow, target: Target) -> ManifestRow:
    return replace(row, **{axis: round(angle, 2) for axis, angle in asdict(target.pose).items()})


def _skipped(row: ManifestRow, error: Exception) -> ManifestRow:
    """Even a fault of ours skips only its own picture, or no rerun could ever get past it."""
    if isinstance(error, RequestError):
        return replace(row, skipped=error.code, detail=error.detail)
    log.error("Skipping a picture of %r", row.source, exc_info=error)
    return replace(row, skipped=INTERNAL, detail=repr(error))
