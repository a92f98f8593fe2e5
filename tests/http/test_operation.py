"""Running the service: what it reports, whom it lets in, and how it starts and stops."""

import errno
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from PIL import Image

from faceturn.runtime.bundle import write_bundle
from faceturn_weights import MODELS

KEY = {"authorization": "Bearer second"}
ORIGIN = "https://app.example"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def test_models_name_their_device_and_the_limits(client):
    answer = client.get("/models").json()
    models = {model["name"]: model for model in answer["models"]}
    assert {(m["system"], m["default"], m["device"]) for m in models.values()} == {
        ("pfa", True, "cpu"),
        ("dgpr", True, "cpu"),
    }
    assert models["pfa"]["pose_range"]["turn"] >= 55
    assert models["dgpr"]["options"]["expression"] == ["keep", "neutral"]
    assert "mp4" in answer["morph_formats"]
    assert answer["limits"]["max_pixels"] == 100_000_000


def test_a_request_shows_in_headers_metrics_and_the_log(server, post, metric, wait_until):
    names = ['requests_total{route="/reenact",status="200"}', 'stage_seconds_count{stage="draw"}']
    before = [metric(server.client, name) for name in names]
    response = post("/reenact", yaw=5)
    assert [metric(server.client, name) for name in names] == [count + 1 for count in before]
    assert metric(server.client, "batch_size_count") > 0
    assert response.headers["x-faceturn-model"] == "pfa"
    assert "draw;dur=" in response.headers["server-timing"]
    request_id = response.headers["x-request-id"]
    (line,) = wait_until(lambda: [x for x in server.log() if x.get("request_id") == request_id])
    assert (line["route"], line["status"]) == ("/reenact", 200)


def test_only_a_plain_request_id_is_taken_over(client):
    def answered(offered):
        return client.get("/models", headers={"x-request-id": offered}).headers["x-request-id"]

    assert answered("trace-1") == "trace-1"
    assert answered('"}, {"a') != '"}, {"a'


def test_nothing_that_a_user_sends_is_logged(server, post, astronaut_jpeg):
    post("/analyze", ("secret.jpg", astronaut_jpeg), secret="secret")
    server.client.get("/secret?secret", headers={"authorization": "Bearer secret"})
    assert "secret" not in server.client.get("/metrics").text + server.log_file.read_text()


def test_by_default_only_this_machine_and_no_other_site_is_served(client):
    assert client.base_url.host == "127.0.0.1"
    assert (
        "access-control-allow-origin"
        not in client.get("/models", headers={"origin": ORIGIN}).headers
    )


def test_a_key_is_checked_before_the_body_is_sent(guarded, begin_upload, refusal):
    for header in ("", "Bearer", "Bearer secon", "Bearer first, second", "Basic first"):
        upload = begin_upload(guarded.client, "/analyze", headers={"authorization": header})
        assert refusal(upload.answer())[:2] == (401, "unauthorized")
    assert begin_upload(guarded.client, "/analyze", headers=KEY).send().answer().status_code == 200


def test_only_probes_and_static_pages_need_no_key(guarded):
    for path in ("/healthz", "/readyz", "/docs", "/openapi.json", "/", "/static/main.js"):
        assert guarded.client.get(path).status_code == 200
    for path in ("/models", "/metrics"):
        assert guarded.client.get(path).status_code == 401
    assert guarded.client.get("/openapi.json").json()["paths"]["/reenact"]["post"]["security"]


def test_a_configured_origin_may_call(guarded):
    def allowed(origin):
        headers = {"origin": origin, "access-control-request-method": "POST"}
        response = guarded.client.options("/reenact", headers=headers)
        return response.headers.get("access-control-allow-origin")

    assert (allowed(ORIGIN), allowed("https://other.example")) == (ORIGIN, None)


def test_metrics_count_every_worker(guarded, wait_until):
    for _ in range(20):
        httpx.delete(guarded.client.base_url.join("/models"), headers=KEY, trust_env=False)
    line = 'faceturn_requests_total{route="/models",status="405"} 20.0'
    wait_until(lambda: line in guarded.client.get("/metrics", headers=KEY).text)


def test_sigterm_fails_readiness_and_finishes_what_was_accepted(
    start_server, begin_upload, picture, metric, wait_until
):
    server = start_server("--drain-seconds", 2)
    upload = begin_upload(server.client, "/reenact", yaw="10").send(1000)
    wait_until(lambda: metric(server.client, "upload_bytes"))
    server.process.terminate()
    wait_until(lambda: server.client.get("/readyz").status_code == 503)
    wait_until(lambda: "Waiting for connections" in server.log_file.read_text())
    assert picture(upload.send().answer()).shape == (256, 256, 3)
    assert server.process.wait() == 0


@on_linux
def test_killed_workers_leave_the_gauges_and_a_killed_parent_frees_the_port(
    start_server, begin_upload, metric, wait_until
):
    server = start_server("--workers", 2)
    address = server.client.base_url.host, server.client.base_url.port
    wait_until(lambda: server.log_file.read_text().count("startup complete") == 2)
    begin_upload(server.client, "/analyze").send(1000)
    wait_until(lambda: metric(server.client, "upload_bytes") == 1000)
    for pid in re.findall(r"Started server process \[(\d+)", server.log_file.read_text()):
        os.kill(int(pid), signal.SIGKILL)
    wait_until(lambda: server.log_file.read_text().count("startup complete") == 4)
    assert metric(server.client, "upload_bytes") == 0

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(address) == errno.ECONNREFUSED

    server.process.kill()
    wait_until(is_closed)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_corrupt_default_bundle_stops_start_up(faceturn_command, tmp_path, workers):
    graph = min(shutil.copytree(MODELS / "pfa", tmp_path / "pfa").glob("*.onnx"))
    graph.write_bytes(graph.read_bytes()[:-1])
    result = faceturn_command("serve", "--port", 0, "--models", tmp_path, "--workers", workers)
    assert result.returncode != 0
    assert "Export it again" in result.stderr and "Traceback" not in result.stderr


def test_another_corrupt_bundle_is_logged_and_the_rest_serve(
    start_server, faceturn_command, tmp_path
):
    graph = min(shutil.copytree(MODELS / "pfa", tmp_path / "mine").glob("*.onnx"))
    graph.write_bytes(graph.read_bytes()[:-1])
    server = start_server("--models", tmp_path)
    assert {each["name"] for each in server.client.get("/models").json()["models"]} == {
        "pfa",
        "dgpr",
    }
    assert [str(graph) in line["message"] for line in server.log() if line["level"] == "error"] == [
        True
    ]
    result = faceturn_command("check", "--models", tmp_path)
    assert result.returncode == 1 and str(graph) in result.stderr


def test_a_default_models_failed_warm_up_stops_start_up(faceturn_command, tmp_path):
    folder = shutil.copytree(MODELS / "pfa", tmp_path / "pfa")
    shutil.copy(folder / "pose_encoder.onnx", folder / "side_painter.onnx")
    write_bundle(folder, system="pfa")
    result = faceturn_command("serve", "--port", 0, "--models", tmp_path)
    assert result.returncode != 0
    assert "Warm-up could not" in result.stderr and "Traceback" not in result.stderr


def test_an_empty_key_does_not_open_the_service(faceturn_command):
    result = faceturn_command("serve", "--port", 0, FACETURN_API_KEYS="")
    assert result.returncode != 0 and "API keys" in result.stderr


def test_schemathesis_finds_nothing(client, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    checks += ",response_schema_conformance,unsupported_method"
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        "--seed=0",
        "--max-examples=25",
    ]
    command += [f"--checks={checks}", str(client.base_url.join("/openapi.json"))]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@on_linux
def test_a_large_upload_touches_no_file(server, begin_upload, metric, wait_until):
    def files():
        links = Path(f"/proc/{server.process.pid}/fd").iterdir()
        return {link.readlink() for link in links if link.is_file()}

    before = files()
    begin_upload(server.client, "/analyze", bytes(9 * 2**20)).send(8 * 2**20)
    wait_until(lambda: metric(server.client, "upload_bytes") == 8 * 2**20)
    assert files() == before


@on_linux
def test_bombs_are_refused_within_a_memory_cap(server, post, refusal, saved):
    import resource

    pid = server.process.pid
    used = 1024 * int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    jpeg = saved(Image.new("RGB", (8, 8)), "JPEG")
    bombs = [
        saved(Image.new("1", (13_000, 13_000))),
        saved(Image.new("1", (13_000, 13_000)), "TIFF", compression="group4"),
        jpeg.replace(b"\x08\0\x08\0\x08\x03", b"\x08\xea\x60\xea\x60\x03"),
        b"GIF89a\xff\xfe\xff\xfe" + saved(Image.new("P", (8, 8)), "GIF")[10:],
    ]
    limits = resource.prlimit(pid, resource.RLIMIT_DATA)
    resource.prlimit(pid, resource.RLIMIT_DATA, (used + 100 * 2**20, limits[1]))
    try:
        for bomb in bombs:
            assert refusal(post("/analyze", bomb)) == (413, "too_large", "source")
        assert post("/analyze").status_code == 200
    finally:
        resource.prlimit(pid, resource.RLIMIT_DATA, limits)
