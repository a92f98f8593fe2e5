"""Finding and fitting faces in photos of any size, reading no more pixels than that takes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from faceturn.arrays import Floats
from faceturn.errors import InvalidParameter, NoFace
from faceturn.faces.detector import Detection
from faceturn.faces.finder import FaceFinder
from faceturn.imaging.photo import Patch, Photo
from faceturn.options import MAX_FACES
from faceturn.runtime.job import stage

GLANCE_SIDE = 1024
SEARCH_SIDE = 4096
# Sides of a detection's box, in the pixels that a stage is given or as a share of something.
_MESH_FACE = 160
_LARGEST_DRAWN_FACE = 1600
_FACE_IN_CROP = 0.6
_OBVIOUS_IN_PHOTO = 0.15
_RIVAL_IN_OBVIOUS = 0.75
_PATCH_IN_FACES = 5


@dataclass(frozen=True, eq=False)
class Found:
    """A face. `detection` and the mesh's `points` are in the photo's pixels."""

    photo: Photo
    seen_in: Patch
    detection: Detection
    points: Floats | None = None

    def surroundings(self, crop_size: int | None) -> Patch:
        """The head and what is around it, for a crop of that size or for a whole photo."""
        if crop_size:
            return self.at_least(crop_size * _FACE_IN_CROP)
        return self._patch(_reduction(self.detection.side, _LARGEST_DRAWN_FACE))

    def at_least(self, face_side: float) -> Patch:
        """A patch in which the face is that large, if it is so in the photo."""
        reduction = 2 ** int(math.log2(max(self.detection.side / face_side, 1)))
        return self._patch(min(reduction, self.seen_in.reduction))

    def _patch(self, reduction: int) -> Patch:
        if reduction == self.seen_in.reduction:
            return self.seen_in
        window = self.detection.window(_PATCH_IN_FACES)
        x0, y0 = int(window.x - window.side / 2), int(window.y - window.side / 2)
        with stage("decode"):
            return self.photo.patch(
                (x0, y0, x0 + int(window.side), y0 + int(window.side)), reduction
            )


class Locator:
    def __init__(self, finder: FaceFinder) -> None:
        self._finder = finder

    def every_face(self, photo: Photo) -> Iterator[Found]:
        """Largest first; a face that cannot be fitted has no points."""
        return map(self._fit, self._detect(photo, SEARCH_SIDE, MAX_FACES))

    def face(self, photo: Photo, index: int, index_field: str) -> tuple[Found, Floats]:
        """One face of `every_face`, and its points."""
        faces = self._obvious(photo) if index == 0 else []
        faces = faces or self._detect(photo, SEARCH_SIDE, index + 1)
        if not faces:
            raise NoFace(
                f"No face was found in {photo.field}. Send a photo in which one is upright and "
                "in plain view.",
                photo.field,
            )
        if index >= len(faces):
            raise InvalidParameter(
                f"{photo.field} has {len(faces)} face(s), so {index_field} must be below that.",
                index_field,
            )
        found = self._fit(faces[index])
        if found.points is None:
            raise NoFace(
                f"The face in {photo.field} cannot be fitted: it is too small, hidden or turned "
                "too far. Send a clearer or more frontal photo.",
                photo.field,
            )
        return found, found.points

    def _obvious(self, photo: Photo) -> list[Found]:
        """The largest face of a large photo, if a small copy leaves no doubt which that is."""
        if photo.longest_side <= GLANCE_SIDE:
            return []
        faces = self._detect(photo, GLANCE_SIDE, 2)
        first, second, *_ = [face.detection.side for face in faces] + [0.0, 0.0]
        is_large = first >= _OBVIOUS_IN_PHOTO * photo.longest_side
        return faces[:1] if is_large and second < _RIVAL_IN_OBVIOUS * first else []

    def _detect(self, photo: Photo, side: int, limit: int) -> list[Found]:
        with stage("decode"):
            overview = photo.overview(_reduction(photo.longest_side, side))
        with stage("detect"):
            detections = self._finder.detect(overview.pixels, limit)
        return [
            Found(photo, overview, _moved(each, overview, to_photo=True)) for each in detections
        ]

    def _fit(self, found: Found) -> Found:
        patch = found.at_least(_MESH_FACE)
        with stage("mesh"):
            mesh = self._finder.mesh(patch.pixels, _moved(found.detection, patch, to_photo=False))
        return replace(found, points=patch.to_photo(mesh.points)) if mesh else found


def _reduction(length: float, most: int) -> int:
    return int(2 ** math.ceil(math.log2(max(length / most, 1))))


def _moved(detection: Detection, patch: Patch, *, to_photo: bool) -> Detection:
    move = patch.to_photo if to_photo else patch.from_photo
    x0, y0, x1, y1 = map(float, move(np.reshape(detection.box, (2, 2))).flat)
    return replace(detection, box=(x0, y0, x1, y1), points=move(detection.points))
