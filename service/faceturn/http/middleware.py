"""What happens around every route: ids, timing, logs, keys, and errors as problem documents."""

import asyncio
import hashlib
import hmac
import logging
import re
import time
import uuid
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from faceturn.errors import RequestError, Unauthorized
from faceturn.http.metrics import Metrics
from faceturn.http.problems import problem_response
from faceturn.scheduling.budget import Budgets
from faceturn.scheduling.job import Job, drop_tracebacks

log = logging.getLogger(__name__)

STATIC = "/static"
_PROBES = ("/healthz", "/readyz")
_OPEN = (*_PROBES, "/", "/docs", "/openapi.json")
_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_HUNG_UP = 499
_LINGER_SECONDS = 5


class Observe:
    """Gives a request its id and its job, and reports it in headers, metrics and the log."""

    def __init__(self, app: ASGIApp, metrics: Metrics, budgets: Budgets) -> None:
        self._app = app
        self._metrics = metrics
        self._budgets = budgets

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        offered = Headers(scope=scope).get("x-request-id", "")
        request_id = offered if _REQUEST_ID.fullmatch(offered) else uuid.uuid4().hex
        job, start, status = Job(self._budgets), time.perf_counter(), _HUNG_UP
        scope.setdefault("state", {}).update(request_id=request_id, job=job)

        def milliseconds() -> dict[str, float]:
            seconds = job.seconds | {"total": time.perf_counter() - start}
            return {name: round(1000 * value, 2) for name, value in seconds.items()}

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers["X-Request-ID"] = request_id
                headers["X-Content-Type-Options"] = "nosniff"
                # Or a browser may go on running the last version's playground.
                headers.setdefault("Cache-Control", "no-cache")
                timings = (f"{name};dur={value}" for name, value in milliseconds().items())
                headers["Server-Timing"] = ", ".join(timings)
            await send(message)

        try:
            await self._app(scope, receive, send_with_headers)
        finally:
            self._report(scope, status, milliseconds())

    def _report(self, scope: Scope, status: int, milliseconds: dict[str, float]) -> None:
        # The route's own path, never the one that was asked for.
        route = getattr(scope.get("route"), "path", "other")
        state = scope["state"]
        fields = {"request_id": state["request_id"], "method": scope["method"], "route": route}
        fields |= {"status": status, "code": state.get("code"), "ms": dict(milliseconds)}
        level = logging.DEBUG if route in (*_PROBES, "/metrics") else logging.INFO
        log.log(level, "request", extra={"fields": fields})
        self._metrics.requests.labels(route, status).inc()
        self._metrics.request_seconds.labels(route).observe(milliseconds.pop("total") / 1000)
        for name, value in milliseconds.items():
            self._metrics.stage_seconds.labels(name).observe(value / 1000)


class Guard:
    """Checks the key before the body is read, and answers whatever is raised with a problem."""

    def __init__(self, app: ASGIApp, keys: list[str]) -> None:
        self._app = app
        self._digests = [hashlib.sha256(key.encode()).digest() for key in keys]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        state = scope["state"]
        try:
            self._check_key(scope)
            return await self._app(scope, receive, send)
        except ClientDisconnect:
            return None
        except Exception as raised:
            error = raised if isinstance(raised, RequestError) else _internal(state["request_id"])
            state["code"] = error.code
            response = problem_response(error, state["request_id"])
            drop_tracebacks(raised)
        await response(scope, receive, send)

    def _check_key(self, scope: Scope) -> None:
        if not self._digests or scope["path"] in _OPEN or scope["path"].startswith(f"{STATIC}/"):
            return
        scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
        # Digests, and all of them, so that time tells neither a key's length nor its place.
        digest = hashlib.sha256(key.strip().encode("latin-1")).digest()
        matches = sum(hmac.compare_digest(digest, known) for known in self._digests)
        if not matches or scheme.lower() != "bearer":
            raise Unauthorized("Send a valid key, as `Authorization: Bearer KEY`.")


def _internal(request_id: str) -> RequestError:
    log.exception("The request failed", extra={"fields": {"request_id": request_id}})
    return RequestError(f"The service failed. Its log has more under request {request_id}.")


class Linger:
    """After an early answer, discards the rest of the upload before the connection may close.

    Closing with bytes unread resets the connection, and the client never sees its 413 or 503.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self._app(scope, receive, send)
        # A client that sent Expect holds its body back until it is first asked for.
        is_sending = "expect" not in Headers(scope=scope)

        async def watched_receive() -> Message:
            nonlocal is_sending
            message = await receive()
            is_sending = message.get("more_body", False)
            return message

        async def lingering_send(message: Message) -> None:
            if (
                message["type"] != "http.response.body"
                or message.get("more_body")
                or not is_sending
            ):
                return await send(message)
            await send({**message, "more_body": True})
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    while is_sending:
                        await watched_receive()
            await send({"type": "http.response.body"})

        await self._app(scope, watched_receive, lingering_send)
