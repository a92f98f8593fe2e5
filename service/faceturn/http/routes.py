"""The routes: each parses, calls the engine, and encodes."""

import io
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import get_args
from urllib.parse import quote

from fastapi import APIRouter, Request
from fastapi.responses import Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic_core import to_json

from faceturn.choices import ClipFormat, MorphFormat, StillFormat
from faceturn.errors import Overloaded
from faceturn.http.admission import Admission
from faceturn.http.form import read_form
from faceturn.http.metrics import Metrics
from faceturn.http.openapi import describe_form, describe_problems
from faceturn.http.preview import PreviewOptions, preview
from faceturn.imaging.animation import FrameSequence, morph_formats
from faceturn.imaging.clip import ClipLimits
from faceturn.models.catalog import ModelInfo
from faceturn.options import (
    AnalyzeOptions,
    AnimateOptions,
    DrawOptions,
    FrontalizeOptions,
    InterpolateOptions,
    ReenactOptions,
)
from faceturn.pipeline.engine import Engine
from faceturn.results import MEDIA_TYPES, Analysis, Animation, Picture, Video
from faceturn.scheduling.job import stage
from faceturn.settings import ServerSettings

router = APIRouter()

_ONE, _TWO = ("source",), ("source", "driver")
_STILLS = [MEDIA_TYPES[format] for format in get_args(StillFormat)]
_MORPHS = [MEDIA_TYPES[format] for format in get_args(MorphFormat)]
_CLIPS = [MEDIA_TYPES[format] for format in get_args(ClipFormat)]


@dataclass
class Service:
    settings: ServerSettings
    engine: Engine
    admission: Admission
    metrics: Metrics
    is_draining: bool = False


@dataclass(frozen=True)
class Limits:
    """The settings of these names: bytes and pixels for each picture or frame, and seconds."""

    max_bytes: int
    max_pixels: int
    max_morph_pixels: int
    max_clip_bytes: int
    max_clip_seconds: float
    max_clip_frames: int
    max_clip_pixels: int
    max_requests: int
    upload_timeout: float
    request_timeout: float


@dataclass(frozen=True)
class Models:
    """`morph_formats` are those that this install can write."""

    models: list[ModelInfo]
    morph_formats: list[MorphFormat]
    limits: Limits


@router.post("/reenact", response_class=Response, **describe_form(ReenactOptions, _TWO, _STILLS))
async def reenact(request: Request) -> Response:
    """The source's person with the driver's pose and expression, or at the angles given."""
    return await _answer(request, ReenactOptions, _TWO)


@router.post(
    "/interpolate", response_class=Response, **describe_form(InterpolateOptions, _TWO, _MORPHS)
)
async def interpolate(request: Request) -> Response:
    """`k` even steps from the source as it is to what `/reenact` gives."""
    return await _answer(request, InterpolateOptions, _TWO, is_long=True)


@router.post("/animate", response_class=Response, **describe_form(AnimateOptions, _TWO, _CLIPS))
async def animate(request: Request) -> Response:
    """The source's person moving as the person in a clip does, with its timing and sound."""
    return await _answer(request, AnimateOptions, _TWO, is_long=True)


@router.post(
    "/frontalize", response_class=Response, **describe_form(FrontalizeOptions, _ONE, _STILLS)
)
async def frontalize(request: Request) -> Response:
    """The source's person seen from the front, or from `yaw`."""
    return await _answer(request, FrontalizeOptions, _ONE)


@router.post("/analyze", response_model=Analysis, **describe_form(AnalyzeOptions, _ONE))
async def analyze(request: Request) -> Response:
    """Every face in a photo, largest first, with its pose and 68 landmarks."""
    return await _answer(request, AnalyzeOptions, _ONE)


@router.post("/preview", include_in_schema=False)
async def playground_preview(request: Request) -> Response:
    return await _answer(request, PreviewOptions, _ONE)


@router.get("/models", responses=describe_problems(401))
async def models(request: Request) -> Models:
    """The models that are loaded, and this server's limits."""
    service = _service(request)
    limits = {name: getattr(service.settings, name) for name in Limits.__annotations__}
    return Models(service.engine.models, morph_formats(), Limits(**limits))


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/readyz", responses=describe_problems(503))
async def readyz(request: Request) -> dict[str, str]:
    """Every model is warm, and the process has not been told to stop."""
    if _service(request).is_draining:
        raise Overloaded("This replica is stopping. Send requests to another.")
    return {"status": "ready"}


@router.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}} | describe_problems(401),
)
def metrics(request: Request) -> Response:
    """Prometheus metrics, summed over the workers."""
    return Response(_service(request).metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _answer(
    request: Request,
    kind: type[DrawOptions | AnalyzeOptions | AnimateOptions],
    files: Sequence[str],
    *,
    is_long: bool = False,
) -> Response:
    service = _service(request)
    service.admission.refuse_if_full(is_long=is_long)
    with service.admission.upload() as charge:
        clips = ["driver"] if kind is AnimateOptions else []
        form = await read_form(request, files, service.settings, charge, clips)
        options = kind.parse(form.fields)

        def work() -> Response:
            if isinstance(options, PreviewOptions):
                return preview(form.files["source"], service.settings)
            if isinstance(options, AnalyzeOptions):
                return _encode(service.engine.analyze(**form.files))
            if isinstance(options, AnimateOptions):
                return _encode(_animate(service, options, **form.files))
            return _encode(service.engine.draw(options, **form.files))

        try:
            return await service.admission.run(
                work, request.state.job, request.receive, is_long=is_long
            )
        finally:
            form.files.clear()


def _animate(service: Service, options: AnimateOptions, source: bytes, driver: bytes) -> Video:
    most, file = service.settings, io.BytesIO()
    limits = ClipLimits(most.max_clip_pixels, most.max_clip_seconds, most.max_clip_frames)
    made = service.engine.write_clip(file, options, source, driver, limits=limits)
    return Video(*made, options.format, file.getvalue())


def _encode(result: Picture | Video | Animation[FrameSequence] | Analysis) -> Response:
    headers = {"Cache-Control": "no-store"}
    with stage("encode"):
        if isinstance(result, Analysis):
            headers["X-Faceturn-Model"] = "faces"
            return Response(to_json(result), headers=headers, media_type="application/json")
        headers["X-Faceturn-Model"] = quote(result.model)
        if crop := result.crop:
            headers["X-Faceturn-Crop"] = f"{crop.x0},{crop.y0},{crop.side}"
        if isinstance(result, Picture) and result.pose:
            headers["X-Faceturn-Pose"] = ",".join(f"{angle:g}" for angle in astuple(result.pose))
        media_type = MEDIA_TYPES[result.format]
        if not media_type.startswith("image/"):
            # /docs offers a download for this, and would otherwise show the bytes as text.
            name = "animated" if isinstance(result, Video) else "morph"
            headers["Content-Disposition"] = f'attachment; filename="{name}.{result.format}"'
        return Response(result.encode(), headers=headers, media_type=media_type)
