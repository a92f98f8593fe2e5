"""Errors as RFC 9457 problem documents."""

import json
from dataclasses import asdict, dataclass
from http import HTTPStatus

from starlette.responses import Response

from faceturn.errors import RequestError

MEDIA_TYPE = "application/problem+json"
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    503: {"Retry-After": "1"},
}


@dataclass(frozen=True)
class Problem:
    """`code` is stable, `field` is the one at fault, and `detail` says what to do."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    request_id: str
    field: str | None = None


def problem(error: RequestError, request_id: str) -> dict[str, str | int]:
    title = HTTPStatus(error.status).phrase
    members = Problem(
        "about:blank", title, error.status, error.code, error.detail, request_id, error.field
    )
    return {name: value for name, value in asdict(members).items() if value is not None}


def problem_response(error: RequestError, request_id: str) -> Response:
    body = json.dumps(problem(error, request_id))
    return Response(body, error.status, _HEADERS.get(error.status), MEDIA_TYPE)
