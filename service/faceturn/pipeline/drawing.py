"""Drawing a located face as crops, or into its whole photo."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from faceturn.arrays import Pixels
from faceturn.faces.finder import FaceFinder
from faceturn.geometry.crop import Crop, head_crop
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.warp.blend import Repair, blend
from faceturn.geometry.warp.guide import CANVAS, Rig
from faceturn.imaging.paste import paste
from faceturn.imaging.photo import Patch, Photo
from faceturn.models import System
from faceturn.models.catalog import Model
from faceturn.models.guided import Warp


@dataclass(frozen=True, eq=False)
class Subject:
    """The face to redraw. `head` is in the patch's pixels; `size` is None for a whole photo."""

    photo: Photo
    patch: Patch
    head: Head
    size: int | None

    def crop(self, model: Model) -> Crop | None:
        """What the model draws, in the photo's pixels."""
        if self.size is None:
            return None
        crop, patch = model.crop(self.head), self.patch
        x0, y0, side = (length * patch.reduction for length in (crop.x0, crop.y0, crop.side))
        return Crop(patch.x0 + x0, patch.y0 + y0, side)


def draw(
    system: System, finder: FaceFinder, subject: Subject, targets: Sequence[Target]
) -> Iterator[Pixels]:
    photo, patch = subject.photo, subject.patch
    if subject.size:
        photo.release()
        yield from system.draw(patch.pixels, subject.head, targets, subject.size)
        return
    whole = photo.whole()
    frames = cast(Warp, system).draw_photo(patch.pixels, subject.head, targets)
    if whole.shape[2] == 4:
        alphas = _turned_alphas(finder, subject, photo.alpha(patch), targets)
        frames = map(np.dstack, zip(frames, alphas, strict=True))
    photo.release()
    for frame in frames:
        yield paste(whole.copy() if len(targets) > 1 else whole, patch, frame)


def _turned_alphas(
    finder: FaceFinder, subject: Subject, alpha: Pixels, targets: Sequence[Target]
) -> Iterator[Pixels]:
    """Warp the alpha band as the head is warped, or a cut-out would keep its old outline."""
    crop = head_crop(subject.head)
    matte = finder.matte(crop.cut(subject.patch.pixels, CANVAS))
    rig = Rig.fit(crop.local_head(subject.head, CANVAS), matte)
    grey = np.dstack([alpha] * 3)
    square = crop.cut(grey, crop.side)
    for target in targets:
        yield crop.paste(grey, blend(square, square, rig.guide(target), Repair.none()))[..., 0]
