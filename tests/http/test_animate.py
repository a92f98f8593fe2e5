"""/animate, through HTTP and through both clients."""

import asyncio
import http.client
import io
import time
from contextlib import closing

import av
import numpy as np
import pytest
from starlette.responses import Response

from faceturn import AsyncClient, Client
from faceturn.errors import NoFace
from faceturn.http.admission import Admission
from faceturn.http.metrics import Metrics
from faceturn.scheduling.job import Job, working_for
from faceturn.settings import ServerSettings

MARK = b"compositeWithTrainedAlgorithmicMedia"
BLANK = np.zeros((64, 64, 3), np.uint8)


@pytest.fixture(scope="module")
def clip(filmed, turning):
    return filmed(turning, sound="aac")


@pytest.fixture(scope="module")
def strict(start_server):
    limits = {"BYTES": "300000", "SECONDS": "1", "FRAMES": "20", "PIXELS": str(256**2)}
    variables = {f"FACETURN_MAX_CLIP_{name}": value for name, value in limits.items()}
    return start_server("--max-bytes", 100_000, **variables).client


def test_the_answer_is_a_marked_mp4_with_the_clips_frames_and_sound(post, clip, hopper_jpeg):
    response = post("/animate", hopper_jpeg, driver=clip, size=128)
    assert response.headers["content-type"] == "video/mp4"
    assert {"x-faceturn-crop", "x-faceturn-model"} < response.headers.keys()
    assert MARK in response.content
    with av.open(io.BytesIO(response.content)) as video:
        assert [stream.type for stream in video.streams] == ["video", "audio"]
        frames = [(frame.time, frame.width) for frame in video.decode(video=0)]
    assert frames == [(pytest.approx(index / 25), 128) for index in range(10)]


@pytest.mark.parametrize("format", ["gif", "webp", "zip"])
def test_a_client_gets_the_file_that_an_engine_makes(client, engine, clip, hopper_jpeg, format):
    kept = engine.fit(hopper_jpeg, size=96)
    with Client(str(client.base_url), trust_env=False) as remote:
        video = remote.animate(kept, clip, format=format, wink=1)
    local = engine.animate(kept, clip, format=format, wink=1)
    assert (video.model, video.crop) == (local.model, local.crop)
    assert MARK in video.encode()
    assert [start for start, _ in video.read()] == pytest.approx(np.arange(10) / 25)
    assert np.abs(np.subtract(video.frames, local.frames, dtype=int)).mean() < 1


def test_the_asynchronous_client_animates_and_raises(client, clip, filmed, hopper_jpeg, tmp_path):
    async def animate(driver):
        async with AsyncClient(str(client.base_url), trust_env=False) as remote:
            return await remote.animate(hopper_jpeg, driver, size=64)

    (tmp_path / "clip.mp4").write_bytes(clip)
    assert np.shape(asyncio.run(animate(tmp_path / "clip.mp4")).frames) == (10, 64, 64, 3)
    with pytest.raises(NoFace):
        asyncio.run(animate(filmed([BLANK] * 2)))


def test_a_wrong_driver_is_refused(post, refusal, clip, hopper_jpeg):
    assert refusal(post("/animate")) == (422, "invalid_parameter", "driver")
    assert refusal(post("/animate", driver=hopper_jpeg)) == (415, "unsupported_image", "driver")
    assert refusal(post("/animate", driver=clip[:-999])) == (422, "corrupt_image", "driver")
    assert refusal(post("/animate", driver=clip, k=3)) == (422, "invalid_parameter", "k")


def test_each_limit_is_listed_and_kept(strict, post, refusal, filmed, turning):
    assert strict.get("/models").json()["limits"]["max_clip_frames"] == 20
    small = filmed([np.asarray(turning[0])], "mp4")
    source = post("/reenact", smile=0).content
    padding = b"\0\0\0\0free" + bytes(150_000)
    assert post("/animate", source, via=strict, driver=small + padding).status_code == 200
    for driver in (
        small + 2 * padding,
        filmed([BLANK] * 3, times=[0, 1, 2]),
        filmed([BLANK] * 21),
        filmed([np.zeros((258, 256, 3), np.uint8)]),
    ):
        response = post("/animate", source, via=strict, driver=driver)
        assert refusal(response) == (413, "too_large", "driver")


def test_a_result_that_memory_cannot_hold_is_refused(post, refusal, filmed):
    response = post("/animate", driver=filmed([BLANK] * 400), format="zip", size=1024)
    assert refusal(response)[:2] == (413, "too_large")


def test_a_still_passes_a_clip_which_is_dropped_when_its_client_leaves(
    client, post, filmed, metric, wait_until, astronaut_jpeg
):
    files = {"source": astronaut_jpeg, "driver": filmed([BLANK] * 2900)}
    request = client.build_request("POST", "/animate", files=files)
    with closing(http.client.HTTPConnection(request.url.host, request.url.port)) as connection:
        connection.request("POST", "/animate", request.read(), dict(request.headers))
        wait_until(lambda: metric(client, "requests_in_progress"))
        assert post("/reenact", yaw=5).status_code == 200
        assert metric(client, "requests_in_progress") == 1
    wait_until(lambda: not metric(client, "requests_in_progress"))


def test_the_time_out_grows_with_the_clip(engine, filmed, astronaut_jpeg):
    timeouts = []
    for count in (1, 10):
        with working_for(Job()) as job, pytest.raises(NoFace):
            engine.animate(astronaut_jpeg, filmed([BLANK] * count))
        timeouts.append(job.timeouts - 1)
    assert timeouts[1] == pytest.approx(10 * timeouts[0]) and timeouts[0] > 0


def test_work_that_has_earned_more_time_outlasts_the_usual_time_out():
    admission, job = Admission(ServerSettings(request_timeout=0.001), Metrics(), 1), Job()
    job.timeouts = 10**6

    def work():
        time.sleep(0.05)
        return Response(b"done")

    answer = asyncio.run(admission.run(work, job, asyncio.Event().wait, is_long=True))
    admission.close()
    assert answer.body == b"done"
