"""Which faces are turned, and toward what. The same data and seed give the same trials."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain, islice, zip_longest

import numpy as np

from faceturn.geometry.head.pose import Pose
from faceturn_training.data.prepared import Prepared

STEP = 15
"""Degrees in each band of turn or yaw."""
LARGEST_TURN = 55
LARGEST_PROBE_PITCH = 20
MOST_DISTRACTORS = 1000
DRIVERS_TRIED = 100


class Task(StrEnum):
    OTHER = "reenact-other"
    """Driven by someone else's photo."""
    SAME = "reenact-same"
    """Driven by another photo of the same person, which is then the right answer."""
    FRONTAL = "frontalize"
    WILD = "frontalize-wild"
    """Of someone who has no frontal photo, so the source itself is the only standard."""

    @property
    def is_frontal(self) -> bool:
        return self in (Task.FRONTAL, Task.WILD)


@dataclass(frozen=True)
class Trial:
    """`source` and `other`, the driver or the person's frontal photo, are rows of the data."""

    task: Task
    source: int
    other: int
    band: int
    """The turn rounded up to a step, or to the front the source's yaw rounded to the nearest."""


@dataclass(frozen=True)
class Trials:
    trials: list[Trial]
    gallery: list[int]
    """One frontal photo each of the probes' people and of others."""


def draw_trials(data: Prepared, count: int, seed: int) -> Trials:
    """Up to `count` of each task, taking people in turn so that none outweighs the rest."""
    random = np.random.default_rng(seed)
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row in random.permutation(len(data)).tolist():
        rows_of[data.people[row]].append(row)
    order = [row for row in chain(*zip_longest(*rows_of.values())) if row is not None]
    yaws, pitches = np.abs(data.angles).T
    askew = np.hypot(yaws, pitches)
    nearest = (min(rows, key=lambda row: askew[row]) for rows in rows_of.values())
    frontal_of = {data.people[row]: row for row in nearest if askew[row] <= STEP}

    def reenact(task: Task, source: int) -> Trial | None:
        person = data.people[source]
        same = task is Task.SAME
        pool = np.array(rows_of[person]) if same else len(data)
        for driver in random.choice(pool, DRIVERS_TRIED).tolist():
            if driver != source and (data.people[driver] == person) == same:
                turn = Pose(*data.poses[source]).turn_to(Pose(*data.poses[driver]))
                if turn <= LARGEST_TURN:
                    return Trial(task, source, driver, STEP * (int(turn // STEP) + 1))
        return None

    def frontalize(source: int) -> Trial | None:
        frontal, band = frontal_of.get(data.people[source], source), round(yaws[source] / STEP)
        if frontal == source or not band or pitches[source] > LARGEST_PROBE_PITCH:
            return None
        return Trial(Task.FRONTAL, source, frontal, STEP * band)

    def wild(source: int) -> Trial | None:
        is_turned = STEP <= yaws[source] <= LARGEST_TURN and pitches[source] <= LARGEST_PROBE_PITCH
        if data.people[source] in frontal_of or not is_turned:
            return None
        return Trial(Task.WILD, source, source, STEP * round(yaws[source] / STEP))

    def first(trials: Iterable[Trial | None]) -> list[Trial]:
        return list(islice(filter(None, trials), count))

    probes = first(map(frontalize, order))
    others = first(reenact(Task.OTHER, row) for row in order)
    sames = first(reenact(Task.SAME, row) for row in order)
    gallery = {probe.other for probe in probes} | set(islice(frontal_of.values(), MOST_DISTRACTORS))
    trials = others + sames + probes + first(map(wild, order))
    return Trials(trials, sorted(gallery) if probes else [])
