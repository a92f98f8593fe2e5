"""The eight ways in which a picture can lie."""

from contextlib import suppress
from dataclasses import dataclass

import cv2
from PIL import ExifTags, Image

from faceturn.arrays import Pixels

Box = tuple[int, int, int, int]
"""Left, top, right and bottom edges."""

Size = tuple[int, int]
"""Width and height."""


@dataclass(frozen=True)
class Orientation:
    """From a stored picture to one that is shown: reverse the columns, the rows, then swap them."""

    flip_x: bool = False
    flip_y: bool = False
    swap: bool = False

    @classmethod
    def of(cls, image: Image.Image) -> "Orientation":
        # A photo with unreadable EXIF is still a photo.
        with suppress(Exception):
            return _BY_EXIF[image.getexif()[ExifTags.Base.Orientation]]
        return cls()

    def turned(self, quarters: int) -> "Orientation":
        """Followed by some quarter turns anticlockwise."""
        if not quarters % 4:
            return self
        once = Orientation(self.flip_x ^ (not self.swap), self.flip_y ^ self.swap, not self.swap)
        return once.turned(quarters - 1)

    def size(self, size: Size) -> Size:
        """Shown from stored, or stored from shown."""
        return size[::-1] if self.swap else size

    def stored(self, shown: Pixels) -> Pixels:
        """A view of the same memory."""
        swapped = shown.swapaxes(0, 1) if self.swap else shown
        return swapped[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]

    def shown(self, stored: Pixels) -> Pixels:
        """In rows, since cutting from a strided view takes several times as long."""
        if self.flip_x or self.flip_y:
            stored = cv2.flip(stored, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return cv2.transpose(stored) if self.swap else stored

    def stored_box(self, shown: Box, stored_size: Size) -> Box:
        return self._flipped(self._swapped(shown), stored_size)

    def shown_box(self, stored: Box, stored_size: Size) -> Box:
        return self._swapped(self._flipped(stored, stored_size))

    def _swapped(self, box: Box) -> Box:
        return (box[1], box[0], box[3], box[2]) if self.swap else box

    def _flipped(self, box: Box, size: Size) -> Box:
        (x0, y0, x1, y1), (width, height) = box, size
        x0, x1 = (width - x1, width - x0) if self.flip_x else (x0, x1)
        y0, y1 = (height - y1, height - y0) if self.flip_y else (y0, y1)
        return x0, y0, x1, y1


_BY_EXIF = {
    2: Orientation(flip_x=True),
    3: Orientation(flip_x=True, flip_y=True),
    4: Orientation(flip_y=True),
    5: Orientation(swap=True),
    6: Orientation(flip_y=True, swap=True),
    7: Orientation(flip_x=True, flip_y=True, swap=True),
    8: Orientation(flip_x=True, swap=True),
}
