"""Settings. Each is a command-line option and a `FACETURN_*` environment variable."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from faceturn.choices import DeviceChoice, Landmarker

MB = 2**20
# On a CPU a larger batch takes more memory and no less time.
DEFAULT_BATCH = {"cpu": 2, "cuda": 16}


class EngineSettings(BaseSettings):
    model_config = SettingsConfigDict(
        frozen=True,
        env_prefix="FACETURN_",
        env_ignore_empty=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    device: Annotated[
        DeviceChoice, Field(description="Where the networks run; auto prefers CUDA.")
    ] = "auto"
    fp16: Annotated[
        bool,
        Field(description="Use half precision for each network that then still matches itself."),
    ] = False
    models: Annotated[
        Path | None, Field(description="A folder of more bundles, one a subfolder.")
    ] = None
    landmarker: Annotated[
        Landmarker,
        Field(description="What fits faces; face-alignment needs the extra of that name."),
    ] = "mediapipe"
    threads: Annotated[
        int | None,
        Field(description="Cores for each process; by default all that it may use.", ge=1),
    ] = None
    max_batch: Annotated[
        int | None,
        Field(
            description="The most pictures in one run of a network; by default "
            f"{DEFAULT_BATCH['cpu']}, on CUDA {DEFAULT_BATCH['cuda']}.",
            ge=1,
        ),
    ] = None
    max_bytes: Annotated[int, Field(description="The largest picture file.", ge=1)] = 32 * MB
    max_pixels: Annotated[int, Field(description="The most pixels in a picture.", ge=1)] = (
        100_000_000
    )
    max_morph_pixels: Annotated[
        int, Field(description="The most pixels in all the frames of a morph together.", ge=1)
    ] = 128_000_000

    @classmethod
    def from_environment(cls, **given: Any) -> Self:
        """What is not given comes from the `FACETURN_*` variables."""
        return cls(**EnvSettingsSource(cls)() | given)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        *_: Any,
        **others: Any,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """A library must not be steered by its host's environment."""
        return (init_settings,)


class ServerSettings(EngineSettings):
    host: Annotated[str, Field(description="The address to listen on.")] = "127.0.0.1"
    port: Annotated[int, Field(description="The port to listen on.", ge=0, le=65535)] = 8000
    workers: Annotated[
        int | None,
        Field(
            description="Processes; by default one for each core that memory allows, up to 8, "
            "and one with a GPU or with threads set.",
            ge=1,
        ),
    ] = None
    api_keys: Annotated[
        str | None,
        Field(
            description="Comma-separated keys; requests must then carry one as a bearer token.",
            repr=False,
        ),
    ] = None
    cors_origins: Annotated[
        str | None, Field(description="Comma-separated origins whose pages may call the service.")
    ] = None
    max_requests: Annotated[
        int, Field(description="Requests that a process works on at once; more get 503.", ge=1)
    ] = 64
    upload_memory_mb: Annotated[
        int,
        Field(
            description="Memory that a process may fill with uploads and unread answers; more get "
            "503.",
            ge=1,
        ),
    ] = 160
    work_memory_mb: Annotated[
        int,
        Field(
            description="Memory that a process may fill with large pictures; more wait, and a "
            "request that alone needs more gets 413.",
            ge=1,
        ),
    ] = 560
    max_clip_bytes: Annotated[int, Field(description="The largest clip file.", ge=1)] = 256 * MB
    max_clip_seconds: Annotated[float, Field(description="The longest clip.", ge=0.1)] = 120.0
    max_clip_frames: Annotated[int, Field(description="The most frames in a clip.", ge=1)] = 7500
    max_clip_pixels: Annotated[
        int, Field(description="The most pixels in a frame of a clip.", ge=1)
    ] = 4096 * 2160
    upload_timeout: Annotated[
        float,
        Field(description="Seconds that each 128 KiB of an upload or an answer may take.", ge=0.01),
    ] = 15.0
    request_timeout: Annotated[
        float,
        Field(
            description="Seconds from the end of an upload until it gets 504; a clip has more.",
            ge=0.001,
        ),
    ] = 60.0
    drain_seconds: Annotated[
        int,
        Field(description="Seconds to go on accepting after SIGTERM, with /readyz failing.", ge=0),
    ] = 0
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        Field(description="The least severe lines to log."),
    ] = "info"


def split_list(setting: str | None) -> list[str]:
    return [item.strip() for item in (setting or "").split(",") if item.strip()]
