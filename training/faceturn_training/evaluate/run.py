"""`faceturn evaluate`: every model, the bare warp and the untouched source, on the same trials."""

import json
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from rich.progress import track

from faceturn.arrays import Pixels
from faceturn.catalog import Catalog, Model
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.retarget import Target
from faceturn.runtime.network import Runtime
from faceturn.systems.guided import Warp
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
    data.require_geometry()
    trials = draw_trials(data, count, seed)
    if not trials.trials:
        raise TrainingError(f"{folder} holds no two faces near enough in pose to make a pair.")
    runtime = Runtime(threads=workers)
    finder = FaceFinder(runtime)
    entrants = _entrants(Catalog(models, runtime, finder), names, finder)
    wanted = [trial for trial in trials.trials if trial.task in entrants[0].tasks]
    out.mkdir(parents=True, exist_ok=True)

    judge = Judge(data, trials, finder, recogniser)
    with ThreadPoolExecutor(workers) as pool:
        done = pool.map(lambda trial: list(judge.run(trial, entrants)), wanted)
        shown = track(done, "Evaluating", len(wanted), transient=True)
        results = [result for each in shown for result in each]

    _write_sheets(data, results, out)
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
        f"gallery.\nLikeness is by {recogniser.name}: 1 for the same picture, 0 for strangers "
        f"(a cosine of {judge.strangers:.2f})."
    )
    if recogniser.in_loss:
        summary += (
            "\nThis recogniser is also in the training loss, so it flatters trained models. "
            "Give --recogniser for an independent one."
        )
    report = "\n\n".join([summary, *tables(rows, entrants[0].tasks)])
    (out / "report.md").write_text(f"{report}\n")
    return report


def _entrants(catalog: Catalog, names: Sequence[str], finder: FaceFinder) -> list[Entrant]:
    """The two baselines, on every task that a chosen model has, and then the models."""
    if unknown := set(names) - set(catalog.models):
        raise TrainingError(
            f"There is no model {min(unknown)!r}. Choose from {', '.join(catalog.models)}, "
            "or give its folder's parent as --models."
        )
    chosen = [_entrant(catalog.models[name]) for name in dict.fromkeys(names or catalog.models)]
    tasks = frozenset(task for entrant in chosen for task in entrant.tasks)
    warp = Warp(finder)

    def warped(source: Fitted, target: Target) -> Pixels:
        return next(iter(warp.draw(source.pixels, source.head, [target], SIZE)))

    untouched = Entrant(UNTOUCHED, tasks, lambda source, _: source.pixels)
    return [untouched, Entrant(WARP, tasks, warped), *chosen]


def _entrant(model: Model) -> Entrant:
    size = model.narrow({"size": SIZE}, {})["size"]
    blame = dict.fromkeys(("yaw", "pitch", "roll"), "driver")

    def draw(source: Fitted, target: Target) -> Pixels:
        model.check_turn(source.head.pose, target.pose, blame)
        return next(iter(model.system.draw(source.pixels, source.head, [target], size)))

    return Entrant(model.info.name, TASKS[model.info.system], draw)


def _write_sheets(data: Prepared, results: Sequence[Result], out: Path) -> None:
    sheets = defaultdict(list)
    for result in results:
        if result.entrant != UNTOUCHED:
            sheets[f"{result.trial.task}-{result.entrant}.jpg"].append(result)
    for name, members in sheets.items():
        contact_sheet(data, members).save(out / name, quality=90)
