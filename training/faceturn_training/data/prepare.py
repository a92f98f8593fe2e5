"""From photos and clips to prepared faces."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from rich.progress import track

from faceturn import geometry
from faceturn.arrays import Pixels
from faceturn.errors import RequestError
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.crop import head_crop
from faceturn.geometry.head.fit import fit_head
from faceturn.geometry.head.pose import Pose
from faceturn.imaging.photo import Photo
from faceturn.runtime.device import choose_device
from faceturn.runtime.network import Runtime
from faceturn.settings import EngineSettings, Landmarker
from faceturn_training.data.ledger import Ledger
from faceturn_training.data.prepared import FORMAT_VERSION, SIZE, Index, Labels, Portrait
from faceturn_training.data.shards import ShardWriter
from faceturn_training.data.sources import Source, find_sources, pictures
from faceturn_training.errors import TrainingError

SMALLEST_CROP = 110


@dataclass(frozen=True)
class Outcome:
    added: int
    total: int
    skipped: Counter[str]
    """How many pictures were left out for each reason."""


class _Skipped(Exception):
    pass


def prepare(
    data: Sequence[Path],
    out: Path,
    *,
    split: str,
    every: int,
    quality: int,
    workers: int,
    layout: str | None = None,
    landmarker: Landmarker = "mediapipe",
    device: Literal["auto", "cpu", "cuda"] = "cpu",
) -> Outcome:
    """Add the largest face of each picture that `out` does not hold yet."""

    def sources() -> Iterator[Source]:
        return _distinct(source for each in data for source in find_sources(each, split, layout))

    # The sources are listed twice and never held, so a fault in a manifest still shows at once.
    named = Counter(bool(source.person) for source in sources())
    if not named[True]:
        hint = f"Of a manifest, only the rows with split={split} are read."
        raise TrainingError(
            f"There are no photos or clips in {', '.join(map(str, data))}"
            + (f" that are named as in {layout}." if layout else f". {hint}")
        )
    finder = FaceFinder(Runtime(choose_device(device), workers), landmarker)
    writer = ShardWriter(out, Index(FORMAT_VERSION, geometry.VERSION, landmarker), quality)
    before = len(writer.kept)
    wanted = (
        picture
        for source in track(sources(), "Preparing", named.total(), transient=True)
        for picture in pictures(source, every)
        if (picture.set, picture.name) not in writer.kept
    )
    for source, portrait in _ahead(wanted, finder, workers):
        try:
            writer.add(portrait.result())
        except _Skipped as reason:
            writer.skip(source.set, source.name, str(reason))
    return Outcome(len(writer.kept) - before, len(writer.kept), writer.skipped)


def _distinct(sources: Iterable[Source]) -> Iterator[Source]:
    seen = Ledger()
    for source in sources:
        first = seen.add((source.set, source.name), str(source.path))
        if first is None:
            yield source
        elif Path(first).resolve() != source.path.resolve():
            raise TrainingError(
                f"{first} and {source.path} would both be {source.name} of the set "
                f"{source.set}. Rename one of their folders."
            )


def _ahead(
    sources: Iterable[Source], finder: FaceFinder, workers: int
) -> Iterator[tuple[Source, Future[Portrait]]]:
    """Work on a few pictures ahead of the reader, in order, so that memory stays flat."""
    pending: deque[tuple[Source, Future[Portrait]]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for source in sources:
            pending.append((source, pool.submit(_portrait, source, finder)))
            if len(pending) > 2 * workers:
                yield pending.popleft()
        yield from pending


def _portrait(source: Source, finder: FaceFinder) -> Portrait:
    if not source.person:
        raise _Skipped("the name does not fit the layout")
    pixels = _decode(source)
    detections = finder.detect(pixels, limit=1)
    if not detections:
        raise _Skipped("no face")
    mesh = finder.mesh(pixels, detections[0])
    if mesh is None:
        raise _Skipped("the mesh does not fit the face")
    head = fit_head(mesh.points)
    crop = head_crop(head)
    if crop.side < SMALLEST_CROP:
        raise _Skipped(f"the head's crop is under {SMALLEST_CROP} px")

    cut = crop.cut(pixels, SIZE)
    corners = crop.to_local(np.reshape(crop.inside(pixels), (2, 2)), SIZE)
    x0, y0, x1, y1 = corners.round(1).ravel().tolist()
    return Portrait(
        cut,
        finder.matte(cut),
        crop.to_local(mesh.points, SIZE),
        head.pose,
        (x0, y0, x1, y1),
        source.person,
        source.set,
        source.name,
        source.labels if source.is_signed else _signed(source.labels, head.pose),
    )


def _signed(labels: Labels, pose: Pose) -> Labels:
    yaw, pitch = (
        angle and math.copysign(angle, measured)
        for angle, measured in ((labels.yaw, pose.yaw), (labels.pitch, pose.pitch))
    )
    return Labels(yaw, pitch, labels.expression)


def _decode(source: Source) -> Pixels:
    if source.frame is not None:
        return source.frame
    limits = EngineSettings()
    try:
        photo = Photo(source.path, "it", max_bytes=limits.max_bytes, max_pixels=limits.max_pixels)
        return photo.overview(1).pixels
    except RequestError as error:
        raise _Skipped(error.code.replace("_", " ")) from error
    except OSError as error:
        raise _Skipped("the file cannot be opened") from error
