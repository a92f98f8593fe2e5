"""What each operation sends, and how its answer is read.

Pictures always travel without loss, so a result has the very pixels that a local engine gives, and
is encoded in the format asked for only when its `encode` is called.
"""

import io
import os
import sys
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import httpx
import numpy as np
from PIL import Image
from pydantic import TypeAdapter

from faceturn.arrays import Pixels
from faceturn.client.refusals import ServiceError, refusal
from faceturn.geometry.crop import Crop
from faceturn.geometry.head.pose import Pose
from faceturn.imaging.animation import check_format
from faceturn.imaging.clip import ClipLike, opener
from faceturn.imaging.encode import check_quality
from faceturn.imaging.photo import Photo, PhotoLike
from faceturn.kept import SourceLike, defaulted, photo_of
from faceturn.models.catalog import ModelInfo
from faceturn.options import (
    AnimateOptions,
    FrontalizeOptions,
    InterpolateOptions,
    Options,
    ReenactOptions,
    StillOptions,
)
from faceturn.results import Analysis, Morph, Picture, Video

Given = Mapping[str, Any]


@dataclass(frozen=True)
class HttpCall[Result]:
    path: str
    parse: Callable[[httpx.Response], Result]
    files: Mapping[str, bytes] = field(default_factory=dict)
    fields: Given = field(default_factory=dict)
    is_long: bool = False
    """The answer takes as long as a clip needs, and the service bounds that."""

    def request(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        method = "POST" if self.files else "GET"
        timeout = httpx.Timeout(**http.timeout.as_dict() | ({"read": None} if self.is_long else {}))
        return http.build_request(
            method, self.path, files=self.files, data=self.fields, timeout=timeout
        )

    def read(self, response: httpx.Response) -> Result:
        if response.status_code != 200:
            raise refusal(response)
        try:
            return self.parse(response)
        except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise ServiceError(
                f"The answer to {self.path} is not Faceturn's. Check the address and any proxy."
            ) from error


def reenact(source: SourceLike, driver: PhotoLike | None, given: Given) -> HttpCall[Picture]:
    return _still("reenact", ReenactOptions.parse(defaulted(source, given)), source, driver)


def frontalize(source: SourceLike, given: Given) -> HttpCall[Picture]:
    options = FrontalizeOptions.parse(defaulted(source, given, is_pfa=False))
    return _still("frontalize", options, source)


def interpolate(source: SourceLike, driver: PhotoLike | None, given: Given) -> HttpCall[Morph]:
    options = InterpolateOptions.parse(defaulted(source, given))
    check_format(options.format, loop=options.loop)
    check_quality(options.format, options.quality)

    def parse(response: httpx.Response) -> Morph:
        with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
            frames = [_pixels(archive.read(name)) for name in archive.namelist()]
        model, crop = _origin(response)
        return Morph(
            frames, model, crop, options.format, options.fps, options.loop, options.quality
        )

    fields = _fields(options) | {"format": "zip", "loop": False}
    return HttpCall("interpolate", parse, _files(source=source, driver=driver), fields)


def animate(source: SourceLike, driver: ClipLike, given: Given) -> HttpCall[Video]:
    """The service encodes the file, as only it has the frames."""
    options = AnimateOptions.parse(defaulted(source, given))
    check_quality(options.format, options.quality)
    with opener(driver)() as clip:
        files = _files(source=source, driver=clip.read())
    return HttpCall(
        "animate",
        lambda response: Video(*_origin(response), options.format, response.content),
        files,
        options.model_dump(exclude_unset=True, exclude_none=True),
        is_long=True,
    )


def analyze(source: SourceLike) -> HttpCall[Analysis]:
    return HttpCall(
        "analyze",
        lambda response: TypeAdapter(Analysis).validate_json(response.content),
        _files(source=source),
    )


def models() -> HttpCall[list[ModelInfo]]:
    adapter = TypeAdapter(list[ModelInfo])
    return HttpCall("models", lambda response: adapter.validate_python(response.json()["models"]))


def _still(
    path: str, options: StillOptions, source: SourceLike, driver: PhotoLike | None = None
) -> HttpCall[Picture]:
    check_quality(options.format, options.quality)
    files = _files(source=source, driver=driver)

    def parse(response: httpx.Response) -> Picture:
        pixels, angles = _pixels(response.content), response.headers.get("x-faceturn-pose")
        pose = Pose(*map(float, angles.split(","))) if angles else None
        sent = source if isinstance(source, Image.Image) else files["source"]
        like = None if options.side else _photo(sent, "source").compression
        format = options.format_for(pixels.shape[2])
        return Picture(pixels, *_origin(response), format, pose, options.quality, like)

    return HttpCall(path, parse, files, _fields(options) | {"format": "png"})


def _fields(options: Options) -> dict[str, Any]:
    return options.model_dump(exclude_unset=True, exclude_none=True, exclude={"quality"})


def _files(**photos: SourceLike | None) -> dict[str, bytes]:
    given = {name: photo for name, photo in photos.items() if photo is not None}
    return {name: _content(photo_of(photo), name) for name, photo in given.items()}


def _content(photo: PhotoLike, name: str) -> bytes:
    if isinstance(photo, bytes):
        return photo
    if isinstance(photo, str | os.PathLike):
        return Path(photo).read_bytes()
    pixels = _photo(photo, name).whole()
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()


def _photo(photo: PhotoLike, name: str) -> Photo:
    """As the engine reads it, with its orientation and colour profile. Limits are the server's."""
    return Photo(photo, name, max_bytes=sys.maxsize, max_pixels=sys.maxsize)


def _pixels(png: bytes) -> Pixels:
    return np.array(Image.open(io.BytesIO(png), formats=["PNG"]))


def _origin(response: httpx.Response) -> tuple[str, Crop | None]:
    square = response.headers.get("x-faceturn-crop")
    crop = Crop(*map(int, square.split(","))) if square else None
    return unquote(response.headers["x-faceturn-model"]), crop
