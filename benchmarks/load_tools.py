"""Servers on loopback, and requests whose right answers are known, for `load.py`."""

import http.client
import io
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
from PIL import Image

ROOT = Path(__file__).parent.parent
PHOTOS = [(ROOT / "examples" / name).read_bytes() for name in ("astronaut.jpg", "grace_hopper.jpg")]
NO_ANSWER = 0


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes
    seconds: float
    retry_after: str | None = None


class Call:
    """A request that is encoded once, so that the load takes little of the server's CPU."""

    def __init__(self, route: str, *photos: bytes, **fields: object) -> None:
        files = dict(zip(("source", "driver"), photos, strict=False))
        data = {name: str(value) for name, value in fields.items()}
        request = httpx.Request("POST" if photos else "GET", route, files=files, data=data)
        self._request = (request.method, route, request.read(), dict(request.headers))

    def send(self, port: int) -> Answer:
        start = time.perf_counter()
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
                connection.request(*self._request)
                response = connection.getresponse()
                body, retry_after = response.read(), response.getheader("retry-after")
        except (OSError, http.client.HTTPException):
            return Answer(NO_ANSWER, b"", time.perf_counter() - start)
        return Answer(response.status, body, time.perf_counter() - start, retry_after)


def same_picture(first: bytes, second: bytes) -> bool:
    """Within the last bit that batching may change."""
    if first == second:
        return True
    a, b = (np.asarray(Image.open(io.BytesIO(data)), int) for data in (first, second))
    return a.shape == b.shape and bool(np.abs(a - b).mean() < 0.05)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def megabytes(process: subprocess.Popen[bytes], kind: str) -> float:
    """Resident memory on Linux: VmRSS is now, VmHWM the peak."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(rf"{kind}:\s+(\d+)", status)[0]) * 1024 / 1e6


@contextmanager
def running(port: int, *command: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    """A process that is ready on a port, and that gets SIGTERM afterwards."""
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stderr=log) as process:
        try:
            deadline = time.monotonic() + 180
            while Call("/readyz").send(port).status != 200:
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    sys.exit(f"{command[0]} did not start:\n{log.read().decode()}")
                time.sleep(0.1)
            yield process
        finally:
            with suppress(ProcessLookupError):
                process.terminate()


@contextmanager
def replica(port: int, *options: str) -> Iterator[subprocess.Popen[bytes]]:
    faceturn = Path(sys.executable).with_name("faceturn")
    with running(port, faceturn, "serve", f"--port={port}", *options) as process:
        yield process


@contextmanager
def nginx(port: int, first: int, second: int) -> Iterator[None]:
    """`docker/nginx.conf`, with only its ports changed."""
    ports = {"8000": port, "8001": first, "8002": second}
    site = (ROOT / "docker/nginx.conf").read_text()
    site = re.sub(r"\b800[012]\b", lambda match: str(ports[match[0]]), site)
    with tempfile.TemporaryDirectory() as folder:
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
        config = Path(folder, "nginx.conf")
        config.write_text(
            f"daemon off; pid {folder}/pid; events {{}} http {{ access_log off; {paths}\n{site}}}"
        )
        with running(port, "nginx", "-e", "stderr", "-c", config):
            yield
