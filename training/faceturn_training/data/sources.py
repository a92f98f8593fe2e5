"""Where pictures come from: folders, manifests, the clips in either, and published sets."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from faceturn.arrays import Pixels
from faceturn.imaging.photo import Photo
from faceturn.pipeline.read import read
from faceturn.settings import EngineSettings
from faceturn_training.data.layouts import LAYOUTS
from faceturn_training.data.manifest import DEFAULT_SPLIT, read_manifest
from faceturn_training.data.prepared import Labels
from faceturn_training.errors import TrainingError

PHOTOS = {".avif", ".bmp", ".gif", ".heic", ".heif", ".jpeg", ".jpg", ".png", ".tif", ".tiff"}
PHOTOS |= {".j2k", ".jp2", ".pbm", ".pgm", ".pnm", ".ppm", ".webp"}
CLIPS = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm"}
TABLES = {".csv", ".tsv"}


@dataclass(frozen=True)
class PictureSource:
    """A photo, a clip, or one frame of a clip. Its `set` and `name` identify it.

    `person` is empty where the file's name does not fit its layout.
    """

    path: Path
    set: str
    name: str
    person: str
    labels: Labels = field(default_factory=Labels)
    frame: Pixels | None = None
    is_signed: bool = True
    """Whether the labels say which way the head is turned, or only how far."""

    def read(self) -> Photo:
        return read(self.path if self.frame is None else self.frame, str(self.path), _limits())


@cache
def _limits() -> EngineSettings:
    return EngineSettings()


def find_sources(
    data: Path,
    split: str = DEFAULT_SPLIT,
    layout: str | None = None,
    other_splits: Counter[str] | None = None,
) -> Iterator[PictureSource]:
    """A folder that holds a manifest is read through it, so that its splits are respected.

    What is left out for its split is counted in `other_splits`.
    """
    others = Counter() if other_splits is None else other_splits
    if layout:
        return _from_layout(data, layout, split, others)
    if data.is_dir():
        names = {f"manifest{suffix}" for suffix in TABLES}
        manifest = min(
            (path for path in data.iterdir() if path.name.lower() in names), default=None
        )
        return _from_manifest(manifest, split, others) if manifest else _from_folder(data)
    if not data.exists():
        raise TrainingError(f"{data} does not exist.")
    if data.suffix.lower() in TABLES:
        return _from_manifest(data, split, others)
    return iter([_in_folder(data, data.parent)])


def pictures(source: PictureSource, every: int) -> Iterator[PictureSource]:
    """Every `every`-th frame of a clip. Anything else, a clip without frames too, as it is."""
    count = 0
    if source.path.suffix.lower() in CLIPS:
        clip = cv2.VideoCapture(str(source.path.absolute()))
        while clip.grab():
            if count % every == 0 and (frame := clip.retrieve()[1]) is not None:
                pixels = np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), np.uint8)
                yield replace(source, name=f"{source.name}#{count:06d}", frame=pixels)
            count += 1
        clip.release()
    if not count:
        yield source


def _from_folder(root: Path) -> Iterator[PictureSource]:
    return (_in_folder(path, root) for path in _files(root, ()))


def _from_layout(
    root: Path, name: str, split: str, others: Counter[str]
) -> Iterator[PictureSource]:
    if not root.is_dir():
        raise TrainingError(f"{root} is not a folder. With --layout, name the data set's own.")
    layout = LAYOUTS[name]
    for source in _from_folder(root):
        if found := re.search(layout.pattern, source.name):
            if (own := (found.groupdict().get("split") or split).casefold()) != split.casefold():
                others[own] += 1
                continue
            person, labels = f"{name}-{found['person']}", layout.labels(found)
            yield replace(source, person=person, labels=labels, is_signed=False)
        else:
            yield replace(source, person="")


def _files(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Sorted, with only one folder's names in memory at each depth. Links are followed."""
    if (real := folder.resolve()) in above:
        return
    for name in sorted(path.name for path in folder.iterdir() if not path.name.startswith(".")):
        if (path := folder / name).is_dir():
            yield from _files(path, (*above, real))
        elif path.suffix.lower() in PHOTOS | CLIPS:
            yield path


def _in_folder(path: Path, root: Path) -> PictureSource:
    """A subfolder is one person; a file outside any is a person of its own."""
    inside, set_name = path.relative_to(root), root.resolve().name
    person = inside.parts[0] if len(inside.parts) > 1 else inside.stem
    return PictureSource(path, set_name, inside.as_posix(), f"{set_name}-{person}")


def _from_manifest(manifest: Path, split: str, others: Counter[str]) -> Iterator[PictureSource]:
    folder_name = manifest.resolve().parent.name
    for row in read_manifest(manifest, split, others):
        path = manifest.parent / row.path.replace("\\", "/")
        yield PictureSource(path, row.set or folder_name, row.path, row.person, row.labels)
