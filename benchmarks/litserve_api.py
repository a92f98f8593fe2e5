"""`/reenact` as LitServe wants it: a class that its worker processes can import."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from baselines import ONE_THREAD
from fastapi import Request, Response
from litserve import LitAPI

from faceturn.scheduling.process import tune_process


class Reenact(LitAPI):
    def setup(self, device: str) -> None:
        tune_process(ONE_THREAD)
        from faceturn import Engine

        self.engine = Engine(ONE_THREAD)
        self.engine.warm_up()
        self.threads = ThreadPoolExecutor(self.max_batch_size)

    def decode_request(self, request: Request) -> list[bytes]:
        form: Any = request  # The annotation makes LitServe parse the form, and pass that.
        return [form[name].file.read() for name in ("source", "driver")]

    def predict(self, batch: list[list[bytes]]) -> list[bytes]:
        """Side by side, so that a batch of requests reaches each graph as a batch."""
        return list(self.threads.map(lambda pair: self.engine.reenact(*pair).encode(), batch))

    def encode_response(self, output: bytes) -> Response:
        return Response(output, media_type="image/jpeg")
