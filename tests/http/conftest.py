import http.client
import io
import threading
from contextlib import ExitStack, closing, contextmanager

import httpx
import numpy as np
import pytest
import uvicorn
from PIL import Image


@pytest.fixture(scope="session")
def guarded(start_server):
    """Two workers, keys and CORS."""
    options = ("--workers", 2, "--cors-origins", "https://app.example")
    return start_server(*options, FACETURN_API_KEYS="first, second")


@pytest.fixture(scope="session")
def serving(wait_until):
    """A client of an app that a real uvicorn serves in a thread."""

    @contextmanager
    def serve(app, **options):
        server = uvicorn.Server(uvicorn.Config(app, port=0, ws="none", log_config=None, **options))
        thread = threading.Thread(target=server.run)
        thread.start()
        wait_until(lambda: server.started)
        url = f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            yield client
        server.should_exit = True
        thread.join()

    return serve


@pytest.fixture
def post(client, astronaut_jpeg):
    """Post the astronaut, or another source. Bytes are files, and the rest are fields."""

    def send(route, source=astronaut_jpeg, via=client, **more):
        files = {name: value for name, value in more.items() if isinstance(value, bytes)}
        fields = {name: str(value) for name, value in more.items() if name not in files}
        return via.post(route, files={"source": source, **files}, data=fields)

    return send


@pytest.fixture(scope="session")
def picture():
    def read(response):
        assert response.status_code == 200, response.text
        return np.asarray(Image.open(io.BytesIO(response.content))).astype(int)

    return read


class Upload:
    """A POST whose headers have gone, and whose body goes when the test says."""

    def __init__(self, client, route, files, fields, headers):
        request = client.build_request("POST", route, files=files, data=fields)
        self.body = request.read()
        self.connection = http.client.HTTPConnection(request.url.host, request.url.port, timeout=60)
        self.connection.putrequest("POST", route, skip_host=True, skip_accept_encoding=True)
        request.headers.update(headers)
        for name, value in request.headers.items():
            self.connection.putheader(name, value)
        self.connection.endheaders()

    def send(self, count=None):
        piece = self.body[:count]
        self.body = self.body[len(piece) :]
        self.connection.send(piece)
        return self

    def answer(self):
        response = self.connection.getresponse()
        return httpx.Response(
            response.status, headers=response.getheaders(), content=response.read()
        )

    def close(self):
        self.connection.close()


@pytest.fixture
def begin_upload(astronaut_jpeg):
    with ExitStack() as uploads:
        yield (
            lambda client, route, source=astronaut_jpeg, headers=(), **fields: (
                uploads.enter_context(
                    closing(Upload(client, route, {"source": source}, fields, dict(headers)))
                )
            )
        )


@pytest.fixture(scope="session")
def metric():
    """The value of one line of /metrics."""

    def read(client, name):
        lines = client.get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"faceturn_{name}"))

    return read
