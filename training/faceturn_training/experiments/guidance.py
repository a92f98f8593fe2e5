"""A guided preset against its paper's, each trained from nothing for the same time."""

from faceturn_training.evaluate.report import FORMATS, table
from faceturn_training.evaluate.run import UNTOUCHED, WARP, describe
from faceturn_training.experiments.contest import Contest, hold
from faceturn_training.experiments.study import spread, write_report
from faceturn_training.trainer.start import Plan

FIGURES = "answered", "likeness", "pose_error", "psnr"


def guidance(contest: Contest, guided: Plan, unguided: Plan) -> str:
    plans = {"guided": guided, "unguided": unguided}
    standings = hold(contest, plans, refits=True)
    seen = {
        name: spread([standings.records[f"{name}.{n}"].images for n in range(contest.seeds)], ".0f")
        for name in plans
    }
    lines = [
        [task, name, seen.get(name, "")]
        + [spread(standings.figures(name, task, each), FORMATS[each]) for each in FIGURES]
        for task in dict.fromkeys(row.task for row in standings.rows)
        for name in (UNTOUCHED, WARP, *plans)
    ]
    parts = [
        f"{guided.preset} and {unguided.preset}, {guided.budget.minutes:g} minutes each. Mean ± "
        f"deviation over {contest.seeds} seed(s). {describe(contest.recogniser)}",
        table(["task", "model", "samples seen", *FIGURES], lines),
    ]
    return write_report(contest.out, parts, standings.as_json())
