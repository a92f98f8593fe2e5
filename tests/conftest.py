"""An engine, and real `faceturn serve` processes, with the shipped weights."""

import io
import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import httpx
import numpy as np
import pillow_heif
import pytest
from hypothesis import settings

EXAMPLES = Path(__file__).parent.parent / "examples"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@dataclass
class Server:
    process: subprocess.Popen
    client: httpx.Client
    log_file: Path

    def log(self):
        return [json.loads(line) for line in self.log_file.read_text().splitlines()]


def _wait_until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


def _command(*arguments):
    return [Path(sys.executable).with_name("faceturn"), *map(str, arguments)]


def _environment(**variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("FACETURN_")}
    return inherited | {"FACETURN_DEVICE": "cpu", "FACETURN_WORKERS": "1"} | variables


@contextmanager
def _serving(folder, *arguments, **variables):
    log_file = folder / "server.log"
    with log_file.open("w") as log:
        command = _command("serve", "--port", 0, *arguments)
        process = subprocess.Popen(command, stderr=log, env=_environment(**variables), cwd=folder)

    def address():
        text = log_file.read_text()
        assert process.poll() is None, text
        return "startup complete" in text and re.search(r"running on (http://\S+)", text)

    try:
        with httpx.Client(base_url=_wait_until(address)[1], timeout=120, trust_env=False) as client:
            yield Server(process, client, log_file)
    finally:
        process.terminate()
        process.wait()


@pytest.fixture(scope="session")
def wait_until():
    return _wait_until


@pytest.fixture(scope="session")
def faceturn_command():
    """Run `faceturn` to its end. Keywords are environment variables."""
    return lambda *arguments, **variables: subprocess.run(
        _command(*arguments),
        env=_environment(**variables),
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.fixture(scope="session")
def start_server(tmp_path_factory):
    """Start `faceturn serve` on a free port. Keywords are environment variables."""
    with ExitStack() as servers:
        yield lambda *arguments, **variables: servers.enter_context(
            _serving(tmp_path_factory.mktemp("server"), *arguments, **variables)
        )


@pytest.fixture(scope="session")
def server(start_server):
    return start_server()


@pytest.fixture(scope="session")
def client(server):
    return server.client


@pytest.fixture(scope="session")
def engine():
    from faceturn import Engine, EngineSettings

    return Engine(EngineSettings(device="cpu"))


@pytest.fixture(scope="session")
def astronaut_jpeg():
    return (EXAMPLES / "astronaut.jpg").read_bytes()


@pytest.fixture(scope="session")
def hopper_jpeg():
    return (EXAMPLES / "grace_hopper.jpg").read_bytes()


@pytest.fixture(scope="session")
def saved():
    """The bytes of a Pillow image's file."""

    pillow_heif.register_heif_opener()

    def save(image, format="PNG", **options):
        file = io.BytesIO()
        image.save(file, format, **options)
        return file.getvalue()

    return save


@pytest.fixture(scope="session")
def refusal():
    """The status, code and field of a response, which must be a problem document."""

    def read(response):
        assert response.headers["content-type"] == "application/problem+json"
        problem = response.json()
        assert problem["status"] == response.status_code
        assert problem["request_id"] == response.headers["x-request-id"]
        assert problem["detail"]
        return response.status_code, problem["code"], problem.get("field")

    return read


@pytest.fixture(scope="session")
def filmed():
    """The bytes of a video of some RGB frames. With a `sound` codec, it beeps from 0.2 to 0.3 s."""

    def film(frames, container="mp4", codec="libx264", *, times=None, sound=None, **how):
        file, tick = io.BytesIO(), Fraction(1, 25 if times is None else 1000)
        tags, rotation = how.pop("tags", {}), how.pop("rotation", None)
        with av.open(file, "w", container, options=how.pop("options", {})) as output:
            output.metadata.update(tags)
            height, width, _ = frames[0].shape
            video = output.add_stream(codec, 25, _ENCODER_OPTIONS.get(codec, {"qmax": "8"}))
            defaults = {"width": width, "height": height, "pix_fmt": "yuv420p", "time_base": tick}
            for name, value in (defaults | how).items():
                setattr(video.codec_context, name, value)
            if rotation:
                video.set_display_rotation(*rotation)
            packets = _beep(output, sound, len(frames) / 25) if sound else []
            for index, pixels in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
                frame.pts = index if times is None else round(times[index] / tick)
                frame.time_base = tick
                packets += video.encode(frame)
            output.mux(sorted(packets + video.encode(), key=lambda p: p.dts * p.time_base))
        return file.getvalue()

    return film


_ENCODER_OPTIONS = {"libx265": {"x265-params": "log-level=none"}, "libvpx-vp9": {"crf": "10"}}


def _beep(output, codec, seconds):
    stream = output.add_stream(codec, 48_000, layout="mono")
    times = np.arange(round(seconds * 48_000)) / 48_000
    wave = 0.5 * np.sin(2 * np.pi * 880 * times) * (abs(times - 0.25) < 0.05)
    frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "fltp", "mono")
    frame.rate, frame.pts, frame.time_base = 48_000, 0, Fraction(1, 48_000)
    return stream.encode(frame) + stream.encode()


@pytest.fixture(scope="session")
def acted(engine, astronaut_jpeg):
    """A 256 px frame of the astronaut for each dictionary of options."""
    kept = engine.fit(astronaut_jpeg)
    return lambda *frames: [engine.reenact(kept, relative=True, **each).pixels for each in frames]


@pytest.fixture(scope="session")
def turning(acted):
    """Ten frames in which she turns by 18 degrees."""
    return acted(*({"yaw": yaw} for yaw in range(0, 20, 2)))
