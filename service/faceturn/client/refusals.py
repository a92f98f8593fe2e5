"""From an answer that is not a result to a wait, or to the error that the engine raises."""

import random
import time
from email.utils import parsedate_to_datetime

import httpx

from faceturn.errors import SERVICE_ERRORS, FaceturnError, Overloaded, RequestError

_BUSY = (429, 503)
_LONGEST_WAIT = 60.0
_BY_CODE = {error.code: error for error in SERVICE_ERRORS}


class ServiceError(FaceturnError):
    """The service cannot be reached, or something else answered in its place."""


def wait_after(response: httpx.Response) -> float | None:
    """The seconds to wait before sending again, or None if that is of no use."""
    if response.status_code not in _BUSY:
        return None
    header = response.headers.get("retry-after", "1")
    try:
        seconds = (
            int(header)
            if header.isdecimal()
            else parsedate_to_datetime(header).timestamp() - time.time()
        )
    except ValueError:
        seconds = 1
    # Clients that were refused together must not all come back together.
    return max(seconds, 0) * random.uniform(1, 1.5) if seconds <= _LONGEST_WAIT else None


def refusal(response: httpx.Response) -> FaceturnError:
    if response.headers.get("content-type") == "application/problem+json":
        problem = response.json()
        kind = _BY_CODE.get(problem.get("code"), RequestError)
        error = kind(problem.get("detail", response.reason_phrase), problem.get("field"))
        error.add_note(f"Request {problem.get('request_id')}")
        return error
    if response.status_code in _BUSY:
        return Overloaded("A proxy before the service is at its limit. Try again later.")
    return ServiceError(
        f"{response.url.copy_with(userinfo=b'')} answered {response.status_code} "
        f"{response.reason_phrase}, and not as Faceturn does. Check the address and any proxy."
    )
