"""What Faceturn is compared with. `python baselines.py NAME [PORT]` runs one in its own process."""

import io
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

from photos import varied
from timing import median_ms

from faceturn.scheduling.cores import usable_cores
from faceturn.scheduling.process import tune_process
from faceturn.settings import DEFAULT_BATCH, EngineSettings

ONE_THREAD = EngineSettings(device="cpu", threads=1)


def fan() -> None:
    """Prints the milliseconds of one pass of face-alignment's network. Weights are random."""
    import torch
    from face_alignment.models import FAN

    network = FAN(4).eval()
    with torch.inference_mode():
        print(median_ms(network, torch.rand(8, 1, 3, 256, 256)))


def floor() -> None:
    """Prints how many times a second all cores can run the graphs of one `/reenact`, bare."""
    tune_process(ONE_THREAD)
    from faceturn import Engine
    from faceturn.runtime import parity

    engine, photos = Engine(ONE_THREAD), varied((512, 512), 17)

    def reenact() -> None:
        for source, driver in pairwise(photos):
            engine.reenact(source, driver)

    runs = parity.record(engine.runtime, reenact)

    def replay(_: int) -> None:
        for network, rows in runs.items():
            for row in rows:
                network.session(row)

    with ThreadPoolExecutor(cores := usable_cores()) as pool:
        start = time.perf_counter()
        list(pool.map(replay, range(4 * cores)))
        print(4 * cores * (len(photos) - 1) / (time.perf_counter() - start))


def paper(port: str) -> None:
    """The paper presets in eager PyTorch, with random weights, behind plain FastAPI routes.

    They find no face and draw no landmarks or sketch: each photo is only resized.
    """
    import numpy as np
    import torch
    import uvicorn
    from fastapi import FastAPI, Response, UploadFile
    from PIL import Image

    from faceturn.models.paper import to_pixels, to_signed
    from faceturn_training.models.presets import PRESETS

    def graphs(preset: str) -> dict[str, Any]:
        recipe = PRESETS[preset].build(torch.device("cpu"), training=False)
        return recipe.graphs(recipe.generators.eval())

    def read(upload: UploadFile) -> torch.Tensor:
        picture = Image.open(upload.file).convert("RGB").resize((128, 128))
        return torch.from_numpy(to_signed(np.asarray(picture)[None]))

    def jpeg(faces: torch.Tensor) -> Response:
        Image.fromarray(to_pixels(faces.numpy())[0]).save(file := io.BytesIO(), "JPEG")
        return Response(file.getvalue(), media_type="image/jpeg")

    app, pfa, dgpr = FastAPI(), graphs("pfa-paper"), graphs("dgpr-paper")
    app.get("/readyz")(lambda: "ready")

    @app.post("/reenact")
    def reenact(source: UploadFile, driver: UploadFile) -> Response:
        with torch.inference_mode():
            identity = pfa["identity_encoder"].module(read(source))
            return jpeg(pfa["generator"].module(identity, pfa["pose_encoder"].module(read(driver))))

    @app.post("/frontalize")
    def frontalize(source: UploadFile) -> Response:
        with torch.inference_mode():
            face, sketcher = read(source), dgpr["sketch_generator"]
            sketch = sketcher.module(face, sketcher.inputs["code"])
            return jpeg(dgpr["face_generator"].module(face, sketch))

    uvicorn.run(app, port=int(port), access_log=False)


def litserve(port: str) -> None:
    """Faceturn's engine behind LitServe, with batching on and a worker process for each core."""
    tune_process(ONE_THREAD)
    from litserve import LitServer
    from litserve_api import Reenact

    api = Reenact(api_path="/reenact", max_batch_size=DEFAULT_BATCH["cpu"], batch_timeout=0.002)
    server = LitServer(
        api, accelerator="cpu", workers_per_device=usable_cores(), healthcheck_path="/readyz"
    )
    server.run(host="127.0.0.1", port=port, log_level="warning", generate_client_file=False)


def main(arguments: Sequence[str]) -> None:
    baselines: dict[str, Any] = {each.__name__: each for each in (fan, floor, paper, litserve)}
    baselines[arguments[0]](*arguments[1:])


if __name__ == "__main__":
    main(sys.argv[1:])
