"""Training several variants with several seeds, and judging them all on the same trials."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from faceturn.runtime.bundle import MANIFEST
from faceturn_training.data.prepared import Prepared
from faceturn_training.evaluate.judge import Judge
from faceturn_training.evaluate.recognisers import Embedder
from faceturn_training.evaluate.report import Row, summarise
from faceturn_training.evaluate.run import Bench, write_sheets
from faceturn_training.evaluate.trials import Task
from faceturn_training.experiments.study import claim
from faceturn_training.trainer import loop
from faceturn_training.trainer.checkpoint import Record
from faceturn_training.trainer.overrides import choose
from faceturn_training.trainer.start import Plan


@dataclass(frozen=True)
class Contest:
    held_out: Path
    out: Path
    seeds: int
    trials: int
    recogniser: Embedder
    export: Callable[[Path, Path], object]
    """From a run to a bundle. It is handed in, as training does not import the exporter."""


@dataclass(frozen=True)
class Standings:
    records: Mapping[str, Record]
    """By model. A variant's model is named `VARIANT.SEED`."""
    rows: Sequence[Row]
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


def hold(contest: Contest, variants: Mapping[str, Plan], *, refits: bool) -> Standings:
    """`refits` is as for `Judge`. A plan's own `run` and `seed` are replaced."""
    held_out, out = Prepared.open(contest.held_out), contest.out
    options = {
        name: [
            Prepared.open(plan.data).faces_by_set(),
            plan.budget,
            plan.clock.__name__,
            choose(plan.preset, {}, plan.assignments),
        ]
        for name, plan in variants.items()
    }
    bench = Bench(held_out, contest.trials, seed=0, workers=1)
    claim(out, options)
    records = {}
    for seed in range(contest.seeds):
        for variant, plan in variants.items():
            name = f"{variant}.{seed}"
            run, bundle = out / "runs" / name, out / "models" / name
            records[name] = loop.train(replace(plan, run=run, seed=seed))
            if records[name].spent < 1:
                raise KeyboardInterrupt
            if not (bundle / MANIFEST).exists():
                contest.export(run, bundle)
    judge = Judge(held_out, bench.trials, bench.finder, contest.recogniser, refits)
    results = bench.results(judge, bench.entrants(out / "models", list(records)))
    write_sheets(held_out, results, out)
    return Standings(records, summarise(results), len(bench.trials.gallery))
