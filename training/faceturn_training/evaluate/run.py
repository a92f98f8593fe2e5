"""`faceturn evaluate`: every model, the bare warp and the untouched source, on the same trials."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import cast

from rich.progress import track

from faceturn.faces.finder import FaceFinder
from faceturn.geometry.crop import Crop, head_crop
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.models import System
from faceturn.models.catalog import Catalog, Model
from faceturn.models.guided import Warp
from faceturn.runtime.network import Runtime
from faceturn.settings import Landmarker
from faceturn_training.data.prepared import SIZE, Prepared
from faceturn_training.errors import TrainingError
from faceturn_training.evaluate.judge import Entrant, Judge, Result
from faceturn_training.evaluate.measures import Fitted
from faceturn_training.evaluate.recognisers import Embedder
from faceturn_training.evaluate.report import summarise, tables
from faceturn_training.evaluate.sheets import contact_sheet
from faceturn_training.evaluate.trials import Task, draw_trials

UNTOUCHED, WARP = "untouched", "bare-warp"
TASKS = {"pfa": frozenset({Task.OTHER, Task.SAME}), "dgpr": frozenset({Task.FRONTAL})}


class Bench:
    """The trials that some data gives, and what runs them."""

    def __init__(self, data: Prepared, count: int, seed: int, workers: int) -> None:
        data.require_geometry()
        self.trials = draw_trials(data, count, seed)
        if not self.trials.trials:
            raise TrainingError(
                f"{data.folder} holds no two faces near enough in pose to make a pair."
            )
        self._runtime = Runtime(threads=workers)
        self.finder = FaceFinder(self._runtime, cast(Landmarker, data.index.landmarker))

    def entrants(self, models: Path | None, names: Sequence[str]) -> list[Entrant]:
        """The two baselines, on every task that a chosen model has, and then the models."""
        loaded = Catalog(models, self._runtime, self.finder).models
        if unknown := set(names) - set(loaded):
            raise TrainingError(
                f"There is no model {min(unknown)!r}. Choose from {', '.join(loaded)}, "
                "or give its folder's parent as --models."
            )
        chosen = [_entrant(loaded[name]) for name in dict.fromkeys(names or loaded)]
        tasks = frozenset(task for entrant in chosen for task in entrant.tasks)
        warped = partial(_draw, Warp(self.finder), head_crop, SIZE)
        untouched = Entrant(UNTOUCHED, tasks, lambda source, _: source)
        return [untouched, Entrant(WARP, tasks, warped), *chosen]

    def results(self, judge: Judge, entrants: list[Entrant]) -> list[Result]:
        wanted = [trial for trial in self.trials.trials if trial.task in entrants[0].tasks]
        with ThreadPoolExecutor(self._runtime.threads) as pool:
            done = pool.map(lambda trial: list(judge.run(trial, entrants)), wanted)
            shown = track(done, "Evaluating", len(wanted), transient=True)
            return [result for each in shown for result in each]


def evaluate(
    folder: Path,
    out: Path,
    recogniser: Embedder,
    *,
    models: Path | None,
    names: Sequence[str],
    count: int,
    seed: int,
    workers: int,
) -> str:
    """Write the report and the contact sheets, and return the report as Markdown."""
    data = Prepared.open(folder)
    bench = Bench(data, count, seed, workers)
    trials, entrants = bench.trials, bench.entrants(models, names)
    out.mkdir(parents=True, exist_ok=True)
    judge = Judge(data, trials, bench.finder, recogniser, refits=True)
    results = bench.results(judge, entrants)
    write_sheets(data, results, out)
    rows = summarise(results)
    facts = {
        "faces": data.faces_by_set(),
        "seed": seed,
        "gallery": len(trials.gallery),
        "recogniser": recogniser.name,
        "recogniser_in_loss": recogniser.in_loss,
        "strangers_cosine": judge.strangers,
    }
    (out / "report.json").write_text(json.dumps(facts | {"rows": [*map(asdict, rows)]}, indent=1))
    summary = (
        f"{len(data)} faces of {len(set(data.people))} people; {len(trials.gallery)} in the "
        f"gallery. Strangers have a cosine of {judge.strangers:.2f}.\n{describe(recogniser)}"
    )
    report = "\n\n".join([summary, *tables(rows, entrants[0].tasks)])
    (out / "report.md").write_text(f"{report}\n")
    return report


def describe(recogniser: Embedder) -> str:
    text = f"Likeness is by {recogniser.name}: 1 for the same picture, 0 for strangers."
    warning = (
        "\nThis recogniser is also in the training loss, so it flatters trained models. "
        "Give --recogniser for an independent one."
    )
    return text + warning * recogniser.in_loss


def _entrant(model: Model) -> Entrant:
    size = model.narrow({"size": SIZE}, {})["size"]
    blame = dict.fromkeys(("yaw", "pitch", "roll"), "driver")

    def draw(source: Fitted, target: Target) -> Fitted:
        model.check_turn(source.head.pose, target.pose, blame)
        return _draw(model.system, model.crop, size, source, target)

    return Entrant(model.info.name, TASKS[model.info.system], draw)


def _draw(
    system: System, crop: Callable[[Head], Crop], size: int, source: Fitted, target: Target
) -> Fitted:
    (pixels,) = system.draw(source.pixels, source.head, [target], size)
    turned = replace(source.head, pose=target.pose, face=target.face)
    # A guided head turns within the source's square. An unguided one has a square of its own.
    return Fitted(
        pixels, crop(source.head if crop is head_crop else turned).local_head(turned, size)
    )


def write_sheets(data: Prepared, results: Sequence[Result], out: Path) -> None:
    sheets = defaultdict(list)
    for result in results:
        if result.entrant != UNTOUCHED:
            sheets[f"{result.trial.task}-{result.entrant}.jpg"].append(result)
    for name, members in sheets.items():
        contact_sheet(data, members).save(out / name, quality=90)
