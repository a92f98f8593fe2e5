"""Locate: faces and their meshes in a photo of any size, reading no more pixels than that takes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from faceturn.arrays import Floats
from faceturn.errors import InvalidParameter, NoFace
from faceturn.faces.detector import Detection
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.crop import Crop
from faceturn.geometry.warp.guide import CANVAS
from faceturn.imaging.orientation import Box
from faceturn.imaging.photo import Patch, Photo
from faceturn.models.guided import SPARE_DETAIL
from faceturn.options import MAX_FACES
from faceturn.scheduling.job import stage

GLANCE_SIDE = 1024
SEARCH_SIDE = 4096
LARGEST_CROP = 4096
"""A larger head is drawn at half size or less, and enlarged as it is put back."""

_CROP_MARGIN = 1.05
_MESH_MARGIN, _MESH_PATCH_SIDE = 3, 480
# A face that is this much of a photo's side, and whose rival is less than this much of it.
_OBVIOUS_IN_PHOTO, _RIVAL_IN_OBVIOUS = 0.15, 0.75


@dataclass(frozen=True, eq=False)
class DetectedFace:
    """`detection` is in the photo's pixels."""

    photo: Photo
    seen_in: Patch
    detection: Detection

    def patch(self, x: float, y: float, side: float, at_least: float) -> Patch:
        """A patch that holds a square around (x, y), at `at_least` pixels if the photo has them."""
        reduction = 2 ** int(math.log2(max(side / at_least, 1)))
        if self.seen_in.reduction <= reduction:
            return self.seen_in
        with stage("decode"):
            return self.photo.patch(_square(x, y, side), reduction)

    def surroundings(self, crop: Crop, size: int | None) -> Patch:
        """A patch to draw a crop of that size from, or with None to draw on and put back."""
        x, y, side = crop.x0 + crop.side / 2, crop.y0 + crop.side / 2, crop.side * _CROP_MARGIN
        if size:
            return self.patch(x, y, side, max(SPARE_DETAIL * size, CANVAS) * _CROP_MARGIN)
        with stage("decode"):
            return self.photo.patch(_square(x, y, side), _reduction(crop.side, LARGEST_CROP))


@dataclass(frozen=True, eq=False)
class LocatedFace(DetectedFace):
    """With its mesh's 478 x 3 `points`, in the photo's pixels."""

    points: Floats


def locate(finder: FaceFinder, photo: Photo, index: int = 0, field: str = "face") -> LocatedFace:
    """One face of `locate_all`. `field` is what errors call the index."""
    faces = _obvious(finder, photo) if index == 0 else []
    faces = faces or _detect(finder, photo, SEARCH_SIDE, index + 1)
    if not faces:
        raise NoFace(
            f"No face was found in {photo.field}. Send a photo in which one is upright and "
            "in plain view.",
            photo.field,
        )
    if index >= len(faces):
        raise InvalidParameter(
            f"{photo.field} has {len(faces)} face(s), so {field} must be below that.", field
        )
    if located := _mesh(finder, faces[index]):
        return located
    raise NoFace(
        f"The face in {photo.field} cannot be fitted: it is too small, hidden or turned "
        "too far. Send a clearer or more frontal photo.",
        photo.field,
    )


def locate_all(finder: FaceFinder, photo: Photo) -> Iterator[DetectedFace]:
    """Largest first. Those that the mesh locks on to are `LocatedFace`s."""
    return (_mesh(finder, face) or face for face in _detect(finder, photo, SEARCH_SIDE, MAX_FACES))


def _obvious(finder: FaceFinder, photo: Photo) -> list[DetectedFace]:
    """The largest face of a large photo, if a small copy leaves no doubt which that is."""
    if photo.longest_side <= GLANCE_SIDE:
        return []
    faces = _detect(finder, photo, GLANCE_SIDE, 2)
    first, second, *_ = [face.detection.side for face in faces] + [0.0, 0.0]
    is_large = first >= _OBVIOUS_IN_PHOTO * photo.longest_side
    return faces[:1] if is_large and second < _RIVAL_IN_OBVIOUS * first else []


def _detect(finder: FaceFinder, photo: Photo, side: int, limit: int) -> list[DetectedFace]:
    with stage("decode"):
        overview = photo.overview(_reduction(photo.longest_side, side))
    with stage("detect"):
        detections = finder.detect(overview.pixels, limit)
    return [
        DetectedFace(photo, overview, _moved(each, overview, to_photo=True)) for each in detections
    ]


def _mesh(finder: FaceFinder, face: DetectedFace) -> LocatedFace | None:
    window = face.detection.window(_MESH_MARGIN)
    patch = face.patch(window.x, window.y, window.side, _MESH_PATCH_SIDE)
    with stage("mesh"):
        mesh = finder.mesh(patch.pixels, _moved(face.detection, patch, to_photo=False))
    if mesh is None:
        return None
    return LocatedFace(face.photo, face.seen_in, face.detection, patch.to_photo(mesh.points))


def _square(x: float, y: float, side: float) -> Box:
    x0, y0 = math.floor(x - side / 2), math.floor(y - side / 2)
    return x0, y0, x0 + math.ceil(side), y0 + math.ceil(side)


def _reduction(length: float, most: int) -> int:
    return int(2 ** math.ceil(math.log2(max(length / most, 1))))


def _moved(detection: Detection, patch: Patch, *, to_photo: bool) -> Detection:
    move = patch.to_photo if to_photo else patch.from_photo
    x0, y0, x1, y1 = map(float, move(np.reshape(detection.box, (2, 2))).flat)
    return replace(detection, box=(x0, y0, x1, y1), points=move(detection.points))
