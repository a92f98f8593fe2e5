"""The parts of the OpenAPI document that FastAPI cannot infer, as it reads no form here."""

from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import TypeAdapter

from faceturn import errors
from faceturn.http import problems
from faceturn.imaging.containers import CONTAINERS
from faceturn.imaging.decode import FORMATS
from faceturn.options import AnimateOptions, Options

INTRODUCTION = """
Try it in the [playground](./), or open a route below, choose a photo and press Execute.

Angles are degrees, and all zero is frontal and upright. A field that is left empty takes its
default. Every error is an RFC 9457 problem document with a stable `code`, the `field` at fault,
and a `detail` that says what to do.
"""

# Without an example, Swagger UI's Reset puts the word "string" in a file's place.
_FILE = {
    "type": "string",
    "format": "binary",
    "contentMediaType": "application/octet-stream",
    "example": "",
}
_FILES = {
    "source": f"A photo of the person: {FORMATS}.",
    "driver": "A photo of the pose and expression to take. Without one, set an angle such as "
    "`yaw`, or a control such as `smile`.",
}
_HEADERS = {
    "X-Request-ID": "Names the request in the log. A plain one that the client sends is kept.",
    "Server-Timing": "Milliseconds in each stage.",
    "X-Faceturn-Model": "The model that answered.",
    "X-Faceturn-Crop": "For a crop, `x0,y0,side` in pixels of the source.",
    "X-Faceturn-Pose": "For a still, the result's `yaw,pitch,roll`.",
}


def describe_form(
    options: type[Options], files: Sequence[str], answers: Iterable[str] = ()
) -> dict[str, Any]:
    """Arguments for a route's decorator. `answers` are media types other than JSON."""
    properties = {name: _FILE | {"description": _FILES[name]} for name in files}
    if has_clip := issubclass(options, AnimateOptions):
        properties["driver"]["description"] = f"A clip of the motion to take: an {CONTAINERS}."
    for name, option in options.model_json_schema()["properties"].items():
        if "anyOf" in option:  # A form has no null, so an optional field is simply left out.
            option.update(option.pop("anyOf")[0])
            del option["default"]
        # Swagger UI would fill it with a value of its own, such as a yaw that hides the driver's.
        properties[name] = option if "default" in option else option | {"example": ""}
    schema = {
        "type": "object",
        "properties": properties,
        "required": list(files) if has_clip else ["source"],
        "additionalProperties": False,
    }
    body = {"required": True, "content": {"multipart/form-data": {"schema": schema}}}
    success: dict[int | str, dict[str, Any]] = {
        200: {
            "description": "The result, in the `format` asked for." if answers else "The result.",
            "content": {kind: {} for kind in answers},
            "headers": {
                name: {"description": meaning, "schema": {"type": "string"}}
                for name, meaning in _HEADERS.items()
            },
        }
    }
    return {
        "openapi_extra": {"requestBody": body},
        "responses": success | describe_problems(400, 401, 408, 413, 415, 422, 500, 503, 504),
    }


def describe_problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    schema = TypeAdapter(problems.Problem).json_schema()

    def describe(status: int) -> dict[str, Any]:
        own = [kind for kind in errors.SERVICE_ERRORS if kind.status == status]
        example = problems.problem(own[0](own[0].__doc__ or ""), "3f2a9c")
        return {
            "description": "\n\n".join(f"`{kind.code}`: {kind.__doc__}" for kind in own),
            "content": {problems.MEDIA_TYPE: {"schema": schema, "example": example}},
        }

    return {status: describe(status) for status in statuses}
