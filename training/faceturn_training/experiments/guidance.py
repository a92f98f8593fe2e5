"""A guided preset against its paper's, each trained from nothing for the same time."""

from faceturn_training.evaluate.report import FORMATS, table
from faceturn_training.evaluate.run import UNTOUCHED, WARP, describe
from faceturn_training.experiments.comparison import Comparison, compare
from faceturn_training.experiments.study import spread, write_report
from faceturn_training.trainer.start import RunConfig

FIGURES = "answered", "likeness", "pose_error", "psnr"


def guidance(comparison: Comparison, guided: RunConfig, unguided: RunConfig) -> str:
    configs = {"guided": guided, "unguided": unguided}
    results = compare(comparison, configs, refits=True)
    seen = {
        name: spread(
            [results.records[f"{name}.{n}"].images for n in range(comparison.seeds)], ".0f"
        )
        for name in configs
    }
    lines = [
        [task, name, seen.get(name, "")]
        + [spread(results.figures(name, task, each), FORMATS[each]) for each in FIGURES]
        for task in dict.fromkeys(row.task for row in results.rows)
        for name in (UNTOUCHED, WARP, *configs)
    ]
    parts = [
        f"{guided.preset} and {unguided.preset}, {guided.budget.minutes:g} minutes each. Mean ± "
        f"deviation over {comparison.seeds} seed(s). {describe(comparison.recogniser)}",
        table(["task", "model", "samples seen", *FIGURES], lines),
    ]
    return write_report(comparison.out, parts, results.as_json())
