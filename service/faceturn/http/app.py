"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware

import faceturn
from faceturn.errors import MalformedRequest, MethodNotAllowed, NotFound
from faceturn.http.admission import Admission
from faceturn.http.metrics import Metrics
from faceturn.http.middleware import STATIC, Guard, Linger, Observe
from faceturn.http.openapi import INTRODUCTION
from faceturn.http.playground import add_playground
from faceturn.http.problems import problem_response
from faceturn.http.routes import Service, router
from faceturn.pipeline.engine import Engine
from faceturn.runtime.network import Runtime
from faceturn.settings import ServerSettings, split_list

_EXPOSED = [
    "X-Request-ID",
    "X-Faceturn-Model",
    "X-Faceturn-Crop",
    "X-Faceturn-Pose",
    "Server-Timing",
    "Retry-After",
]
_ROUTING_ERRORS = {
    404: NotFound("There is nothing at this path. /docs lists the routes."),
    405: MethodNotAllowed("This path takes another method. The Allow header names it."),
}
_NO_TELEMETRY = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)


def create_app(settings: ServerSettings) -> FastAPI:
    """Load and warm every model, so that an app that exists is ready."""
    metrics = Metrics()
    engine = Engine(settings, watch=metrics.watch)
    engine.warm_up()
    admission = Admission(settings, metrics, _turns(settings, engine.runtime))
    keys = split_list(settings.api_keys)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        admission.close()

    app = FastAPIOffline(
        title="Faceturn",
        summary=faceturn.__doc__,
        description=INTRODUCTION,
        version=version("faceturn"),
        docs_url=None,
        redoc_url=None,
        static_url=f"{STATIC}/swagger",
        redirect_slashes=False,
        telemetry=_NO_TELEMETRY,
        lifespan=lifespan,
        exception_handlers={HTTPException: _routing_problem},
        middleware=[
            Middleware(Linger),
            Middleware(Observe, metrics, admission.budgets),
            *_cors(split_list(settings.cors_origins)),
            Middleware(Guard, keys),
        ],
    )
    app.state.service = Service(settings, engine, admission, metrics)
    app.include_router(router)
    add_playground(app)
    if keys:
        _describe_key(app.openapi())
    return app


def _turns(settings: ServerSettings, runtime: Runtime) -> int:
    """Where workers fill a CPU between them, more requests at once only contend for the GIL."""
    if runtime.device == "cpu" and (settings.workers or 1) > 1:
        return max(runtime.threads, runtime.max_batch)
    return runtime.callers


def _cors(origins: list[str]) -> list[Middleware]:
    middleware = Middleware(
        CORSMiddleware,
        allow_origins=origins,
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization", "X-Request-ID"],
        expose_headers=_EXPOSED,
    )
    return [middleware] if origins else []


def _describe_key(document: dict[str, Any]) -> None:
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path in document["paths"].values():
        for operation in path.values():
            if "401" in operation["responses"]:
                operation["security"] = [{"key": []}]


async def _routing_problem(request: Request, raised: HTTPException) -> Response:
    error = _ROUTING_ERRORS.get(raised.status_code) or MalformedRequest(raised.detail)
    request.state.code = error.code
    response = problem_response(error, request.state.request_id)
    response.headers.update(raised.headers or {})
    return response
