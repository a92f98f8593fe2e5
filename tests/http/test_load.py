"""Back-pressure, with a real uvicorn in a thread so that a network can be held on a signal."""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest

from faceturn.geometry.warp.guide import Rig
from faceturn.http import middleware
from faceturn.http.app import create_app
from faceturn.imaging.stored import StoredPicture
from faceturn.models.guided import WarpRenderer
from faceturn.settings import ServerSettings

PLACES = 4


@dataclass
class Hold:
    runs: list = field(default_factory=list)
    release: threading.Event = field(default_factory=threading.Event)


@pytest.fixture(scope="module")
def app():
    return create_app(
        ServerSettings(device="cpu", threads=1, max_batch=PLACES, max_requests=PLACES)
    )


@pytest.fixture(scope="module")
def client(app, serving):
    with serving(app) as client:
        yield client


@pytest.fixture
def pool():
    with ThreadPoolExecutor(PLACES) as pool:
        yield pool


@pytest.fixture
def working(client, metric, wait_until):
    return lambda count: wait_until(lambda: metric(client, "requests_in_progress") == count)


@pytest.fixture
def hold(app, monkeypatch, pool, working):
    """Every network waits for `release`, and notes its name and the size of its batch."""
    hold = Hold()
    for network in app.state.service.engine.runtime.networks:

        def held(inputs, name=network.name, session=network.session):
            hold.runs.append((name, len(inputs[0])))
            hold.release.wait()
            return session(inputs)

        monkeypatch.setattr(network, "session", held)
    yield hold
    hold.release.set()
    working(0)


def test_a_full_service_refuses_answers_probes_and_batches(
    client, post, picture, refusal, hold, pool, working, metric, wait_until, begin_upload
):
    accepted = [pool.submit(post, "/reenact", yaw=yaw, format="png") for yaw in range(PLACES)]
    wait_until(lambda: metric(client, "queue_depth") == PLACES - 1)
    refused = begin_upload(client, "/reenact").answer()
    assert refusal(refused)[:2] == (503, "overloaded") and refused.headers["retry-after"]
    assert [client.get(probe).status_code for probe in ("/healthz", "/readyz")] == [200, 200]
    hold.release.set()
    results = [picture(future.result()) for future in accepted]
    assert max(rows for _, rows in hold.runs) >= PLACES - 1
    for yaw, result in enumerate(results):
        assert abs(result - picture(post("/reenact", yaw=yaw, format="png"))).max() <= 1


def test_morphs_leave_places_for_single_requests(post, refusal, hold, pool, working):
    morph = pool.submit(post, "/interpolate", yaw=10, k=3)
    working(1)
    assert refusal(post("/interpolate", yaw=10))[:2] == (503, "overloaded")
    single = pool.submit(post, "/reenact", yaw=10)
    working(2)
    hold.release.set()
    assert (morph.result().status_code, single.result().status_code) == (200, 200)


def test_a_single_request_overtakes_a_morph(app, post, pool, monkeypatch, wait_until):
    draw, paused, release = WarpRenderer.render, threading.Event(), threading.Event()

    def pausing(*arguments):
        for index, frame in enumerate(draw(*arguments)):
            if index == 1:
                paused.set()
                release.wait(60)
            yield frame

    monkeypatch.setattr(WarpRenderer, "render", pausing)
    morph = pool.submit(post, "/interpolate", yaw=10, k=10, size=64)
    wait_until(paused.is_set)
    assert post("/reenact", yaw=10).status_code == 200 and not morph.done()
    release.set()
    assert morph.result().status_code == 200


def test_a_request_that_hung_up_is_dropped(client, hold, working, metric, wait_until, begin_upload):
    upload = begin_upload(client, "/reenact", yaw="10").send()
    wait_until(lambda: hold.runs)
    upload.close()
    wait_until(lambda: metric(client, 'requests_total{route="/reenact",status="499"}'))
    hold.release.set()
    working(0)
    assert len(hold.runs) == 1


def test_a_request_that_timed_out_is_dropped(app, post, refusal, hold, working, monkeypatch):
    monkeypatch.setitem(vars(app.state.service.settings), "request_timeout", 0.05)
    assert refusal(post("/reenact", yaw=10))[:2] == (504, "timeout")
    hold.release.set()
    working(0)
    assert len(hold.runs) <= 1


@pytest.mark.parametrize("ending", ["refusal", "failure", "time-out", "hang-up"])
def test_a_photo_is_freed_however_its_request_ends(
    app, client, hold, working, begin_upload, wait_until, monkeypatch, request, ending
):
    photos, decode = weakref.WeakSet(), StoredPicture.decode
    monkeypatch.setattr(
        StoredPicture, "decode", lambda self, *rest: photos.add(self) or decode(self, *rest)
    )
    monkeypatch.setattr(middleware.log, "disabled", True)  # pytest would keep the traceback
    gc.disable()
    request.addfinalizer(gc.enable)
    if ending == "failure":
        monkeypatch.setattr(Rig, "fit", lambda *arguments: 1 / 0)
    upload = begin_upload(client, "/reenact", yaw="10", face=str(int(ending == "refusal")))
    if ending == "time-out":
        monkeypatch.setitem(vars(app.state.service.settings), "request_timeout", 1)
    upload.send()
    if ending == "time-out":
        assert upload.answer().status_code == 504
    else:
        wait_until(lambda: hold.runs)
        assert len(photos) == 1
    if ending == "hang-up":
        upload.close()
    hold.release.set()
    if ending in ("refusal", "failure"):
        assert upload.answer().status_code == (422 if ending == "refusal" else 500)
    working(0)
    wait_until(lambda: not photos)


def test_a_refusal_reaches_a_client_that_is_still_sending(client, refusal, begin_upload):
    upload = begin_upload(client, "/nowhere", bytes(30 * 2**20), headers={"connection": "close"})
    assert refusal(upload.send().answer())[:2] == (404, "not_found")


def test_a_failure_is_logged_and_not_shown(app, post, refusal, monkeypatch, caplog):
    for network in app.state.service.engine.runtime.networks:
        monkeypatch.setattr(network, "session", lambda inputs: 1 / 0)
    response = post("/analyze")
    assert refusal(response)[:2] == (500, "internal")
    assert "ZeroDivision" in caplog.text and "ZeroDivision" not in response.text
    monkeypatch.undo()
    assert post("/analyze").status_code == 200
