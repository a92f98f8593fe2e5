"""Times every operation beside its baselines, and prints Markdown. Linux only."""

import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import median

from clips import TALKING_FRAMES, talking
from photos import PORTRAITS, SIZES, varied
from timing import Rate, answered, median_ms, rate
from tools import (
    FACETURN,
    Call,
    chosen_parts,
    family,
    free_port,
    megabytes,
    print_table,
    replica,
    running,
)

from faceturn.scheduling.process import tune_process
from faceturn.settings import EngineSettings

OPERATIONS = {"reenact": 2, "frontalize": 1, "interpolate": 2, "analyze": 1}
"""How many photos each takes."""
CASES = list(product(OPERATIONS, SIZES))
STAGES = ("decode", "detect", "mesh", "fit", "draw", "encode")
CLIENTS = (1, 8, 64)
BASELINES = (sys.executable, str(Path(__file__).with_name("baselines.py")))

Figures = dict[str, float]
"""What the parts have measured that fits none of their tables, by its title."""


def inputs(operation: str, size: str) -> list[list[bytes]]:
    """The photos of each request. Only the source grows to 12 MP."""
    is_large = size == "12 MP"
    sources = varied(SIZES[size], 8 if is_large else 32)
    drivers = varied(SIZES["512 px" if is_large else size], 32)[::-1]
    return [list(pair[: OPERATIONS[operation]]) for pair in zip(sources, drivers, strict=False)]


@cache
def calls(operation: str, size: str) -> list[Call]:
    return [Call(f"/{operation}", *photos) for photos in inputs(operation, size)]


def repeats(operation: str) -> slice:
    return slice(8 if operation == "interpolate" else None)


def targets(figures: Figures) -> None:
    """Only the ratios that are aimed at, each from figures of this one run"""
    portraits = calls("reenact", "512 px")
    with replica(port := free_port()):
        rate(port, portraits, 8, 2)  # One worker's /readyz does not speak for all.

        def ms(operation: str, size: str = "512 px") -> float:
            return median_ms(
                partial(answered, port=port), calls(operation, size)[repeats(operation)]
            )

        alone = ms("reenact")
        turns = [Call("/reenact", *photos, yaw=35) for photos in inputs("reenact", "512 px")]
        rows = [
            ("One FAN pass, ms", fan_ms()),
            ("`/reenact`, ms", alone),
            ("One FAN pass over `/reenact`", fan_ms() / alone),
            ("`/reenact` with `yaw=35`, ms", median_ms(partial(answered, port=port), turns)),
            ("`/frontalize` over `/reenact`", ms("frontalize") / alone),
            ("`/interpolate` over `/reenact`", ms("interpolate") / alone),
            ("`/analyze` of 12 MP over 512 px", ms("analyze", "12 MP") / ms("analyze")),
        ]
        ours = rates(port, portraits, 4)
    with baseline("litserve") as port:
        rate(port, portraits, 8, 2)
        theirs = rates(port, portraits, 4)
    for clients, own, other in zip(CLIENTS, ours, theirs, strict=True):
        title = f"Requests a second over LitServe's, {clients} at once"
        rows.append((title, own.per_second / other.per_second))
    command = median(command_ms("reenact", "512 px") for _ in range(5))
    rows.append(("`faceturn reenact` over one FAN pass", command / fan_ms()))
    print_table("Ratios", ("Figure", "Measured"), ((title, f"{x:.3g}") for title, x in rows))


def startup(figures: Figures) -> None:
    """Time to ready, memory at rest, and `faceturn --help`"""
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        with replica(free_port()) as server:
            seconds.append(time.perf_counter() - start)
            figures["Resident at rest, MB"] = megabytes(server, "VmRSS")
    # The first start after an install also compiles.
    figures["Start to ready, s"] = median(seconds[1:])
    figures["`faceturn --help`, ms"] = median_ms(lambda _: output_of(FACETURN, "--help"), range(6))


def latency(figures: Figures) -> None:
    """One request at a time through HTTP, with its stages, and through Python and the command"""
    with ProcessPoolExecutor(1) as process:
        in_python = process.submit(python_times).result()
    whole, staged = [], []
    with replica(port := free_port()):
        for operation, size in CASES:
            answers = [answered(c, port) for c in calls(operation, size)[repeats(operation)]][1:]
            over_http = 1000 * median(a.seconds for a in answers)
            times = (over_http, in_python[operation, size], command_ms(operation, size))
            whole.append((f"`{operation}`", size, *(f"{each:,.0f}" for each in times)))
            stages = defaultdict(list)
            for answer in answers:
                for name, ms in re.findall(r"(\w+);dur=([\d.]+)", answer.headers["server-timing"]):
                    stages[name].append(float(ms))
            staged.append((*whole[-1][:2], *(f"{median(stages[s] or [0]):.1f}" for s in STAGES)))
    head = ("Operation", "Source")
    print_table("One at a time, ms", (*head, "HTTP", "Python", "Command line"), whole)
    print_table("Stages over HTTP, ms", (*head, *STAGES), staged)


def python_times() -> dict[tuple[str, str], float]:
    tune_process(settings := EngineSettings())
    from faceturn import Engine

    engine = Engine(settings)

    def time_of(operation: str, size: str) -> float:
        def run(photos: list[bytes]) -> object:
            result = getattr(engine, operation)(*photos)
            return result if operation == "analyze" else result.encode()

        return median_ms(run, inputs(operation, size)[repeats(operation)])

    return {case: time_of(*case) for case in CASES}


def command_ms(operation: str, size: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        files = written(folder, inputs(operation, size)[0])
        out = [] if operation == "analyze" else [f"--out={folder}/result"]
        start = time.perf_counter()
        output_of(FACETURN, operation, *files, *out)
        return 1000 * (time.perf_counter() - start)


def throughput(figures: Figures) -> None:
    """Requests a second from 1, 8 and 64 clients, and the service's peak memory"""
    rows = []
    with replica(port := free_port()) as server:
        for operation, size in CASES:
            for folder in family(server.pid):
                (folder / "clear_refs").write_text("5")  # Forgets the last peak.
            is_compared = (operation, size) == ("reenact", "512 px")
            found = rates(port, calls(operation, size), 4 if is_compared else 1)
            rows.append((f"`{operation}`", size, *found, f"{megabytes(server, 'VmHWM'):.0f}"))
    head = ("Operation", "Source", *(f"{count} at once" for count in CLIENTS), "Peak MB")
    print_table("Requests a second (median wait)", head, rows)


def animate(figures: Figures) -> None:
    """Frames a second of a whole `/animate` request, beside FAN's passes"""
    passes, rows = 1000 / fan_ms(), []
    with replica(port := free_port()):
        clip = talking(port)
        for size in (256, 512):
            request = Call("/animate", PORTRAITS[1], clip, size=size)
            per_second = TALKING_FRAMES / median(answered(request, port).seconds for _ in range(3))
            rows.append((f"{size} px", f"{per_second:.1f}", f"{per_second / passes:.1f}"))
    print_table("`/animate`", ("Result", "Frames a second", "Times FAN's passes a second"), rows)


@cache
def fan_ms() -> float:
    return float(output_of(*BASELINES, "fan"))


def baselines(figures: Figures) -> None:
    """FAN, the ONNX Runtime floor, LitServe beside one worker of ours, and eager PyTorch"""
    figures["One FAN pass, ms"] = fan_ms()
    figures["The floor, requests a second"] = float(output_of(*BASELINES, "floor"))
    with baseline("litserve") as port:
        found = rates(port, calls("reenact", "512 px"), 4)
    rows = [("Faceturn's engine behind LitServe, `/reenact`", *found)]
    with replica(port := free_port(), "--workers=1"):
        found = rates(port, calls("reenact", "512 px"), 4)
    rows.append(("`faceturn serve --workers 1`, `/reenact`", *found))
    with baseline("paper") as port:
        for operation, preset in (("reenact", "pfa-paper"), ("frontalize", "dgpr-paper")):
            some = calls(operation, "512 px")
            answered(some[0], port)
            few = [rate(port, some, clients, 1.5) for clients in CLIENTS[:2]]
            rows.append((f"`{preset}` in eager PyTorch, `/{operation}`", *few, "not run"))
    head = ("Baseline, 512 px", *(f"{count} at once" for count in CLIENTS))
    print_table("Baselines, requests a second (median wait)", head, rows)


def augment(figures: Figures) -> None:
    """New pictures a second from `faceturn augment`, its start included"""
    photos = varied(SIZES["512 px"], 500)
    with tempfile.TemporaryDirectory() as folder:
        for index in range(2):
            (person := Path(folder, "in", str(index))).mkdir(parents=True)
            written(person, photos[index::2])
        start = time.perf_counter()
        said = output_of(FACETURN, "augment", Path(folder, "in"), "--out", Path(folder, "out"))
        made, seconds = int(re.findall(r"(\d+) new", said)[0]), time.perf_counter() - start
    figures["`augment`, new pictures a second"] = made / seconds


def rates(port: int, some: list[Call], seconds: float) -> list[Rate]:
    return [rate(port, some, clients, seconds) for clients in CLIENTS]


@contextmanager
def baseline(name: str) -> Iterator[int]:
    with running(port := free_port(), *BASELINES, name, str(port)):
        yield port


def written(folder: str | Path, photos: list[bytes]) -> list[Path]:
    files = [Path(folder, f"{index}.jpg") for index in range(len(photos))]
    for file, photo in zip(files, photos, strict=True):
        file.write_bytes(photo)
    return files


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def main() -> None:
    figures: Figures = {}
    parts = targets, startup, latency, throughput, animate, baselines, augment
    for part in chosen_parts(__doc__, *parts):
        part(figures)
    if figures:
        rows = ((title, f"{value:.3g}") for title, value in figures.items())
        print_table("Other figures", ("Figure", "Measured"), rows)


if __name__ == "__main__":
    main()
