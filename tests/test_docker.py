"""The files in docker/, under the programs that read them where those are installed."""

import json
import runpy
import shutil
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

ROOT = Path(__file__).parents[1]


class Replica(BaseHTTPRequestHandler):
    """Ready, and answers every POST with its server's `status`."""

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.server.posts += 1
        self.send_response(self.server.status)
        self.end_headers()


@pytest.fixture
def proxy():
    if not shutil.which("nginx"):
        pytest.skip("needs nginx")
    tools = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks/tools.py")))
    with ExitStack() as stack:
        replicas = [ThreadingHTTPServer(("127.0.0.1", 0), Replica) for _ in range(2)]
        for replica in map(stack.enter_context, replicas):
            replica.status, replica.posts = 200, 0
            threading.Thread(target=replica.serve_forever).start()
            stack.callback(replica.shutdown)
        port = tools.free_port()
        stack.enter_context(tools.nginx(port, *(replica.server_port for replica in replicas)))
        yield SimpleNamespace(port=port, replicas=replicas, call=tools.Call("/analyze", b"photo"))


def test_nginx_tries_the_other_replica_when_one_is_full(proxy):
    first, second = proxy.replicas
    first.status = 503
    assert [proxy.call.send(proxy.port).status for _ in range(4)] == [200] * 4
    assert first.posts > 0 and second.posts == 4
    second.status = 503
    assert proxy.call.send(proxy.port).status == 503


def test_nginx_refuses_a_clients_surplus_connections_as_the_service_would(proxy, wait_until):
    with ExitStack() as stalled:
        for _ in range(32):
            stalled.enter_context(proxy.call.begin(proxy.port, held_back=1))
        wait_until(lambda: proxy.call.send(proxy.port).status == 503)
        answer = proxy.call.send(proxy.port)
    assert json.loads(answer.body)["code"] == "overloaded" and answer.headers["retry-after"]
    assert answer.headers["content-type"] == "application/problem+json"
    wait_until(lambda: proxy.call.send(proxy.port).status == 200)


@pytest.mark.skipif(not shutil.which("kubectl"), reason="needs kubectl")
def test_a_cuda_rollout_needs_no_spare_gpu():
    built = subprocess.check_output(["kubectl", "kustomize", ROOT / "docker/kubernetes/cuda"])
    (deployment,) = (each for each in yaml.safe_load_all(built) if each["kind"] == "Deployment")
    assert deployment["spec"]["strategy"]["rollingUpdate"] == {"maxSurge": 0, "maxUnavailable": 1}
