"""The parts of the OpenAPI document that FastAPI cannot infer, as it reads no form here."""

from collections.abc import Iterable, Sequence
from http import HTTPStatus
from typing import Any

from pydantic import TypeAdapter

from faceturn import errors
from faceturn.http import problems
from faceturn.validation import json_schema

_FILE = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}


def describe_form(
    options: type, files: Sequence[str], answers: Iterable[str] = ()
) -> dict[str, Any]:
    """Arguments for a route's decorator. `answers` are media types other than JSON."""
    schema = {
        "type": "object",
        "properties": dict.fromkeys(files, _FILE) | json_schema(options),
        "required": ["source"],
        "additionalProperties": False,
    }
    body = {"required": True, "content": {"multipart/form-data": {"schema": schema}}}
    success: dict[int | str, dict[str, Any]] = {200: {"content": {kind: {} for kind in answers}}}
    return {
        "openapi_extra": {"requestBody": body},
        "responses": success | describe_problems(400, 401, 408, 413, 415, 422, 500, 503, 504),
    }


def describe_problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    kinds: list[type[errors.RequestError]] = [
        errors.RequestError,
        *errors.RequestError.__subclasses__(),
    ]
    content = {problems.MEDIA_TYPE: {"schema": TypeAdapter(problems.Problem).json_schema()}}

    def meaning(status: int) -> str:
        codes = ", ".join(f"`{kind.code}`" for kind in kinds if kind.status == status)
        return f"{HTTPStatus(status).phrase}: {codes}"

    return {status: {"description": meaning(status), "content": content} for status in statuses}
