"""Bounded load tests against servers on loopback. Linux only; `restart` needs nginx."""

import io
import sys
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import cycle, islice

import numpy as np
from photos import PORTRAITS, blank, enlarged
from PIL import Image
from tools import (
    Answer,
    Call,
    chosen_parts,
    free_port,
    gauge,
    megabytes,
    nginx,
    print_table,
    repeating,
    replica,
    wait_for,
)

Result = tuple[bool, str]
"""Whether a test passed, and what it found."""

# For the parts that test order and memory, so that a busy machine does not end their long work.
PATIENT = "--request-timeout=600"
# For the parts that test the limits of one process.
ALONE = "--workers=1"

# Forty requests with forty different answers, so that a mix-up shows.
TURNS = [
    Call("/reenact", *PORTRAITS[::order], yaw=yaw) for yaw in range(-20, 20, 2) for order in (1, -1)
]


def overload() -> Result:
    """15 s of arrivals at ten times capacity, whether or not earlier ones were answered"""
    with replica(port := free_port()), ThreadPoolExecutor(256) as pool:
        alone = [call.send(port) for call in TURNS]
        start = time.perf_counter()
        with ThreadPoolExecutor(8) as clients:
            served = sum(a.status == 200 for a in clients.map(lambda c: c.send(port), TURNS * 10))
        capacity = served / (time.perf_counter() - start)

        futures: list[Future[Answer]] = []
        with repeating(port, [Call("/readyz")], pause=0.1) as probes:
            start = time.perf_counter()
            for index in range(min(int(10 * capacity * 15), 20_000)):
                time.sleep(max(0, start + index / (10 * capacity) - time.perf_counter()))
                futures.append(pool.submit(TURNS[index % len(TURNS)].send, port))
            rate = len(futures) / (time.perf_counter() - start)
            answers = [future.result() for future in futures]
    served_answers = [answer for answer in answers if answer.status == 200]
    refused = [
        answer for answer in answers if answer.status == 503 and "retry-after" in answer.headers
    ]
    wrong = count_wrong(answers, alone)
    is_accounted = len(served_answers) + len(refused) == len(answers)
    return is_accounted and not wrong and set(statuses(probes)) == {200}, (
        f"At {rate:.0f} a second: {counted(answers)}, {wrong} wrong pictures. "
        f"200 took {latency(served_answers)}, 503 {latency(refused)}, `/readyz` {latency(probes)}."
    )


def fairness() -> Result:
    """Single requests while 120-frame, 512 px morphs run without a break"""
    morph = Call("/interpolate", *PORTRAITS, yaw=25, k=120, size=512)
    with replica(port := free_port()), repeating(port, [morph]) as morphs:
        answers = [call.send(port) for call in TURNS * 3]
    return set(statuses(morphs + answers)) == {200}, (
        f"Single requests took {latency(answers)}, and the morphs {latency(morphs)}."
    )


def soak() -> Result:
    """10,000 requests of every kind, good and bad, from six clients"""
    first, second = PORTRAITS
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
        Call("/interpolate", first, yaw=15, k=2, format="mp4", loop=True),
        Call("/reenact", enlarged((800, 600), "WEBP"), yaw=15, output="photo"),
        Call("/reenact", enlarged((800, 600), "PNG"), yaw=15, size=512),
        Call("/reenact", phone, second),
    ]
    calls = list(islice(cycle(common * 8 + rare), 1000))
    answers: list[Answer] = []
    with replica(port := free_port(), ALONE) as server, ThreadPoolExecutor(6) as pool:
        memory = [megabytes(server, "VmRSS")]
        for _ in range(10_000 // len(calls)):
            answers += pool.map(lambda call: replace(call.send(port), body=b""), calls)
            memory.append(megabytes(server, "VmRSS"))
    is_flat = max(memory[6:]) < max(memory[1:6]) + 20
    return is_flat and set(statuses(answers)) == {200, 415, 422}, (
        f"{counted(answers)}. Resident MB at the start and after each {len(calls):,}: "
        f"{', '.join(f'{each:.0f}' for each in memory)}."
    )


def large() -> Result:
    """Twelve requests with 48 MP photos at once: large and small faces, crops and whole photos"""
    size = (8000, 6000)
    close, far = enlarged(size, "JPEG", (130, 45, 330, 195)), enlarged(size, "JPEG", None)
    progressive = enlarged(size, "JPEG", progressive=True)
    calls = [
        Call("/reenact", close, progressive),
        Call("/reenact", far, yaw=20),
        Call("/analyze", far),
        *(Call("/reenact", photo, yaw=20, output="photo") for photo in (close, far, progressive)),
    ] * 2
    with (
        replica(port := free_port(), ALONE, PATIENT) as server,
        ThreadPoolExecutor(len(calls)) as pool,
    ):
        answers = list(pool.map(lambda call: call.send(port), calls))
        peak, after = megabytes(server, "VmHWM"), megabytes(server, "VmRSS")
    is_answered = set(statuses(answers)) in ({200}, {200, 503})
    return is_answered and peak < 1000, (
        f"{counted(answers)}. Resident MB: {peak:.0f} at the peak, {after:.0f} afterwards."
    )


def refusals() -> Result:
    """Twelve faceless 48 MP PNGs, then four 48 MP photos that time out and four that hang up"""
    faceless = Call("/reenact", blank((8000, 6000)), yaw=5)
    slow = Call("/reenact", enlarged((8000, 6000), "JPEG"), yaw=20, output="photo")
    with replica(port := free_port(), ALONE) as server:
        before = megabytes(server, "VmRSS")
        refused = [faceless.send(port) for _ in range(12)]
        for _ in range(4):
            with slow.begin(port):
                wait_for(port, "requests_in_progress", 1)
                time.sleep(0.5)
            wait_for(port, "requests_in_progress", 0)
        grown = [megabytes(server, "VmRSS") - before]
    with replica(port := free_port(), ALONE, "--request-timeout=0.3") as server:
        before = megabytes(server, "VmRSS")
        late = [slow.send(port) for _ in range(4)]
        wait_for(port, "requests_in_progress", 0)
        grown.append(megabytes(server, "VmRSS") - before)
    return statuses(refused + late) == {422: 12, 504: 4} and max(grown) < 100, (
        f"{counted(refused + late)}. Resident memory grew by {max(grown):.0f} MB."
    )


def passing() -> Result:
    """Six 12 MP photos at once during a 61-frame, 1024 px morph, then a morph of such a photo"""
    phone = enlarged((4000, 3000), "JPEG")
    stills = [Call("/reenact", phone, yaw=15, output=each) for each in ("crop", "photo")] * 3
    with replica(port := free_port(), ALONE, PATIENT), ThreadPoolExecutor(7) as pool:
        morph = pool.submit(Call("/interpolate", PORTRAITS[0], yaw=25, k=61, size=1024).send, port)
        wait_for(port, "requests_in_progress", 1)
        answers = list(pool.map(lambda call: call.send(port), stills))
        have_passed = not morph.done()
        morphs = [morph.result(), Call("/interpolate", phone, yaw=15, output="photo").send(port)]
    return have_passed and set(statuses(answers + morphs)) == {200}, (
        f"{counted(answers + morphs)}. The photos took {latency(answers)}, and the morphs "
        f"{morphs[0].seconds:.0f} and {morphs[1].seconds:.0f} s."
    )


def trickle() -> Result:
    """Single requests beside five 33 MB uploads that slow to a trickle, and ten unread answers"""
    upload = Call("/analyze", bytes(33_000_000))
    large_answer = Call(
        "/reenact", enlarged((4000, 3000), "JPEG"), yaw=5, output="photo", format="png"
    )
    with replica(port := free_port(), ALONE), ExitStack() as connections:
        for _ in range(10):
            connections.enter_context(large_answer.begin(port))
        slow = [connections.enter_context(upload.begin(port, held_back=1000)) for _ in range(5)]
        start, names = time.perf_counter(), ("upload_bytes", "answer_bytes", "requests_in_progress")
        most_unread, answers = 0.0, []
        while any(gauge(port, name) for name in names) and time.perf_counter() < start + 90:
            most_unread = max(most_unread, gauge(port, "answer_bytes"))
            for connection in slow:
                with suppress(OSError):
                    connection.send(b"0")
            answers.append(TURNS[0].send(port))
            time.sleep(1)
        seconds = time.perf_counter() - start
    return set(statuses(answers)) == {200} and most_unread > 0 and seconds < 90, (
        f"{counted(answers)}, in {latency(answers)}. Unread answers held up to "
        f"{most_unread / 1e6:.0f} MB, and all was let go after {seconds:.0f} s."
    )


def largest() -> Result:
    """The costliest requests that the limits allow, one at a time"""
    full, whole = (11_500, 8_600), {"yaw": 30, "output": "photo"}
    hundred, selfie = enlarged(full, "JPEG"), enlarged((4000, 3000), "JPEG", (100, 20, 360, 215))
    calls = [
        Call("/reenact", hundred, **whole),
        Call("/reenact", hundred, hundred, size=1024, frame="arcface"),
        Call("/reenact", blank(full), yaw=5),
        Call("/reenact", enlarged((9600, 7200), "JPEG"), **whole),
        Call("/frontalize", enlarged((8000, 6000), "JPEG"), output="photo", format="png"),
        Call("/reenact", enlarged((7000, 5200), "WEBP"), yaw=30),
        Call("/reenact", selfie, yaw=30, size=1024, frame="face"),
        Call("/interpolate", selfie, **whole),
        Call("/interpolate", enlarged((4000, 3000), "JPEG"), **whole, format="mp4"),
        Call("/interpolate", selfie, yaw=30, size=1024, k=50, format="strip"),
    ]
    with replica(port := free_port(), ALONE, PATIENT) as server:
        answers = [replace(call.send(port), body=b"") for call in calls]
        peak = megabytes(server, "VmHWM")
    return statuses(answers) == {200: 8, 413: 1, 422: 1} and peak < 1000, (
        f"{counted(answers)}. Resident MB: {peak:.0f} at the peak."
    )


def restart() -> Result:
    """Six clients on two replicas behind nginx, each replica in turn restarted with SIGTERM"""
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
    return set(statuses(answers)) == {200} and not wrong, (
        f"{counted(answers)}, {wrong} wrong pictures."
    )


def same_picture(first: bytes, second: bytes) -> bool:
    """Within the last bit that batching may change."""
    if first == second:
        return True
    a, b = (np.asarray(Image.open(io.BytesIO(data)), int) for data in (first, second))
    return a.shape == b.shape and bool(np.abs(a - b).mean() < 0.05)


def count_wrong(answers: list[Answer], alone: list[Answer]) -> int:
    return sum(
        answer.status == 200 and not same_picture(answer.body, alone[index % len(alone)].body)
        for index, answer in enumerate(answers)
    )


def statuses(answers: Iterable[Answer]) -> dict[int, int]:
    return dict(Counter(answer.status for answer in answers))


def latency(answers: list[Answer]) -> str:
    """The median and the 99th percentile."""
    median, tail = np.percentile([1000 * answer.seconds for answer in answers] or [0], (50, 99))
    return f"{median:,.0f} / {tail:,.0f} ms"


def counted(answers: Iterable[Answer]) -> str:
    counts = sorted(statuses(answers).items())
    return ", ".join(f"{count:,} got {status or 'no answer'}" for status, count in counts)


def main() -> int:
    tests = chosen_parts(
        __doc__, overload, fairness, passing, trickle, refusals, soak, large, largest, restart
    )
    results = [test() for test in tests]
    rows = [
        (f"`{test.__name__}`", test.__doc__, found, "yes" if has_passed else "**no**")
        for test, (has_passed, found) in zip(tests, results, strict=True)
    ]
    print_table("Under load", ("Part", "Load", "Result", "Passed"), rows)
    return not all(has_passed for has_passed, _ in results)


if __name__ == "__main__":
    sys.exit(main())
