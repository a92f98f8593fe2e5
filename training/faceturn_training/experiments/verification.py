"""PFA-GAN's verification study: does a recogniser gain from training on re-posed faces?"""

import csv
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Literal

import numpy as np
from torch import Tensor

from faceturn.augment import augment
from faceturn.augment.options import AugmentOptions
from faceturn.augment.pictures import AugmentPipeline
from faceturn.errors import RequestError
from faceturn.files import write_atomically
from faceturn.pipeline.engine import Engine
from faceturn.settings import EngineSettings
from faceturn_training.errors import TrainingError
from faceturn_training.evaluate.report import table
from faceturn_training.experiments.arcface import Recognition, train_recogniser
from faceturn_training.experiments.pair_lists import Pair, fold_accuracies, read_pairs
from faceturn_training.experiments.study import claim, spread, write_report
from faceturn_training.trainer.overrides import assign
from faceturn_training.trainer.start import RunConfig, choose_device

Strategy = Literal["s1", "s2", "s3"]
STRATEGIES: tuple[Strategy, ...] = ("s1", "s2", "s3")
UNAUGMENTED = "none"


@dataclass(frozen=True)
class Benchmark:
    pairs: Sequence[Pair]
    faces: Mapping[Path, Path]
    """Each photo's aligned face, where it has one."""

    def accuracy(self, embed: Callable[[Sequence[Path]], Tensor]) -> float:
        """In percent. A pair with a missing face is taken for two people."""
        embeddings = embed(list(self.faces.values()))
        of = dict(zip(self.faces, embeddings, strict=True))
        scores = [
            float(of[pair.first] @ of[pair.second])
            if {pair.first, pair.second} <= of.keys()
            else -1
            for pair in self.pairs
        ]
        same = np.array([pair.same for pair in self.pairs], float)
        return 100 * fmean(fold_accuracies(np.array(scores), same))


def verification(
    config: RunConfig,
    lists: Sequence[Path],
    *,
    seeds: int,
    model: str | None,
    engine: EngineSettings,
) -> str:
    """`config.data` holds the photos, and `config.run` is the folder of the whole study."""
    photos, out, steps = config.data, config.run, config.budget.steps
    settings = assign(Recognition(), {}, config.assignments)
    choose_device(config.device)
    pairs = {str(place): read_pairs(place) for place in lists}
    pipeline = AugmentPipeline(Engine(engine), AugmentOptions(align="arcface", model=model))
    if not photos.is_dir():
        raise TrainingError(f"{photos} is not a folder. Name one with a subfolder a person.")
    options = {"photos": photos, "pairs": lists, "model": model, "steps": steps}
    claim(out, options | asdict(settings))
    benchmarks = {
        name: Benchmark(listed, _align(listed, pipeline, out / "benchmarks"))
        for name, listed in pairs.items()
    }
    sets = _training_sets(photos, out, model, engine, config.workers + 1)

    got: dict[str, list[dict[str, float]]] = {name: [] for name in sets}
    for seed in range(seeds):
        for name, people in sets.items():
            file = out / "accuracies" / f"{name}.{seed}.json"
            if not file.exists():
                run = replace(config, run=out / "runs" / file.stem, seed=seed)
                embed = train_recogniser(run, settings, people)
                figures = {key: each.accuracy(embed) for key, each in benchmarks.items()}
                write_atomically(file, json.dumps(figures).encode())
            got[name].append(json.loads(file.read_text()))
            print(f"{name}, seed {seed}: {got[name][-1]}", flush=True)

    lines = []
    for key, benchmark in benchmarks.items():
        runs = [np.array([each[key] for each in got[name]]) for name in sets]
        title = f"{key} ({len(benchmark.pairs)} pairs of {len(benchmark.faces)} faces found)"
        lines.append([title, *(spread(each.tolist(), ".2f") for each in runs)])
        gains = (spread((each - runs[0]).tolist(), "+.2f") for each in runs[1:])
        lines.append(["gain, seed by seed", "", *gains])
    header = ["10-fold accuracy %", *(f"{name} ({len(sets[name])} pictures)" for name in sets)]
    summary = f"Mean ± deviation over {seeds} seed(s) of {steps} steps: {settings}."
    return write_report(out, [summary, table(header, lines)], got)


def _training_sets(
    photos: Path, out: Path, model: str | None, engine: EngineSettings, workers: int
) -> dict[str, dict[Path, str]]:
    """R, and its union with each strategy's new pictures (eq. 15 to 19): who is in each file."""
    sets: dict[str, dict[Path, str]] = {}
    for strategy in STRATEGIES:
        print(f"Augmenting {photos} by {strategy}", flush=True)
        summary = augment(
            photos,
            out / strategy,
            workers=workers,
            settings=engine,
            strategy=strategy,
            align="arcface",
            model=model,
        )
        with summary.manifest.open(newline="", encoding="utf-8") as file:
            rows = [row for row in csv.DictReader(file) if row["path"]]
        sets.setdefault(UNAUGMENTED, _people(out / strategy, rows, "original"))
        sets[strategy] = sets[UNAUGMENTED] | _people(out / strategy, rows, "new")
        if len(set(sets[UNAUGMENTED].values())) < 2:
            raise TrainingError(f"{photos} needs faces of two people or more, a subfolder each.")
    return sets


def _people(folder: Path, rows: Iterable[Mapping[str, str]], kind: str) -> dict[Path, str]:
    return {folder / row["path"]: row["person"] for row in rows if row["kind"] == kind}


def _align(pairs: Sequence[Pair], pipeline: AugmentPipeline, folder: Path) -> dict[Path, Path]:
    """Cut a benchmark's faces as the training pictures are cut."""
    faces = {}
    for photo in sorted({photo for pair in pairs for photo in (pair.first, pair.second)}):
        file = folder / f"{hashlib.sha256(os.fsencode(photo.resolve())).hexdigest()[:24]}.jpg"
        try:
            if not file.exists():
                write_atomically(file, pipeline.original(pipeline.source(photo)))
            faces[photo] = file
        except RequestError as error:
            print(f"Skipping {photo}: {error.code}")
    if not faces:
        raise TrainingError(f"No face was found in any photo of the pairs, such as {photo}.")
    return faces
