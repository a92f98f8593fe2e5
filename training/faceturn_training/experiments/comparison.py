"""Training several variants with several seeds, and judging them all on the same trials."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from faceturn.runtime.bundle import MANIFEST
from faceturn_training.data.prepared import Prepared
from faceturn_training.evaluate.evaluator import Evaluator
from faceturn_training.evaluate.recognisers import Embedder
from faceturn_training.evaluate.report import ReportRow, summarise
from faceturn_training.evaluate.run import TrialRunner, write_sheets
from faceturn_training.evaluate.trials import Task
from faceturn_training.experiments.study import claim
from faceturn_training.models.presets import choose, train_preset
from faceturn_training.trainer.checkpoint import Record
from faceturn_training.trainer.start import RunConfig


@dataclass(frozen=True)
class Comparison:
    held_out: Path
    out: Path
    seeds: int
    trials: int
    recogniser: Embedder
    export: Callable[[Path, Path], object]
    """From a run to a bundle. It is handed in, as training does not import the exporter."""


@dataclass(frozen=True)
class ComparisonResults:
    records: Mapping[str, Record]
    """By model. A variant's model is named `VARIANT.SEED`."""
    rows: Sequence[ReportRow]
    gallery: int

    def figures(self, variant: str, task: Task, name: str, group: str = "all") -> list[float]:
        """One for each seed that has the figure."""
        return [
            row.figures[name]
            for row in self.rows
            if (row.model.partition(".")[0], row.task, row.group) == (variant, task, group)
            and name in row.figures
        ]

    def as_json(self) -> dict[str, object]:
        runs = {name: asdict(record) for name, record in self.records.items()}
        return {"runs": runs, "gallery": self.gallery, "rows": [*map(asdict, self.rows)]}


def compare(
    comparison: Comparison, variants: Mapping[str, RunConfig], *, refits: bool
) -> ComparisonResults:
    """`refits` is as for `Evaluator`. A config's own `run` and `seed` are replaced."""
    held_out, out = Prepared.open(comparison.held_out), comparison.out
    # A study goes on only if these read as they did when it was begun.
    options = {
        name: [
            Prepared.open(config.data).faces_by_set(),
            f"Budget(steps={config.budget.steps}, minutes={config.budget.minutes})",
            config.clock.__name__,
            choose(config.preset, {}, config.assignments),
        ]
        for name, config in variants.items()
    }
    runner = TrialRunner(held_out, comparison.trials, seed=0, workers=1)
    claim(out, options)
    records = {}
    for seed in range(comparison.seeds):
        for variant, config in variants.items():
            name = f"{variant}.{seed}"
            run, bundle = out / "runs" / name, out / "models" / name
            records[name] = train_preset(replace(config, run=run, seed=seed))
            if records[name].spent < 1:
                raise KeyboardInterrupt
            if not (bundle / MANIFEST).exists():
                comparison.export(run, bundle)
    evaluator = Evaluator(held_out, runner.trials, runner.finder, comparison.recogniser, refits)
    results = runner.results(evaluator, runner.methods(out / "models", list(records)))
    write_sheets(held_out, results, out)
    return ComparisonResults(records, summarise(results), len(runner.trials.gallery))
