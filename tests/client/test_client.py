import asyncio
import inspect
import io
import socket
import time
from email.utils import formatdate

import httpx
import numpy as np
import pytest
from PIL import ExifTags, Image

from faceturn import AsyncClient, Client, Engine, errors
from faceturn.client import ServiceError

OPERATIONS = ("reenact", "interpolate", "frontalize", "analyze")


class Awaited:
    """Calls an `AsyncClient` as if it were a `Client`."""

    def __init__(self, *arguments, **options):
        self._runner, self._client = asyncio.Runner(), AsyncClient(*arguments, **options)

    def __getattr__(self, name):
        member = getattr(self._client, name)
        if not callable(member):
            return self._runner.run(member)
        return lambda *arguments, **options: self._runner.run(member(*arguments, **options))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.aclose()
        self._runner.close()


@pytest.fixture(params=[Client, Awaited])
def connect(request):
    return lambda *arguments, **options: request.param(*arguments, trust_env=False, **options)


@pytest.fixture
def remote(connect, client):
    with connect(str(client.base_url)) as remote:
        yield remote


@pytest.fixture
def waits(monkeypatch):
    """The seconds that a client would have slept."""
    seconds = []

    async def sleep(delay):
        seconds.append(delay)

    monkeypatch.setattr(time, "sleep", seconds.append)
    monkeypatch.setattr(asyncio, "sleep", sleep)
    return seconds


def answering(*responses):
    remaining = iter(responses)
    return httpx.MockTransport(lambda request: next(remaining))


def assert_alike(theirs, ours, pictures):
    assert type(theirs) is type(ours)
    assert {**vars(theirs), pictures: None} == {**vars(ours), pictures: None}
    first, second = (np.array(getattr(each, pictures), int) for each in (theirs, ours))
    assert first.shape == second.shape and np.abs(first - second).max() <= 1


@pytest.mark.parametrize("kind", [Client, AsyncClient])
@pytest.mark.parametrize("name", OPERATIONS)
def test_signatures_are_the_engines(kind, name):
    engine_names = vars(inspect.getmodule(Engine))
    theirs = inspect.signature(getattr(kind, name), globals=engine_names, eval_str=True)
    assert theirs == inspect.signature(getattr(Engine, name), eval_str=True)


def test_results_are_the_engines(remote, engine, astronaut_jpeg, hopper_jpeg):
    photos = astronaut_jpeg, hopper_jpeg
    for name, count, options, pictures in (
        ("reenact", 2, {"yaw": -15.5, "pitch": None, "size": 96}, "pixels"),
        ("frontalize", 1, {"output": "photo", "format": "webp"}, "pixels"),
        ("interpolate", 2, {"k": 3, "size": 64, "fps": 5, "loop": True}, "frames"),
    ):
        theirs, ours = (getattr(x, name)(*photos[:count], **options) for x in (remote, engine))
        assert_alike(theirs, ours, pictures)
    assert Image.open(io.BytesIO(theirs.encode())).n_frames == 4
    assert remote.analyze(hopper_jpeg) == engine.analyze(hopper_jpeg)
    assert remote.models == engine.models


def test_paths_images_and_arrays_are_read_as_the_engine_reads_them(
    remote, engine, hopper_jpeg, saved, tmp_path
):
    path = tmp_path / "照片.jpg"
    path.write_bytes(hopper_jpeg)
    upright, exif = Image.open(path), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    lying = Image.open(io.BytesIO(saved(upright.rotate(90), "JPEG", exif=exif)))
    cut_out = np.dstack([upright, np.full((512, 512), 255, np.uint8)])
    cut_out[:, :20, 3] = 0
    for photo in path, str(path), lying, upright.convert("CMYK"), np.asarray(upright), cut_out:
        theirs, ours = (x.reenact(photo, yaw=10, output="photo") for x in (remote, engine))
        assert_alike(theirs, ours, "pixels")


def test_errors_are_the_engines(remote, engine, hopper_jpeg):
    for arguments, options in (
        ((hopper_jpeg, np.zeros((99, 99, 3), np.uint8)), {}),
        ((b"text",), {"yaw": 0}),
        ((hopper_jpeg[:3000],), {"yaw": 0}),
        ((np.zeros((9, 9)),), {"yaw": 0}),
        ((hopper_jpeg,), {"yaw": 0, "format": "gif"}),
        ((hopper_jpeg,), {"yaw": 0, "model": "absent"}),
        ((hopper_jpeg,), {}),
    ):
        raised = []
        for each in remote, engine:
            with pytest.raises(errors.RequestError) as caught:
                each.reenact(*arguments, **options)
            raised.append((caught.type, caught.value.field, caught.value.detail))
        assert raised[0] == raised[1]


def test_the_key_is_a_bearer_token_and_the_url_may_have_a_path(connect):
    def service(request):
        assert request.url == "http://localhost/faces/models"
        assert request.headers["authorization"] == "Bearer key"
        return httpx.Response(200, json={"models": []})

    transport = httpx.MockTransport(service)
    with connect("http://localhost/faces", api_key="key\n", transport=transport) as remote:
        assert remote.models == []


def test_a_busy_service_is_tried_again_no_sooner_than_it_asks(connect, waits, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_000_000)
    transport = answering(
        httpx.Response(503, headers={"Retry-After": "2"}),
        httpx.Response(429, headers={"Retry-After": formatdate(1_000_020, usegmt=True)}),
        httpx.Response(200, json={"faces": []}),
    )
    with connect(transport=transport) as remote:
        assert remote.analyze(b"photo").faces == []
    assert len(waits) == 2 and 2 <= waits[0] <= 3 and 20 <= waits[1] <= 30


@pytest.mark.parametrize(("retry_after", "tries"), [("1", 3), ("soon", 3), ("3600", 1)])
def test_retries_end(connect, waits, retry_after, tries):
    busy = [httpx.Response(503, headers={"Retry-After": retry_after})] * tries
    with connect(retries=2, transport=answering(*busy)) as remote, pytest.raises(errors.Overloaded):
        remote.analyze(b"photo")
    assert len(waits) == tries - 1


@pytest.mark.parametrize("status", [200, 302, 502])
def test_another_servers_page_is_an_error(connect, status):
    transport = answering(httpx.Response(status, html="<p>Sign in"))
    with connect(transport=transport) as remote, pytest.raises(ServiceError, match="address"):
        remote.frontalize(b"photo")


def test_a_closed_port_is_an_error(connect):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        with connect(url) as remote, pytest.raises(ServiceError, match=url):
            remote.analyze(b"photo")


@pytest.mark.parametrize(
    "options", [{"output": "photo"}, {"frame": "arcface", "format": "webp", "quality": 30}]
)
def test_a_clients_file_is_compressed_as_the_engines(remote, engine, hopper_jpeg, options):
    theirs, ours = (each.reenact(hopper_jpeg, yaw=10, **options) for each in (remote, engine))
    assert_alike(theirs, ours, "pixels")
    assert len(theirs.encode()) == pytest.approx(len(ours.encode()), rel=0.02)
