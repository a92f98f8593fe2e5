"""Replacing a preset's values with stored ones and with those of `--set`."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, get_args, get_type_hints

import numpy as np

from faceturn_training.data.stored import require_known
from faceturn_training.errors import TrainingError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


LARGEST = float(np.finfo(np.float32).max)


def assign[Values: "DataclassInstance"](
    defaults: Values, stored: Mapping[str, Any], assignments: Iterable[str]
) -> Values:
    require_known(type(defaults), stored, "The checkpoint")
    values = {key: _frozen(value) for key, value in stored.items()}
    values.update(_parse(defaults, assignment) for assignment in assignments)
    return replace(defaults, **values)


def require_positive(values: object, *names: str) -> None:
    """Of numbers, and of each number in a tuple."""
    for name in names:
        if np.min(getattr(values, name)) <= 0:
            raise TrainingError(f"{name} must be above zero.")


def _parse(preset: "DataclassInstance", assignment: str) -> tuple[str, Any]:
    key, _, text = assignment.partition("=")
    defaults = asdict(preset)
    if key not in defaults:
        raise TrainingError(f"The preset has no value {key!r}. It has {', '.join(defaults)}.")
    default, kind = defaults[key], get_type_hints(type(preset))[key]
    try:
        if isinstance(default, str):
            return key, text
        if kind in (int, float):
            if not 0 <= (number := kind(text)) <= LARGEST:
                raise TrainingError(f"{key} must be a finite number of 0 or more, not {text}.")
            return key, number
        if isinstance(default, tuple):
            items = json.loads(text if text.startswith("[") else f"[{text}]")
            kinds = int, get_args(kind)[0]
            if not items or not all(type(item) in kinds and math.isfinite(item) for item in items):
                raise ValueError
            return key, tuple(items)
        if kind is bool:
            return key, bool(["false", "true"].index(text.lower()))
        return key, json.loads(text)
    except ValueError:
        raise TrainingError(
            f"Cannot read {assignment!r}. Write it like {key}={json.dumps(default)}."
        ) from None


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
