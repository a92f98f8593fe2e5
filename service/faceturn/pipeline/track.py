"""Track: what one person's head does in each frame of a clip."""

import numpy as np

from faceturn.arrays import Pixels
from faceturn.errors import InvalidParameter, NoFace, RequestError
from faceturn.faces.finder import FaceFinder
from faceturn.faces.mesh import Mesh
from faceturn.faces.tracker import Tracker, searchable
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.signals import Signals, Smoother
from faceturn.imaging.clip import FIELD
from faceturn.imaging.colour import opaque
from faceturn.options import LiveOptions
from faceturn.pipeline.locate import locate
from faceturn.pipeline.read import read
from faceturn.scheduling.job import stage
from faceturn.settings import EngineSettings

TRACKED_SIDE = 1920
"""Larger frames are scaled down to this, which still leaves a face more than the mesh reads."""


class Track:
    """The person is `driver_face` of the first frame that has so many faces."""

    def __init__(self, finder: FaceFinder, settings: EngineSettings, options: LiveOptions) -> None:
        self._finder, self._settings, self._options = finder, settings, options
        self._tracker: Tracker | None = None
        self._quarters = 0
        self._first: Head | None = None
        self._smoother = Smoother(options.smooth)
        self._has_too_few = False

    def __call__(self, frame: Pixels, time: float) -> Signals | None:
        """Smoothed, or None if the person is not in this frame."""
        with stage("track"):
            pixels = opaque(frame)
            tracker = self._tracker = self._tracker or self._start(pixels, time)
            head = tracker and tracker(np.rot90(pixels, self._quarters), time)
            if not head:
                return None
            self._first = self._first or head
            return self._smoother(Signals.of(head, self._first), time)

    def missing(self) -> RequestError | None:
        """Why no frame so far has had the person, if none has."""
        if self._first:
            return None
        if self._has_too_few:
            index = self._options.driver_face
            return InvalidParameter(
                f"No frame of {FIELD} has over {index} face(s). Lower driver_face.", "driver_face"
            )
        return NoFace(
            f"No face was found in any frame of {FIELD}. Send a clip with one in plain view.", FIELD
        )

    def _start(self, pixels: Pixels, time: float) -> Tracker | None:
        """A clip that lies on its side with no tag to say so is stood up, as a photo is."""
        photo = read(searchable(pixels)[0], FIELD, self._settings)
        try:
            face = locate(self._finder, photo, self._options.driver_face)
        except (NoFace, InvalidParameter) as error:
            self._has_too_few |= isinstance(error, InvalidParameter)
            return None
        self._quarters = face.photo.quarters
        pixels = np.rot90(pixels, self._quarters)
        found = Mesh(face.points.astype(np.float32), 1.0).scaled(searchable(pixels)[1])
        mesh = self._finder.follow(pixels, found)
        return Tracker(self._finder, pixels, mesh, time) if mesh else None
