"""Verification benchmarks: their lists of pairs, and the 10-fold accuracy."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceturn.arrays import Floats
from faceturn_training.data.sources import PHOTOS, find_sources
from faceturn_training.errors import TrainingError

FOLDS, DRAWN_PAIRS = 10, 6000
# A path may hold spaces, so it ends at its suffix.
_PHOTO = rf'"?(.+?(?:{"|".join(map(re.escape, PHOTOS))}))"?[\s,;]+'
_TWO_PHOTOS = re.compile(f"{_PHOTO}{_PHOTO}([01])", re.IGNORECASE)


@dataclass(frozen=True)
class Pair:
    first: Path
    second: Path
    same: bool


def read_pairs(place: Path) -> list[Pair]:
    """In order, so that each tenth of the list is one of the benchmark's folds."""
    try:
        if place.is_file():
            pairs = _listed(place)
        else:
            pairs = _cfp(place) if any(place.glob("*/same.txt")) else _drawn(place)
    except UnicodeDecodeError as error:
        raise TrainingError(f"{place} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, KeyError) as error:
        raise TrainingError(f"{place} is not a list of pairs: {error}") from error
    if len(pairs) < FOLDS or len({pair.same for pair in pairs}) < 2:
        raise TrainingError(f"{place} needs {FOLDS} pairs or more, of one person and of two.")
    for photo in {photo for pair in pairs for photo in (pair.first, pair.second)}:
        if not photo.is_file():
            raise TrainingError(f"{place} names {photo}, which does not exist.")
    return pairs


def fold_accuracies(scores: Floats, same: Floats) -> list[float]:
    """Each fold's accuracy, at the threshold that is best for the other folds."""
    accuracies = []
    for fold in np.array_split(np.arange(len(scores)), FOLDS):
        threshold = _best_threshold(np.delete(scores, fold), np.delete(same, fold))
        accuracies.append(float(((scores[fold] > threshold) == same[fold]).mean()))
    return accuracies


def _best_threshold(scores: Floats, same: Floats) -> float:
    values, places = np.unique(scores, return_inverse=True)
    # Raising the threshold past a score sets its strangers right and its matches wrong.
    gains = np.cumsum(np.bincount(places, 1 - 2 * same))
    edges = np.r_[-np.inf, (values[:-1] + values[1:]) / 2, np.inf]
    return float(edges[np.r_[0, gains].argmax()])


def _listed(file: Path) -> list[Pair]:
    def lfw(person: str, number: str) -> Path:
        return file.parent / person / f"{person}_{int(number):04d}.jpg"

    pairs = []
    for number, line in enumerate(_lines(file), 1):
        photos = _TWO_PHOTOS.fullmatch(line)
        match photos.groups() if photos else line.split("\t" if "\t" in line else None):
            case [person, first, second] if first.isdigit():
                pairs.append(Pair(lfw(person, first), lfw(person, second), True))
            case [person, first, other, second]:
                pairs.append(Pair(lfw(person, first), lfw(other, second), False))
            case [first, second, "0" | "1" as same]:
                pairs.append(Pair(file.parent / first, file.parent / second, same == "1"))
            case words if not all(word.isdigit() for word in words):  # LFW's header is numbers.
                raise ValueError(f"line {number} is neither in LFW's form nor PHOTO PHOTO 0|1.")
    return pairs


def _cfp(split: Path) -> list[Pair]:
    """`split` is Protocol/Split/FP or FF, whose letters say which list each side is from."""
    protocol = split.resolve().parents[1]
    sides = [
        dict(line.split(maxsplit=1) for line in _lines(protocol / f"Pair_list_{view}.txt") if line)
        for view in split.resolve().name
    ]
    pairs = []
    for file in sorted([*split.glob("*/same.txt"), *split.glob("*/diff.txt")]):
        for line in filter(None, _lines(file)):
            numbers = zip(sides, line.split(","), strict=True)
            first, second = (protocol / side[number.strip()] for side, number in numbers)
            pairs.append(Pair(first, second, file.stem == "same"))
    return pairs


def _lines(file: Path) -> list[str]:
    return [line.strip() for line in file.read_text(encoding="utf-8-sig").splitlines()]


def _drawn(folder: Path) -> list[Pair]:
    """Random pairs without repeats, as many of one person as of two."""
    photos = defaultdict(list)
    for source in find_sources(folder):
        photos[source.person].append(source.path)
    people, rng = list(photos.values()), np.random.default_rng(0)
    several = [own for own in people if len(own) > 1]
    same, different = {}, {}
    for _ in range(DRAWN_PAIRS if several and len(people) > 1 else 0):
        own = several[rng.integers(len(several))]
        first, second = (own[n] for n in sorted(rng.choice(len(own), 2, replace=False)))
        same[first, second] = Pair(first, second, True)
        two = (people[n] for n in sorted(rng.choice(len(people), 2, replace=False)))
        first, second = (each[rng.integers(len(each))] for each in two)
        different[first, second] = Pair(first, second, False)
    mixed = [pair for two in zip(same.values(), different.values(), strict=False) for pair in two]
    return mixed[:DRAWN_PAIRS]
