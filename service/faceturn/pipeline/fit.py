"""Fit: a head to a face's mesh, and a source to a model, once for any number of frames."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from faceturn.arrays import Pixels
from faceturn.geometry.crop import Crop, head_crop
from faceturn.geometry.head.fit import Head, fit_head
from faceturn.geometry.head.retarget import Target
from faceturn.imaging.photo import Patch
from faceturn.models import Renderer
from faceturn.models.catalog import Model
from faceturn.pipeline.locate import LocatedFace
from faceturn.scheduling.job import stage


@dataclass(frozen=True, eq=False)
class WholePhoto:
    """What frames are put back into. With transparency, `alpha` gives the patch's for a target."""

    pixels: Pixels
    alpha: Callable[[Target], Pixels] | None


@dataclass(frozen=True, eq=False)
class Source:
    """A face that one model can draw. `head` is in the patch's pixels; frames have `size`."""

    model: Model
    patch: Patch
    head: Head
    size: int
    renderer: Renderer
    whole: WholePhoto | None = None

    @property
    def crop(self) -> Crop | None:
        """What the model draws, in the photo's pixels; None where results are the whole photo."""
        if self.whole:
            return None
        crop, patch = self.model.system.crop(self.head), self.patch
        x0, y0, side = (length * patch.reduction for length in (crop.x0, crop.y0, crop.side))
        return Crop(patch.x0 + x0, patch.y0 + y0, side)


def head_of(face: LocatedFace) -> Head:
    """In the photo's pixels."""
    with stage("fit"):
        return fit_head(face.points)


def fit_driver(face: LocatedFace) -> Head:
    """A driver gives only its head, so its decoded pixels are freed."""
    face.photo.release()
    return head_of(face)


def fit(face: LocatedFace, model: Model, size: int | None) -> Source:
    """For crops of `size`, or of the model's own if it lacks that; with None, for whole photos."""
    photo, head = face.photo, head_of(face)
    size = size and model.size_for(size)
    patch = face.surroundings(head_crop(head), size)
    head = Crop(patch.x0, patch.y0, patch.reduction).local_head(head, 1)
    if size:
        photo.release()
        return fit_patch(patch, head, model, size)
    with stage("decode"):
        whole = photo.whole()
        alpha = photo.alpha(patch) if whole.shape[2] == 4 else None
    photo.release()
    source = fit_patch(patch, head, model, head_crop(head).side)
    warped = None if alpha is None else _alpha_warper(source, alpha)
    return replace(source, whole=WholePhoto(whole, warped))


def fit_patch(patch: Patch, head: Head, model: Model, size: int) -> Source:
    """As `fit`, for pixels whose head is known, and a size that the model has."""
    with stage("draw"):
        return Source(model, patch, head, size, model.system.fit(patch.pixels, head, size))


def _alpha_warper(source: Source, alpha: Pixels) -> Callable[[Target], Pixels]:
    """The alpha band moves as the head does, or a cut-out would keep its old outline."""
    crop, grey = head_crop(source.head), np.dstack([alpha] * 3)
    warp = source.renderer.warper(crop.cut(grey, crop.side))
    return lambda target: crop.paste(grey, warp(target))[..., 0]
