"""Results as figures by group, and as Markdown tables."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from statistics import fmean

from faceturn_training.evaluate.evaluator import TrialResult
from faceturn_training.evaluate.trials import STEP, Task

DRIFTS = {"skin_drift": "+.1f", "eye_drift": ".1f", "nose_drift": "+.1f", "lip_drift": "+.1f"}
FORMATS = {
    "answered": ".1%",
    "likeness": ".3f",
    "rank1": ".1%",
    "pose_error": ".1f",
    "expression_error": ".2f",
    "psnr": ".2f",
    "ssim": ".3f",
} | DRIFTS
TONE_EDGES = (45, 62)
TONES = ("dark (L* under 45)", "medium (L* 45 to 62)", "light (L* over 62)")


@dataclass(frozen=True)
class ReportRow:
    """Means over one model's trials in one group. `by` is `all`, `angle`, `tone` or `set`."""

    task: Task
    by: str
    group: str
    model: str
    trials: int
    figures: dict[str, float]


def summarise(results: Sequence[TrialResult]) -> list[ReportRow]:
    by_angle = sorted(results, key=lambda result: result.trial.band)
    by_tone = sorted(results, key=lambda result: result.lightness)
    return [
        *_rows(results, "all", lambda result: "all"),
        *_rows(by_angle, "angle", _angle),
        *_rows(by_tone, "tone", lambda result: TONES[bisect(TONE_EDGES, result.lightness)]),
        *_rows(sorted(results, key=attrgetter("set")), "set", attrgetter("set")),
    ]


def tables(rows: Sequence[ReportRow], tasks: Container[Task]) -> Iterator[str]:
    for task in (each for each in Task if each in tasks):
        if not (own := [row for row in rows if row.task is task]):
            yield f"## {task}\n\nThe data holds no pair of faces for this task."
            continue
        names = [name for name in FORMATS if any(name in row.figures for row in own)]
        drifts = [name for name in names if name in DRIFTS]
        angles = [row for row in own if row.by in ("all", "angle")]
        yield f"## {task}"
        yield _figures("yaw" if task.is_frontal else "turn", angles, names)
        if task is Task.FRONTAL:
            yield _rank1([row for row in own if row.by == "angle"])
        for by, heading in ("tone", "skin tone, model-labelled"), ("set", "set"):
            groups = [row for row in own if row.by == by]
            yield _figures(heading, groups, ["answered", "likeness", *drifts])


def _angle(result: TrialResult) -> str:
    band = result.trial.band
    return str(band) if result.trial.task.is_frontal else f"{band - STEP}-{band}"


def _rows(
    results: Iterable[TrialResult], by: str, group: Callable[[TrialResult], str]
) -> Iterator[ReportRow]:
    groups = defaultdict(list)
    for result in results:
        groups[result.trial.task, group(result), result.method].append(result.figures)
    for (task, name, model), members in groups.items():
        values = {key: [each[key] for each in members if key in each] for key in FORMATS}
        means = {key: fmean(each) for key, each in values.items() if each}
        yield ReportRow(task, by, name, model, len(members), means)


def _cell(row: ReportRow, name: str) -> str:
    return format(row.figures[name], FORMATS[name]) if name in row.figures else ""


def _figures(heading: str, rows: Sequence[ReportRow], names: Sequence[str]) -> str:
    lines = [
        [row.group, row.model, str(row.trials), *(_cell(row, name) for name in names)]
        for row in rows
    ]
    return table([heading, "model", "trials", *names], lines)


def _rank1(rows: Sequence[ReportRow]) -> str:
    """Laid out as in the DGPR paper: a column a yaw, left and right together."""
    lines = defaultdict(list)
    for row in rows:
        lines[row.model].append(_cell(row, "rank1"))
    yaws = dict.fromkeys(row.group for row in rows)
    return table(["rank-1 by yaw", *yaws], [[model, *cells] for model, cells in lines.items()])


def table(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    rows = header, ["-" * width for width in widths], *lines
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
