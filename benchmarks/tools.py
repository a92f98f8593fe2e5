"""What the benchmarks share: servers on loopback, requests, and Markdown."""

import argparse
import http.client
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx

FACETURN = Path(sys.executable).with_name("faceturn")
NO_ANSWER = 0

Process = subprocess.Popen[bytes]


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes
    seconds: float
    headers: dict[str, str] = field(default_factory=dict)


class Call:
    """A request that is encoded once, so that the load takes little of the server's CPU."""

    def __init__(self, route: str, *photos: bytes, **fields: object) -> None:
        files = dict(zip(("source", "driver"), photos, strict=False))
        data = {name: str(value) for name, value in fields.items()}
        request = httpx.Request("POST" if photos else "GET", route, files=files, data=data)
        self._request = (request.method, route, request.read(), dict(request.headers))

    @contextmanager
    def begin(self, port: int, held_back: int = 0) -> Iterator[http.client.HTTPConnection]:
        """Send all but the last bytes, read nothing, and hang up after the block."""
        method, route, body, headers = self._request
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=600)) as connection:
            connection.request(method, route, body[: len(body) - held_back], headers)
            yield connection

    def send(self, port: int) -> Answer:
        start = time.perf_counter()
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=600)) as connection:
                connection.request(*self._request)
                response = connection.getresponse()
                body = response.read()
        except (OSError, http.client.HTTPException):
            return Answer(NO_ANSWER, b"", time.perf_counter() - start)
        headers = {name.lower(): value for name, value in response.getheaders()}
        return Answer(response.status, body, time.perf_counter() - start, headers)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def family(pid: int) -> list[Path]:
    """The folders in /proc of a process and of all its descendants."""
    folder = Path(f"/proc/{pid}")
    children = (folder / f"task/{pid}/children").read_text().split()
    return [folder, *(each for child in children for each in family(int(child)))]


def megabytes(process: Process, kind: str) -> float:
    """Resident memory on Linux, summed over the workers: VmRSS is now, VmHWM the peak."""
    statuses = "".join((folder / "status").read_text() for folder in family(process.pid))
    return sum(map(int, re.findall(rf"{kind}:\s+(\d+)", statuses))) * 1024 / 1e6


@contextmanager
def running(port: int, *command: str | Path) -> Iterator[Process]:
    """A process that is ready on a port, and that gets SIGTERM afterwards."""
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log, process_group=0) as process,
    ):
        try:
            deadline = time.monotonic() + 180
            while Call("/readyz").send(port).status != 200:
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    sys.exit(f"{command[0]} did not start:\n{log.read().decode()}")
                time.sleep(0.02)
            yield process
        finally:
            process.terminate()
            process.wait()
            # LitServe leaves its workers behind.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def replica(port: int, *options: str) -> AbstractContextManager[Process]:
    return running(port, FACETURN, "serve", f"--port={port}", *options)


@contextmanager
def nginx(port: int, first: int, second: int) -> Iterator[None]:
    """`docker/nginx.conf`, with only its ports changed."""
    ports = {"8000": port, "8001": first, "8002": second}
    site = (Path(__file__).parent.parent / "docker/nginx.conf").read_text()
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


@contextmanager
def repeating(port: int, calls: list[Call], pause: float = 0) -> Iterator[list[Answer]]:
    """One client that sends the calls round and round, for the length of the block."""
    answers: list[Answer] = []
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(pause):
            answers.append(calls[len(answers) % len(calls)].send(port))

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield answers
    finally:
        stop.set()
        thread.join()


def gauge(port: int, name: str) -> float:
    lines = Call("/metrics").send(port).body.decode()
    return float(re.findall(rf"^faceturn_{name} (.*)", lines, re.MULTILINE)[0])


def wait_for(port: int, name: str, value: float) -> None:
    deadline = time.monotonic() + 120
    while gauge(port, name) != value:
        if time.monotonic() > deadline:
            sys.exit(f"{name} never became {value}.")
        time.sleep(0.02)


def chosen_parts(description: str | None, *parts: Callable[..., Any]) -> list[Callable[..., Any]]:
    """Those named on the command line, or all. Says what machine they are about to run on."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(
        description=description,
        epilog="\n".join(f"{name:12}{part.__doc__}" for name, part in by_name.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", default=list(by_name), help="by default, all")
    names = parser.parse_args().parts
    if unknown := set(names) - set(by_name):
        parser.error(f"no such part: {', '.join(unknown)}")
    # So that the servers, each in a process group of its own, are stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["CPU"]
    print(
        f"{processor[0]}, {len(os.sched_getaffinity(0))} cores, Python {sys.version.split()[0]}. "
        f"Load average before the run: {os.getloadavg()[0]:.1f}.",
        flush=True,
    )
    return [by_name[name] for name in names]


def print_table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = (f"| {' | '.join(map(str, row))} |" for row in (head, ["---"] * len(head), *rows))
    print(f"\n### {title}\n", *lines, sep="\n", flush=True)
