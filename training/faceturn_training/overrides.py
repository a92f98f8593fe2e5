"""Choosing a preset, and replacing its values."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any, get_type_hints

from faceturn_training.errors import TrainingError
from faceturn_training.presets import PRESETS
from faceturn_training.recipe import Preset


def choose(name: str, stored: Mapping[str, Any], assignments: Iterable[str] = ()) -> Preset:
    """The named preset, with a checkpoint's values and then each `name=value` applied."""
    if name not in PRESETS:
        raise TrainingError(f"There is no preset {name!r}. Choose from {', '.join(PRESETS)}.")
    preset: Preset = PRESETS[name]
    values = {key: _frozen(value) for key, value in stored.items() if key in asdict(preset)}
    values.update(_parse(preset, assignment) for assignment in assignments)
    preset = replace(preset, **values)
    if min(preset.batch, preset.rate, preset.ema_images) <= 0:
        raise TrainingError("batch, rate and ema_images must each be above zero.")
    return preset


def _parse(preset: Preset, assignment: str) -> tuple[str, Any]:
    key, _, text = assignment.partition("=")
    defaults = asdict(preset)
    if key not in defaults:
        raise TrainingError(f"The preset has no value {key!r}. It has {', '.join(defaults)}.")
    default, kind = defaults[key], get_type_hints(type(preset))[key]
    try:
        if isinstance(default, str):
            return key, text
        if kind in (int, float):
            return key, kind(text)
        if isinstance(default, tuple):
            return key, _frozen(json.loads(text if text.startswith("[") else f"[{text}]"))
        if kind is bool:
            return key, bool(["false", "true"].index(text.lower()))
        return key, json.loads(text)
    except ValueError:
        raise TrainingError(
            f"Cannot read {assignment!r}. Write it like {key}={json.dumps(default)}."
        ) from None


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
