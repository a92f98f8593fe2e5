"""From photos and clips to prepared faces."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.progress import track

from faceturn import geometry
from faceturn.choices import DeviceChoice, Landmarker
from faceturn.errors import NoFace, RequestError
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.crop import Crop, head_crop
from faceturn.geometry.head.pose import Pose
from faceturn.pipeline.fit import head_of
from faceturn.pipeline.locate import LocatedFace, locate, locate_all
from faceturn.runtime.device import choose_device
from faceturn.runtime.network import Runtime
from faceturn.scheduling.bounded import bounded_map
from faceturn_training.data.picture_set import PictureSet
from faceturn_training.data.prepared import FINEST, FORMAT_VERSION, SIZE, Index, Labels, Portrait
from faceturn_training.data.shards import open_writer
from faceturn_training.data.sources import PictureSource, find_sources, pictures
from faceturn_training.errors import TrainingError

SMALLEST_CROP = 110


@dataclass(frozen=True)
class Outcome:
    added: int
    total: int
    removed: int
    """Damaged faces that the folder held."""
    skipped: Counter[str]
    """How many pictures were left out for each reason."""
    other_splits: Counter[str]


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
    device: DeviceChoice = "cpu",
) -> Outcome:
    """Add the largest face of each picture that `out` does not hold yet."""

    def sources(others: Counter[str] | None = None) -> Iterator[PictureSource]:
        return _distinct(
            source for each in data for source in find_sources(each, split, layout, others)
        )

    # The sources are listed twice and never held, so a fault in a manifest still shows at once.
    other_splits: Counter[str] = Counter()
    named = Counter(bool(source.person) for source in sources(other_splits))
    if not named[True]:
        hint = f"Of a manifest, only the rows with split={split} are read."
        raise TrainingError(
            f"There are no photos or clips in {', '.join(map(str, data))}"
            + (f" that are named as in {layout}, of split {split}." if layout else f". {hint}")
        )
    finder = FaceFinder(Runtime(choose_device(device), workers), landmarker)
    index = Index(FORMAT_VERSION, geometry.CROP_VERSION, landmarker)
    with open_writer(out, index, quality) as writer, ThreadPoolExecutor(workers) as pool:
        before = len(writer.kept)
        wanted = (
            picture
            for source in track(sources(), "Preparing", named.total(), transient=True)
            for picture in pictures(source, every)
            if (picture.set, picture.name) not in writer.kept
        )
        work = bounded_map(pool, lambda one: _portrait(one, finder), wanted, 2 * workers)
        for source, portrait in work:
            try:
                writer.add(portrait.result())
            except _Skipped as reason:
                writer.skip(source.set, source.name, str(reason))
    return Outcome(
        len(writer.kept) - before, len(writer.kept), writer.removed, writer.skipped, other_splits
    )


def _distinct(sources: Iterable[PictureSource]) -> Iterator[PictureSource]:
    seen = PictureSet()
    for source in sources:
        first = seen.add((source.set, source.name), str(source.path))
        if first is None:
            yield source
        elif Path(first).resolve() != source.path.resolve():
            raise TrainingError(
                f"{first} and {source.path} would both be {source.name} of the set "
                f"{source.set}. Rename one of their folders."
            )


def _portrait(source: PictureSource, finder: FaceFinder) -> Portrait:
    if not source.person:
        raise _Skipped("the name does not fit the layout")
    try:
        face = _locate(source, finder)
        head = head_of(face)
        if (crop := head_crop(head)).side < SMALLEST_CROP:
            raise _Skipped(f"the head's crop is under {SMALLEST_CROP} px")
        patch = face.surroundings(crop, FINEST)
    except RequestError as error:
        raise _Skipped(error.code.replace("_", " ")) from error
    except OSError as error:
        raise _Skipped("the file cannot be opened") from error
    pixels, points = patch.pixels, patch.from_photo(face.points)
    crop = head_crop(Crop(patch.x0, patch.y0, patch.reduction).local_head(head, 1))

    cut = crop.cut(pixels, SIZE)
    corners = crop.to_local(np.reshape(crop.inside(pixels), (2, 2)), SIZE)
    x0, y0, x1, y1 = corners.round(1).ravel().tolist()
    return Portrait(
        crop.cut(pixels, min(max(crop.side, SIZE), FINEST)),
        finder.matte(cut),
        crop.to_local(points, SIZE),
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


def _locate(source: PictureSource, finder: FaceFinder) -> LocatedFace:
    photo = source.read()
    try:
        return locate(finder, photo)
    except NoFace:
        if next(locate_all(finder, photo), None):
            raise _Skipped("the mesh does not fit the face") from None
        raise
