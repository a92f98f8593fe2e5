"""Checking options against their declarations. Apart from `options`, as pydantic imports slowly."""

from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from faceturn.errors import InvalidParameter
from faceturn.options import declared

Options = TypeVar("Options")


def validate(options: type[Options], given: Mapping[str, Any]) -> Options:
    """Return every option: those given, parsed if they are text, and defaults for the rest."""
    model = _model(cast(type, options))
    try:
        return cast(Options, dict(model.model_validate(given)))
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0]) if first["loc"] else None
        if first["type"] == "extra_forbidden":
            known = ", ".join(model.model_fields) or "none"
            raise InvalidParameter(f"Unknown field {name!r}. Options: {known}.", name) from None
        raise InvalidParameter(f"{name}: {first['msg']}.", name) from None


def json_schema(options: type) -> dict[str, dict[str, Any]]:
    """A schema for each option. A form has no null, so an optional one is simply left out."""
    schemas: dict[str, dict[str, Any]] = _model(options).model_json_schema()["properties"]
    for schema in schemas.values():
        if "anyOf" in schema:
            schema.update(schema.pop("anyOf")[0])
            del schema["default"]
    return schemas


@cache
def _model(options: type) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (kind, Field(o.default, description=o.help, ge=o.low, le=o.high, multiple_of=o.step))
        for name, (kind, o) in declared(options).items()
    }
    config = ConfigDict(extra="forbid", allow_inf_nan=False)
    return create_model(options.__name__, __config__=config, **fields)
