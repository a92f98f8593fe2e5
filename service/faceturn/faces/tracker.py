"""Follows one person's face from frame to frame. It detects only while that face is lost."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from faceturn.arrays import Pixels
from faceturn.faces.appearance import Appearance
from faceturn.faces.finder import FaceFinder
from faceturn.faces.mesh import Mesh
from faceturn.geometry.head.fit import Head, fit_head
from faceturn.geometry.window import halve

SEARCHED_SIDE = 1024  # up to here the detector needs no tiles
MOST_CANDIDATES = 6
ALIKE = 1.0  # the largest `Appearance.distance` within one person
VIEW_DEGREES = 12  # the person's appearance is remembered for each such step of yaw and pitch
MEMORY_SECONDS = 0.5  # the time constant in which that follows the light
PATIENCE_SECONDS = 1.0
CELLS, UNCHANGED_LEVELS = 32, 4.0  # across a face, and the most by which noise changes one


@dataclass(frozen=True, eq=False)
class Sighting:
    mesh: Mesh
    head: Head
    appearance: Appearance

    @classmethod
    def of(cls, pixels: Pixels, mesh: Mesh) -> "Sighting":
        head = fit_head(mesh.points)
        return cls(mesh, head, Appearance.of(pixels, mesh, head.pose))

    def is_at(self, other: "Sighting") -> bool:
        first, second = self.mesh.window, other.mesh.window
        return math.dist((first.x, first.y), (second.x, second.y)) < second.side / 3


class Tracker:
    """Those who were in view beside the person are never followed.

    A cut can make the person look new. So once they have been missing for a
    while, a face that is new stands in, until they are seen again.
    """

    def __init__(self, finder: FaceFinder, pixels: Pixels, mesh: Mesh, time: float) -> None:
        self._finder = finder
        self._last = Sighting.of(pixels, mesh)
        self._views = {_view(self._last): self._last.appearance}
        self._seen_in: Pixels | None = pixels
        self._read_in = pixels
        self._seen_at = self._searched_at = time
        self._others: list[Sighting] = []
        self._is_stand_in = False

    def __call__(self, pixels: Pixels, time: float) -> Head | None:
        """In the frame's pixels, or None if the person is not in it. `time` is in seconds."""
        if self._is_unchanged(pixels):
            self._seen_in, self._seen_at = pixels, time
            return self._last.head
        mesh = self._finder.follow(pixels, self._last.mesh)
        face = mesh and Sighting.of(pixels, mesh)
        if face and self._distance(face) < ALIKE:
            return self._found(face, pixels, time)
        if face and self._is_stand_in and time < self._searched_at + PATIENCE_SECONDS / 2:
            self._last = face
            return face.head
        return self._search(pixels, time)

    def _is_unchanged(self, pixels: Pixels) -> bool:
        """Since the last reading. Where lips are hard to make out, noise alone moves the mesh."""
        if self._seen_in is None:
            return False
        window = self._last.mesh.window
        change = cv2.subtract(
            *(window.cut(each, 4 * CELLS) for each in (pixels, self._read_in)), dtype=cv2.CV_32F
        )
        cells = cv2.resize(change, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        return bool(np.abs(cells.mean(2)).max() < UNCHANGED_LEVELS)

    def _search(self, pixels: Pixels, time: float) -> Head | None:
        if self._seen_in is not None:
            self._others = [f for f in self._faces(self._seen_in) if not f.is_at(self._last)]
            self._seen_in = None
        self._searched_at, faces = time, self._faces(pixels)
        others = [face for face in faces if self._is_other(face)]
        faces = sorted((face for face in faces if face not in others), key=self._distance)
        unseen = [each for each in self._others if not any(map(each.is_at, others))]
        self._others = (others + unseen)[:MOST_CANDIDATES]
        if faces and self._distance(faces[0]) < ALIKE:
            return self._found(faces[0], pixels, time)
        if not faces or time < self._seen_at + PATIENCE_SECONDS:
            return None
        self._last = next((face for face in faces if face.is_at(self._last)), faces[0])
        self._is_stand_in = True
        return self._last.head

    def _found(self, face: Sighting, pixels: Pixels, time: float) -> Head:
        share = 1 - math.exp((self._seen_at - time) / MEMORY_SECONDS)
        known = self._views.get(_view(face), face.appearance)
        self._views[_view(face)] = known.toward(face.appearance, share)
        self._last, self._seen_in, self._seen_at, self._is_stand_in = face, pixels, time, False
        self._read_in = pixels
        return face.head

    def _distance(self, face: Sighting) -> float:
        nearest = min(self._views.values(), key=lambda view: view.pose.turn_to(face.head.pose))
        return face.appearance.distance(nearest)

    def _is_other(self, face: Sighting) -> bool:
        """More like one of the others than like the person; or in their place, and as like them."""
        own = self._distance(face)
        return any(
            face.appearance.distance(other.appearance)
            < (own + 0.1 if face.is_at(other) else min(own, ALIKE))
            for other in self._others
        )

    def _faces(self, pixels: Pixels) -> list[Sighting]:
        small, reduction = searchable(pixels)
        detections = self._finder.detect(small, MOST_CANDIDATES)
        meshes = (self._finder.mesh(small, detection) for detection in detections)
        closer = (self._finder.follow(pixels, mesh.scaled(reduction)) for mesh in meshes if mesh)
        return [Sighting.of(pixels, mesh) for mesh in closer if mesh]


def searchable(pixels: Pixels) -> tuple[Pixels, int]:
    """A copy that is quick to search, and by how much it is reduced."""
    reduction = 1
    while max(pixels.shape) > SEARCHED_SIDE and min(pixels.shape[:2]) > 1:
        pixels, reduction = halve(pixels), 2 * reduction
    return pixels, reduction


def _view(face: Sighting) -> tuple[int, int]:
    return round(face.head.pose.yaw / VIEW_DEGREES), round(face.head.pose.pitch / VIEW_DEGREES)
