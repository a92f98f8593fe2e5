"""Reading stored values back, without dropping any."""

from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from faceturn_training.errors import TrainingError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


def require_known[Values: "DataclassInstance"](
    kind: type[Values], stored: Mapping[str, Any], where: object
) -> None:
    if unknown := stored.keys() - {each.name for each in fields(kind)}:
        raise TrainingError(
            f"{where} holds {', '.join(sorted(unknown))}, which this Faceturn does not know. "
            "Use the Faceturn that wrote it."
        )


def from_stored[Values: "DataclassInstance"](
    kind: type[Values], stored: Mapping[str, Any], where: object
) -> Values:
    require_known(kind, stored, where)
    try:
        return kind(**stored)
    except TypeError as error:
        raise TrainingError(f"{where} is damaged: {error}") from error
