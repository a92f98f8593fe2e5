"""Locate: faces and their meshes in a photo of any size, reading no more pixels than that takes."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from faceturn.arrays import Floats
from faceturn.errors import InvalidParameter, NoFace
from faceturn.faces.bystanders import SEARCHED
from faceturn.faces.detector import Detection
from faceturn.faces.finder import FaceFinder
from faceturn.faces.mesh import Mesh
from faceturn.faces.stance import CREDIBLE, Stance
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
_WIDEST_SEARCHED = 2048  # for neighbours, where a patch is read at full size
_MESH_MARGIN, _MESH_PATCH_SIDE = 3, 480
# A face that is this much of a photo's side, and whose rival is less than this much of it.
_OBVIOUS_IN_PHOTO, _RIVAL_IN_OBVIOUS = 0.15, 0.75


@dataclass(frozen=True, eq=False)
class DetectedFace:
    """`photo` is turned so that the face is upright, if that is known. Places are in its pixels."""

    photo: Photo
    seen_in: Patch | None
    detection: Detection

    def patch(self, x: float, y: float, side: float, at_least: float) -> Patch:
        """A patch that holds a square around (x, y), at `at_least` pixels if the photo has them."""
        reduction = 2 ** int(math.log2(max(side / at_least, 1)))
        if self.seen_in and self.seen_in.reduction <= reduction:
            return self.seen_in
        with stage("decode"):
            return self.photo.patch(_square(x, y, side), reduction)

    def surroundings(self, crop: Crop, size: int | None) -> Patch:
        """A patch to draw a crop of that size from, or with None to draw on and put back."""
        x, y, side = crop.x0 + crop.side / 2, crop.y0 + crop.side / 2, crop.side * SEARCHED
        if size:
            return self.patch(x, y, side, max(SPARE_DETAIL * size, CANVAS) * SEARCHED)
        side = max(min(side, _WIDEST_SEARCHED), crop.side * _CROP_MARGIN)
        with stage("decode"):
            return self.photo.patch(_square(x, y, side), reduction_to(crop.side, LARGEST_CROP))


@dataclass(frozen=True, eq=False)
class LocatedFace(DetectedFace):
    """With its mesh's 478 x 3 `points`, in the photo's pixels."""

    points: Floats
    stance: Stance


def locate(finder: FaceFinder, photo: Photo, index: int = 0, field: str = "face") -> LocatedFace:
    """One face of `locate_all`. `field` is what errors call the index."""
    faces = _upright(finder, photo, index + 1)
    if not faces:
        raise NoFace(
            f"No face was found in {photo.field}. Send a photo in which one is in plain view.",
            photo.field,
        )
    if index >= len(faces):
        raise InvalidParameter(
            f"{photo.field} has {len(faces)} face(s), so {field} must be below that.", field
        )
    face = _fitted(finder, faces[index]) if index else faces[0]
    if isinstance(face, LocatedFace):
        return face
    raise NoFace(
        f"The face in {photo.field} cannot be fitted: it is too small, hidden or turned "
        "too far. Send a clearer or more frontal photo.",
        photo.field,
    )


def locate_all(finder: FaceFinder, photo: Photo) -> Iterator[DetectedFace]:
    """Largest first. Those that the mesh locks on to are `LocatedFace`s."""
    faces = _upright(finder, photo, MAX_FACES)
    return (_fitted(finder, face) if index else face for index, face in enumerate(faces))


def _upright(finder: FaceFinder, photo: Photo, limit: int) -> list[DetectedFace]:
    """As `_faces`, in the photo turned so that its largest face is upright."""
    faces = _faces(finder, photo, limit)
    first = _located(faces)
    # The detector misses a quarter of inverted faces, and may then settle for a sleeve.
    if not first or first.stance.certainty < CREDIBLE:
        other = _located(_faces(finder, photo.turned(2), 1))
        first = other if other and (not first or other.stance.beats(first.stance)) else first
    if not first or first.stance.certainty < CREDIBLE or first.photo.quarters == photo.quarters:
        return faces
    again = _faces(finder, first.photo, limit)
    return again if _located(again) else [first, *again[1:]]


def _located(faces: list[DetectedFace]) -> LocatedFace | None:
    return faces[0] if faces and isinstance(faces[0], LocatedFace) else None


def _faces(finder: FaceFinder, photo: Photo, limit: int) -> list[DetectedFace]:
    """Largest first, and that one fitted."""
    faces = _obvious(finder, photo) if limit == 1 else []
    faces = faces or _detect(finder, photo, SEARCH_SIDE, limit)
    return [_fitted(finder, face) for face in faces[:1]] + faces[1:]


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
        overview = photo.overview(reduction_to(photo.longest_side, side))
    with stage("detect"):
        detections = finder.detect(overview.pixels, limit)
    return [DetectedFace(photo, overview, _moved(each, overview.to_photo)) for each in detections]


def _fitted(finder: FaceFinder, face: DetectedFace) -> DetectedFace:
    """Located, in its photo turned so that it is upright; or as it was, if no mesh locks on."""
    patch, detection, mesh = _mesh(finder, face)
    with stage("mesh"):
        stance = finder.stance(patch.pixels, detection, mesh)
    stood = face
    if stance.quarters:
        turns = face.photo.turning(stance.quarters)
        detection = _moved(_moved(stance.detection, patch.to_photo), turns.points)
        stood = DetectedFace(face.photo.turned(stance.quarters), None, detection)
        patch, _, mesh = _mesh(finder, stood)
    if mesh is None:
        return face
    points = patch.to_photo(mesh.points)
    return LocatedFace(stood.photo, stood.seen_in, stood.detection, points, stance)


def _mesh(finder: FaceFinder, face: DetectedFace) -> tuple[Patch, Detection, Mesh | None]:
    """A patch around the face, with its detection and its mesh in that patch's pixels."""
    window = face.detection.window(_MESH_MARGIN)
    patch = face.patch(window.x, window.y, window.side, _MESH_PATCH_SIDE)
    detection = _moved(face.detection, patch.from_photo)
    with stage("mesh"):
        return patch, detection, finder.mesh(patch.pixels, detection)


def _square(x: float, y: float, side: float) -> Box:
    x0, y0 = math.floor(x - side / 2), math.floor(y - side / 2)
    return x0, y0, x0 + math.ceil(side), y0 + math.ceil(side)


def reduction_to(length: float, most: int) -> int:
    """The least power of two that brings a length down to `most`."""
    return int(2 ** math.ceil(math.log2(max(length / most, 1))))


def _moved(detection: Detection, move: Callable[[Floats], Floats]) -> Detection:
    x0, y0, x1, y1 = map(float, np.sort(move(np.reshape(detection.box, (2, 2))), axis=0).flat)
    return replace(detection, box=(x0, y0, x1, y1), points=move(detection.points))
