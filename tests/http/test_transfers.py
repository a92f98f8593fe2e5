"""Slow uploads and unread answers."""

import http.client
import select
from functools import partial

import pytest

from faceturn.http import transfers
from faceturn.http.app import create_app
from faceturn.http.transfers import PIECE, Pace, PacedProtocol
from faceturn.results import Picture
from faceturn.settings import MB, ServerSettings

ROOM = 40 * MB
ANSWER = bytes(range(256)) * (20 * MB // 256)  # more than the system's buffers take


@pytest.fixture(scope="module")
def app():
    return create_app(
        ServerSettings(
            device="cpu", threads=1, max_requests=2, upload_memory_mb=ROOM // MB, upload_timeout=600
        )
    )


@pytest.fixture(scope="module")
def client(app, serving):
    with serving(app) as client:
        yield client


@pytest.fixture
def held(client, metric, wait_until):
    def wait(name, size):
        wait_until(lambda: metric(client, name) == size)

    wait("upload_bytes", 0)
    wait("answer_bytes", 0)
    return wait


@pytest.fixture
def large_answers(monkeypatch):
    monkeypatch.setattr(Picture, "encode", lambda self: ANSWER)


def test_only_whole_pieces_buy_time_and_not_for_ever(monkeypatch):
    now = [0]
    monkeypatch.setattr(transfers, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    pace, left = Pace(10), []
    for now[0], size in ((7, 1), (9, PIECE), (16, 1), (195, PIECE)):
        pace.moved(size)
        left.append(pace.seconds_left)
    assert left == [3, 10, 3, 5]


def test_stalled_uploads_take_no_places(client, post, begin_upload):
    for _ in range(4):
        begin_upload(client, "/analyze").send(100)
    assert post("/analyze").status_code == 200


def test_a_trickle_gets_408(app, client, refusal, begin_upload, monkeypatch):
    monkeypatch.setitem(vars(app.state.service.settings), "upload_timeout", 0.5)
    monkeypatch.setattr(transfers, "_TIMEOUTS_IN_A_TRANSFER", 10**6)
    upload = begin_upload(client, "/analyze").send(1000)
    for _ in range(1000):
        if select.select([upload.send(1).connection.sock], [], [], 0.05)[0]:
            break
    else:
        pytest.fail("a byte at a time kept the upload alive")
    assert refusal(upload.answer())[:2] == (408, "upload_timeout")


def test_large_uploads_leave_room_for_small_ones(client, post, refusal, begin_upload, held):
    stalled = [begin_upload(client, "/analyze", bytes(16 * MB)).send(15 * MB) for _ in range(2)]
    held("upload_bytes", 30 * MB)
    assert refusal(post("/analyze", bytes(5 * MB)))[:2] == (503, "overloaded")
    assert post("/analyze").status_code == 200
    stalled[0].close()
    held("upload_bytes", 15 * MB)
    assert refusal(post("/analyze", bytes(5 * MB)))[:2] == (415, "unsupported_image")


def test_small_uploads_fill_their_room_and_no_more(client, post, refusal, begin_upload, held):
    for _ in range(10):
        begin_upload(client, "/analyze", bytes(5 * MB)).send(4 * MB)
    held("upload_bytes", ROOM)
    assert refusal(post("/analyze"))[:2] == (503, "overloaded")


def test_unread_answers_are_counted_and_bounded(
    client, post, refusal, begin_upload, held, large_answers
):
    unread = begin_upload(client, "/reenact", yaw="5").send()
    held("answer_bytes", len(ANSWER))
    assert refusal(post("/reenact", yaw=5))[:2] == (503, "overloaded")
    assert post("/analyze").status_code == 200
    assert unread.answer().content == ANSWER
    held("answer_bytes", 0)


def test_large_work_keeps_the_memory_of_its_answer_and_so_is_not_refused_late(
    app, client, begin_upload, held, large_answers
):
    memory = app.state.service.admission.budgets.memory
    unread = [begin_upload(client, "/reenact", yaw="5", size="512").send() for _ in range(2)]
    held("answer_bytes", 2 * len(ANSWER))
    assert memory.used == 2 * len(ANSWER)
    unread[0].close()
    assert unread[1].answer().content == ANSWER
    held("answer_bytes", 0)
    assert memory.used == 0


def test_a_client_that_does_not_read_is_dropped(app, serving, begin_upload, held, large_answers):
    with serving(app, http=partial(PacedProtocol, 0.05), lifespan="off") as hurried:
        unread = begin_upload(hurried, "/reenact", yaw="5").send()
        response = unread.connection.getresponse()
        held("answer_bytes", 0)
        with pytest.raises((http.client.IncompleteRead, ConnectionResetError)):
            response.read()
