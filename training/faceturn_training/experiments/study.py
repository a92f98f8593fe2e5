"""What the studies share: their folder, their runs, and figures over seeds."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from faceturn.files import write_atomically
from faceturn_training.errors import TrainingError

OPTIONS = "study.json"


def claim(out: Path, options: Mapping[str, Any]) -> None:
    """A study goes on where it stopped, so its folder must hold work done with the same options."""
    text = json.dumps(options, indent=1, default=str) + "\n"
    if not any(out.glob("*")):
        write_atomically(out / OPTIONS, text.encode())
    elif not (out / OPTIONS).is_file() or (out / OPTIONS).read_text() != text:
        raise TrainingError(
            f"{out} holds other files, or a study with other options. Give --out a new folder."
        )


def spread(values: Sequence[float], form: str = ".1f") -> str:
    """The mean, and for several values their standard deviation."""
    if not values:
        return ""
    mean = format(fmean(values), form)
    return f"{mean} ± {stdev(values):{form.lstrip('+')}}" if len(values) > 1 else mean


def write_report(out: Path, parts: Sequence[str], figures: Any) -> str:
    report = "\n\n".join(parts)
    write_atomically(out / "report.json", json.dumps(figures, indent=1).encode())
    write_atomically(out / "report.md", f"{report}\n".encode())
    return report
