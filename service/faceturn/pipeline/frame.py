"""Which part of the model's square a crop shows, and how finely the square is drawn for that."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from faceturn.arrays import Pixels
from faceturn.choices import FrameChoice
from faceturn.geometry.crop import Crop
from faceturn.geometry.framing import arcface_window, closed_in
from faceturn.geometry.head.fit import Head
from faceturn.geometry.window import Window
from faceturn.imaging.orientation import Size
from faceturn.models.paper import face_window

MOST_ZOOM = 2.5
"""The model's square is drawn at up to this many times a crop's size."""


@dataclass(frozen=True)
class View:
    """Crops of `size`. Frame `head` shows the `fixed` square; the others follow the face."""

    frame: FrameChoice
    size: int
    fixed: Crop

    @classmethod
    def of(cls, frame: FrameChoice, size: int, square: Crop, photo: Size, head: Head) -> "View":
        return cls(frame, size, closed_in(square, np.array([(0, 0), photo]), head.landmarks))

    def window(self, head: Head) -> Window:
        """What is shown of a head, in the pixels that the view was made for."""
        if self.frame == "head":
            return Window.of(self.fixed)
        if self.frame == "face":
            return replace(face_window(head), roll=0.0)
        return arcface_window(head.landmarks)

    def drawn_size(self, square: Crop, head: Head) -> int:
        """The size of the model's square at which a crop need not be enlarged."""
        return round(self.size * min(max(square.side / self.window(head).side, 1), MOST_ZOOM))

    def cut(self, drawn: Pixels, square: Crop, head: Head) -> Pixels:
        """From a rendering of `square` that shows `head`."""
        window, zoom = self.window(head), len(drawn) / square.side
        x, y, side = (
            (window.x - square.x0) * zoom,
            (window.y - square.y0) * zoom,
            window.side * zoom,
        )
        if self.frame == "head" and abs(side - self.size) < 1:
            # On whole pixels, as resampling would soften them.
            left, top = np.rint(np.subtract((x, y), side / 2)).clip(0, len(drawn) - self.size)
            return Crop(int(left), int(top), self.size).cut(drawn, self.size)
        return Window(x, y, side, window.roll).cut(drawn, self.size, method=cv2.INTER_CUBIC)
