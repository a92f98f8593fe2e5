"""Bounded load tests against servers that it starts on loopback. Linux only; `restart` needs nginx.

python benchmarks/load.py [overload] [fairness] [soak] [large] [restart]
"""

import argparse
import io
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
from load_tools import PHOTOS, Answer, Call, free_port, megabytes, nginx, replica, same_picture
from PIL import Image

# Forty requests with forty different answers, so that a mix-up shows.
TURNS = [
    Call("/reenact", *PHOTOS[::order], yaw=yaw) for yaw in range(-20, 20, 2) for order in (1, -1)
]


def overload() -> bool:
    """Arrivals at ten times capacity, whether or not earlier ones have been answered."""
    with replica(port := free_port()), ThreadPoolExecutor(256) as pool:
        alone = [call.send(port) for call in TURNS]
        start = time.perf_counter()
        with ThreadPoolExecutor(8) as clients:
            served = sum(a.status == 200 for a in clients.map(lambda c: c.send(port), TURNS * 10))
        capacity = served / (time.perf_counter() - start)
        print(f"one at a time: {latency(alone)}; capacity {capacity:.1f} a second")

        futures: list[Future[Answer]] = []
        with repeating(port, [Call("/readyz")], pause=0.1) as probes:
            start = time.perf_counter()
            for index in range(min(int(10 * capacity * 15), 20_000)):
                time.sleep(max(0, start + index / (10 * capacity) - time.perf_counter()))
                futures.append(pool.submit(TURNS[index % len(TURNS)].send, port))
            answers = [future.result() for future in futures]
            seconds = time.perf_counter() - start
    served_answers = [answer for answer in answers if answer.status == 200]
    refused = [answer for answer in answers if answer.status == 503 and answer.retry_after]
    wrong = count_wrong(answers, alone)
    print(
        f"{len(answers)} requests in {seconds:.1f} s: {statuses(answers)}, {wrong} wrong pictures"
    )
    print(f"200: {latency(served_answers)}; 503: {latency(refused)}")
    print(f"/readyz: {statuses(probes)}, {latency(probes)}")
    is_accounted = len(served_answers) + len(refused) == len(answers)
    return is_accounted and not wrong and set(statuses(probes)) == {200}


def fairness() -> bool:
    """Single requests while the longest morphs run without a break."""
    morph = Call("/interpolate", *PHOTOS, yaw=25, k=120, size=512)
    with replica(port := free_port()), repeating(port, [morph]) as morphs:
        answers = [call.send(port) for call in TURNS * 3]
    print(f"morphs: {statuses(morphs)}, {latency(morphs)}; beside them: {latency(answers)}")
    return set(statuses(morphs + answers)) == {200}


def soak() -> bool:
    """Memory over 10,000 requests of every kind, good and bad."""
    first, second = PHOTOS
    phone = enlarged((4000, 3000), "JPEG")
    common = [
        Call("/analyze", second),
        Call("/frontalize", first, expression="neutral", format="webp"),
        Call("/frontalize", second, stage="sketch", size=128),
        Call("/reenact", second, first, format="png"),
        Call("/reenact", first[:9000], yaw=5),
        Call("/reenact", b"not a picture", yaw=5),
        Call("/reenact", first, yaw="nan"),
        Call("/metrics"),
        *TURNS[::10],
    ]
    rare = [
        Call("/interpolate", first, second, k=6),
        Call("/reenact", enlarged((800, 600), "WEBP"), yaw=15, output="photo"),
        Call("/reenact", enlarged((800, 600), "PNG"), yaw=15, size=512),
        Call("/reenact", phone, second),
    ]
    calls = (common * 8 + rare) * 10
    seen: Counter[int] = Counter()
    with replica(port := free_port()) as server, ThreadPoolExecutor(6) as pool:
        memory = [megabytes(server, "VmRSS")]
        for _ in range(10_000 // len(calls)):
            seen.update(pool.map(lambda call: call.send(port).status, calls))
            memory.append(megabytes(server, "VmRSS"))
    print(f"{dict(seen)}; MB at the start and after each {len(calls)}: {np.round(memory).tolist()}")
    return set(seen) == {200, 415, 422} and max(memory[6:]) < max(memory[1:6]) + 20


def large() -> bool:
    """48 MP photos arriving together: a face that fills them, a small face, crops and photos."""
    size = (8000, 6000)
    close, far = enlarged(size, "JPEG", (130, 45, 330, 195)), enlarged(size, "JPEG", None)
    progressive = enlarged(size, "JPEG", progressive=True)
    calls = [
        Call("/reenact", close, progressive),
        Call("/reenact", far, yaw=20),
        Call("/analyze", far),
        *(Call("/reenact", photo, yaw=20, output="photo") for photo in (close, far, progressive)),
    ] * 2
    with replica(port := free_port()) as server, ThreadPoolExecutor(len(calls)) as pool:
        answers = list(pool.map(lambda call: call.send(port), calls))
        peak, after = megabytes(server, "VmHWM"), megabytes(server, "VmRSS")
    print(f"{statuses(answers)}, {latency(answers)}; peak {peak:.0f} MB, then {after:.0f} MB")
    return peak < 1000 and 200 in statuses(answers) and set(statuses(answers)) <= {200, 503}


def restart() -> bool:
    """Two replicas behind nginx under steady load, each in turn stopped with SIGTERM."""
    port, *ports = (free_port() for _ in range(3))
    with ExitStack() as first, ExitStack() as second:
        replicas = dict(zip(ports, (first, second), strict=True))
        for own_port, stack in replicas.items():
            stack.enter_context(replica(own_port, "--threads=1"))
        with nginx(port, *ports), ExitStack() as clients:
            alone = [call.send(port) for call in TURNS]
            streams = [clients.enter_context(repeating(port, TURNS)) for _ in range(6)]
            for own_port, stack in replicas.items():
                time.sleep(3)
                stack.close()
                stack.enter_context(replica(own_port, "--threads=1"))
            time.sleep(3)
    answers = [answer for stream in streams for answer in stream]
    wrong = sum(count_wrong(stream, alone) for stream in streams)
    print(f"{statuses(answers)}, {wrong} wrong pictures, {latency(answers)}")
    return set(statuses(answers)) == {200} and not wrong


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


def enlarged(
    size: tuple[int, int],
    format: str,
    box: tuple[int, int, int, int] | None = (0, 0, 512, 384),
    **options: bool,
) -> bytes:
    """A box of a portrait at some size, or the portrait small on grey, with a sensor's noise."""
    portrait, picture = Image.open(io.BytesIO(PHOTOS[0])), Image.new("RGB", size, "grey")
    picture.paste(portrait.resize(size, box=box) if box else portrait.resize((1024, 1024)))
    noise = np.random.default_rng(0).integers(0, 12, (size[1], size[0], 1), np.uint8)
    file = io.BytesIO()
    Image.fromarray(np.minimum(np.asarray(picture), 243) + noise).save(file, format, quality=90, **options)
    return file.getvalue()


def count_wrong(answers: list[Answer], alone: list[Answer]) -> int:
    return sum(
        answer.status == 200 and not same_picture(answer.body, alone[index % len(alone)].body)
        for index, answer in enumerate(answers)
    )


def statuses(answers: list[Answer]) -> dict[int, int]:
    return dict(Counter(answer.status for answer in answers))


def latency(answers: list[Answer]) -> str:
    median, tail = np.percentile([1000 * answer.seconds for answer in answers] or [0], (50, 99))
    return f"median {median:.0f} ms, 99th percentile {tail:.0f} ms"


def main() -> int:
    tests: dict[str, Callable[[], bool]] = {
        test.__name__: test for test in (overload, fairness, soak, large, restart)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", default=list(tests), help=", ".join(tests))
    names = parser.parse_args().tests
    if unknown := set(names) - set(tests):
        parser.error(f"no such test: {', '.join(unknown)}")
    failed = []
    for name in names:
        print(f"\n{name}: {tests[name].__doc__}", flush=True)
        failed += [] if tests[name]() else [name]
    print(f"\nFailed: {', '.join(failed)}" if failed else "\nAll passed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
