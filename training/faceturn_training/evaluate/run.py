"""`faceturn evaluate`: every model, the bare warp and the untouched source, on the same trials."""

import json
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import cast

from rich.progress import track

from faceturn.choices import Landmarker
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.head.retarget import Target
from faceturn.imaging.photo import Patch
from faceturn.models.catalog import Catalog, Model, bare_warp
from faceturn.options import MAX_ANGLES
from faceturn.pipeline.fit import fit_patch
from faceturn.pipeline.render import render
from faceturn.runtime.network import Runtime
from faceturn_training.data.prepared import SIZE, Prepared
from faceturn_training.errors import TrainingError
from faceturn_training.evaluate.evaluator import Evaluator, Method, TrialResult
from faceturn_training.evaluate.measures import FittedPicture
from faceturn_training.evaluate.recognisers import Embedder
from faceturn_training.evaluate.report import summarise, tables
from faceturn_training.evaluate.sheets import contact_sheet
from faceturn_training.evaluate.trials import Task, draw_trials

UNTOUCHED, WARP = "untouched", "bare-warp"
TASKS = {"pfa": frozenset({Task.OTHER, Task.SAME}), "dgpr": frozenset({Task.FRONTAL, Task.WILD})}


class TrialRunner:
    """The trials that some data gives, and what runs them."""

    def __init__(self, data: Prepared, count: int, seed: int, workers: int) -> None:
        data.require_crop()
        self.trials = draw_trials(data, count, seed)
        if not self.trials.trials:
            raise TrainingError(
                f"{data.folder} holds no two faces near enough in pose to make a pair."
            )
        self._runtime = Runtime(threads=workers)
        self.finder = FaceFinder(self._runtime, cast(Landmarker, data.index.landmarker))

    def methods(self, models: Path | None, names: Sequence[str]) -> list[Method]:
        """The two baselines, on every task that a chosen model has, and then the models."""
        catalog = Catalog(models, self._runtime, self.finder)
        loaded = catalog.models
        if unusable := set(names) & set(catalog.unusable):
            raise TrainingError(catalog.unusable[min(unusable)])
        if unknown := set(names) - set(loaded):
            raise TrainingError(
                f"There is no model {min(unknown)!r}. Choose from {', '.join(loaded)}, "
                "or give its folder's parent as --models."
            )
        chosen = [_method(loaded[name]) for name in dict.fromkeys(names or loaded)]
        tasks = frozenset(task for method in chosen for task in method.tasks)
        warped = partial(_draw, bare_warp(self.finder))
        untouched = Method(UNTOUCHED, tasks, lambda source, _: source)
        return [untouched, Method(WARP, tasks, warped), *chosen]

    def results(self, evaluator: Evaluator, methods: list[Method]) -> list[TrialResult]:
        wanted = [trial for trial in self.trials.trials if trial.task in methods[0].tasks]
        with ThreadPoolExecutor(self._runtime.threads) as pool:
            done = pool.map(lambda trial: list(evaluator.run(trial, methods)), wanted)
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
    runner = TrialRunner(data, count, seed, workers)
    trials, methods = runner.trials, runner.methods(models, names)
    out.mkdir(parents=True, exist_ok=True)
    evaluator = Evaluator(data, trials, runner.finder, recogniser, refits=True)
    results = runner.results(evaluator, methods)
    write_sheets(data, results, out)
    rows = summarise(results)
    facts = {
        "faces": data.faces_by_set(),
        "seed": seed,
        "gallery": len(trials.gallery),
        "recogniser": recogniser.name,
        "recogniser_in_loss": recogniser.in_loss,
        "strangers_cosine": evaluator.strangers,
    }
    (out / "report.json").write_text(json.dumps(facts | {"rows": [*map(asdict, rows)]}, indent=1))
    summary = (
        f"{len(data)} faces of {len(set(data.people))} people; {len(trials.gallery)} in the "
        f"gallery. Strangers have a cosine of {evaluator.strangers:.2f}.\n{describe(recogniser)}"
    )
    report = "\n\n".join([summary, *tables(rows, methods[0].tasks)])
    (out / "report.md").write_text(f"{report}\n")
    return report


def describe(recogniser: Embedder) -> str:
    text = f"Likeness is by {recogniser.name}: 1 for the same picture, 0 for strangers."
    warning = (
        "\nThis recogniser is also in the training loss, so it flatters trained models. "
        "Give --recogniser for an independent one."
    )
    return text + warning * recogniser.in_loss


def _method(model: Model) -> Method:
    def draw(source: FittedPicture, target: Target) -> FittedPicture:
        model.check_turn(source.head.pose, target.pose, dict.fromkeys(MAX_ANGLES, "driver"))
        return _draw(model, source, target)

    return Method(model.info.name, TASKS[model.info.system], draw)


def _draw(model: Model, picture: FittedPicture, target: Target) -> FittedPicture:
    source = fit_patch(Patch(picture.pixels, 0, 0, 1), picture.head, model, model.size_for(SIZE))
    frame = render(source, target)
    return FittedPicture(frame.pixels, frame.head)


def write_sheets(data: Prepared, results: Sequence[TrialResult], out: Path) -> None:
    sheets = defaultdict(list)
    for result in results:
        if result.method != UNTOUCHED:
            sheets[f"{result.trial.task}-{result.method}.jpg"].append(result)
    for name, members in sheets.items():
        contact_sheet(data, members).save(out / name, quality=90)
