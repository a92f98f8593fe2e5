"""Settings. Each is a command-line option and a `FACETURN_*` environment variable."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from faceturn.choices import Landmarker
from faceturn.options import Option

MB = 2**20
# On a CPU a larger batch takes more memory and no less time.
DEFAULT_BATCH = {"cpu": 2, "cuda": 16}


@dataclass(frozen=True, kw_only=True)
class EngineSettings:
    device: Annotated[
        Literal["auto", "cpu", "cuda"], Option("Where the networks run; auto prefers CUDA.")
    ] = "auto"
    fp16: Annotated[
        bool, Option("Use half precision for each network that then still matches itself.")
    ] = False
    models: Annotated[Path | None, Option("A folder of more bundles, one a subfolder.")] = None
    landmarker: Annotated[
        Landmarker, Option("What fits faces; face-alignment needs the extra of that name.")
    ] = "mediapipe"
    threads: Annotated[
        int | None, Option("Cores for each process; by default all that it may use.", low=1)
    ] = None
    max_batch: Annotated[
        int | None,
        Option(
            "The most pictures in one run of a network; by default {cpu}, on CUDA {cuda}.".format(
                **DEFAULT_BATCH
            ),
            low=1,
        ),
    ] = None
    max_bytes: Annotated[int, Option("The largest picture file.", low=1)] = 32 * MB
    max_pixels: Annotated[int, Option("The most pixels in a picture.", low=1)] = 100_000_000
    max_morph_pixels: Annotated[
        int, Option("The most pixels in all the frames of a morph together.", low=1)
    ] = 64_000_000


@dataclass(frozen=True, kw_only=True)
class ServerSettings(EngineSettings):
    host: Annotated[str, Option("The address to listen on.")] = "127.0.0.1"
    port: Annotated[int, Option("The port to listen on.", low=0, high=65535)] = 8000
    workers: Annotated[int, Option("Processes; they divide the cores between them.", low=1)] = 1
    api_keys: Annotated[
        str | None, Option("Comma-separated keys; requests must then carry one as a bearer token.")
    ] = field(default=None, repr=False)
    cors_origins: Annotated[
        str | None, Option("Comma-separated origins whose pages may call the service.")
    ] = None
    max_requests: Annotated[
        int, Option("Requests that a process works on at once; more get 503.", low=1)
    ] = 64
    upload_memory_mb: Annotated[
        int, Option("Memory that a process may fill with uploads; more get 503.", low=1)
    ] = 160
    work_memory_mb: Annotated[
        int, Option("Memory that a process may fill with large pictures; more wait.", low=1)
    ] = 400
    upload_timeout: Annotated[
        float, Option("Seconds that an upload may stall before it gets 408.", low=0.01)
    ] = 15.0
    request_timeout: Annotated[
        float, Option("Seconds from the end of an upload until it gets 504.", low=0.001)
    ] = 60.0
    drain_seconds: Annotated[
        int, Option("Seconds to go on accepting after SIGTERM, with /readyz failing.", low=0)
    ] = 0
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], Option("The least severe lines to log.")
    ] = "info"


def split_list(setting: str | None) -> list[str]:
    return [item.strip() for item in (setting or "").split(",") if item.strip()]
