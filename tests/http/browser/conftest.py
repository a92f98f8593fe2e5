import io
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack

import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from .tab import Tab

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr crit;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; scgi_temp_path .;
    uwsgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        location /faces/ {{ proxy_pass http://127.0.0.1:{upstream}/; }}
    }}
}}
"""


@pytest.fixture(scope="package")
def program():
    def find(*names):
        path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
        found = [each for name in names if (each := shutil.which(name, path=path))]
        return found[0] if found else pytest.skip(f"needs {names[-1]} on PATH")

    return find


@pytest.fixture(scope="package")
def browser(program):
    # The shell opens a tab in a third of the time.
    chromium = program("chromium-headless-shell", "chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def new_page(browser, client):
    """Tabs whose scripts must not fail, and which must ask no other host for anything."""
    errors, urls = [], []

    def new(reduced_motion="reduce", **options):
        permissions = ["clipboard-read", "clipboard-write"]
        context = browser.new_context(
            base_url=str(client.base_url),
            permissions=permissions,
            reduced_motion=reduced_motion,
            **options,
        )
        contexts.enter_context(context).set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: urls.append(request.url.removeprefix("blob:")))
        return page

    with ExitStack() as contexts:
        yield new
    assert errors == []
    assert [url for url in urls if not url.startswith(("http://127.0.0.1:", "data:"))] == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def tab(page, post):
    """The playground, showing its opening picture."""
    return Tab(page, post).open()


@pytest.fixture(scope="package")
def group(astronaut_jpeg, hopper_jpeg):
    """Collins on the left is face 2, and Hopper on the right is face 1."""
    pair = Image.new("RGB", (1024, 512))
    pair.paste(Image.open(io.BytesIO(astronaut_jpeg)))
    pair.paste(Image.open(io.BytesIO(hopper_jpeg)), (512, 0))
    return pair


class ReverseProxy:
    """nginx, which serves the service under a path and can be stopped and started again."""

    def __init__(self, nginx, folder, wait_until):
        self._command = [nginx, "-e", "stderr", "-p", folder, "-c", "nginx.conf"]
        self._folder, self._wait_until, self._process = folder, wait_until, None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}/faces/"

    def start(self, upstream):
        self.stop()
        (self._folder / "nginx.conf").write_text(NGINX.format(port=self._port, upstream=upstream))
        self._process = subprocess.Popen(self._command)
        self._wait_until(self._answers)

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def _answers(self):
        assert self._process.poll() is None
        try:
            return httpx.get(f"{self.url}healthz", trust_env=False)
        except httpx.TransportError:
            return None


@pytest.fixture
def proxy(program, tmp_path, wait_until):
    proxy = ReverseProxy(program("nginx"), tmp_path, wait_until)
    yield proxy
    proxy.stop()


@pytest.fixture
def stopped_service():
    """A port that refuses connections."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]
