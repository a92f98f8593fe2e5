"""DGPR's ablations: rank-1 recognition of frontalized faces, with one part left out at a time."""

from dataclasses import replace

from faceturn_training.evaluate.report import table
from faceturn_training.evaluate.run import UNTOUCHED, describe
from faceturn_training.evaluate.trials import Task
from faceturn_training.experiments.comparison import Comparison, compare
from faceturn_training.experiments.study import spread, write_report
from faceturn_training.trainer.start import RunConfig

VARIANTS = {
    "dgpr": [],
    "landmarks": ["detail=landmarks"],
    "no-sketch-generator": ["detail=none"],
    "no-pose-classifier": ["sketch_pose=0", "face_pose=0"],
    "no-identity-term": ["features=none"],
}


def ablations(comparison: Comparison, config: RunConfig) -> str:
    configs = {
        name: replace(config, assignments=[*config.assignments, *changes])
        for name, changes in VARIANTS.items()
    }
    # As in the paper, a result goes to the recogniser whether or not it looks like a face.
    results = compare(comparison, configs, refits=False)
    counts = {row.group: row.trials for row in results.rows if row.by != "tone"}
    lines = [
        [
            name,
            *(
                spread([100 * share for share in results.figures(name, Task.FRONTAL, "rank1", yaw)])
                for yaw in counts
            ),
            spread(results.figures(name, Task.FRONTAL, "likeness"), ".3f"),
            spread(results.figures(name, Task.FRONTAL, "psnr"), ".2f"),
        ]
        for name in (UNTOUCHED, *VARIANTS)
    ]
    header = ["rank-1 %, by yaw (probes)", *(f"{yaw} ({n})" for yaw, n in counts.items())]
    parts = [
        f"Mean ± deviation over {comparison.seeds} seed(s); {results.gallery} people in the "
        f"gallery. {describe(comparison.recogniser)}",
        table([*header, "likeness", "psnr"], lines),
    ]
    return write_report(comparison.out, parts, results.as_json())
