"""Fit: a head to a face's mesh, and a source to a model, once for any number of frames."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from faceturn.arrays import Pixels
from faceturn.choices import FrameChoice
from faceturn.geometry.crop import Crop, head_crop
from faceturn.geometry.extend import extended
from faceturn.geometry.head.fit import Head, fit_head
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.window import Window
from faceturn.imaging.jpeg import JpegCompression
from faceturn.imaging.photo import Patch, QuarterTurns
from faceturn.models import Renderer
from faceturn.models.catalog import Model
from faceturn.models.guided import Warp
from faceturn.models.occluded import fit_occluded
from faceturn.pipeline.frame import View
from faceturn.pipeline.locate import LocatedFace
from faceturn.scheduling.job import stage


@dataclass(frozen=True, eq=False)
class WholePhoto:
    """What frames are put back into. With transparency, `alpha` gives the patch's for a target."""

    pixels: Pixels
    alpha: Callable[[Target], Pixels] | None
    compression: JpegCompression | None


@dataclass(frozen=True, eq=False)
class Source:
    """A face that one model can draw. `head` is in the patch's pixels; frames have `size`."""

    model: Model
    patch: Patch
    head: Head
    size: int
    renderer: Renderer
    view: View | None = None
    """Without one, or `whole`, a result is all of the model's square."""
    whole: WholePhoto | None = None
    to_own: QuarterTurns = field(default_factory=QuarterTurns)
    """From the photo that the patch is of, in which the face is upright, to the one given."""

    def turned(self, target: Target) -> Head:
        return target.applied(self.head)

    def crop(self, target: Target) -> Crop | None:
        """What a result shows, in the given photo's pixels; None where that is all of it."""
        if self.whole:
            return None
        if self.view:
            window = self.view.window(self.turned(target))
        else:
            window = Window.of(self.model.system.crop(self.head))
        x, y = self.to_own.points(self.patch.to_photo(np.array([window.x, window.y]))).tolist()
        return Window(x, y, window.side * self.patch.reduction).crop


def head_of(face: LocatedFace) -> Head:
    """In the pixels of the face's `photo`."""
    with stage("fit"):
        return fit_head(face.points)


def fit_driver(face: LocatedFace) -> Head:
    """A driver gives only its head, so its decoded pixels are freed."""
    face.photo.release()
    return head_of(face)


def fit(
    face: LocatedFace,
    model: Model,
    size: int | None,
    frame: FrameChoice = "head",
    *,
    extend: bool = False,
) -> Source:
    """For crops of `size`, or of the model's own if it lacks that; with None, for whole photos.

    A frame that follows the face may leave the photo, where a blur would mark the result. For
    those, and with `extend`, the photo is carried on past its edges in its own texture.
    """
    extend = extend or frame != "head"
    source = _fit_crop(face, model, size, frame, extend) if size else _fit_whole(face, model)
    return replace(source, to_own=face.photo.to_own)


def _fit_crop(
    face: LocatedFace, model: Model, size: int, frame: FrameChoice, extend: bool
) -> Source:
    head, size = head_of(face), model.size_for(size)
    square = model.system.crop(head)
    # A paper's model draws only the face, so there is nothing to close in on.
    is_framed = frame == "arcface" or isinstance(model.system, Warp)
    drawn = size
    if is_framed:
        drawn = View.of(frame, size, square, face.photo.size, head).drawn_size(square, head)
    patch, head = _surroundings(face, head, drawn)
    face.photo.release()
    if not is_framed:
        return fit_patch(patch, head, model, size)
    square = model.system.crop(head)
    view = View.of(frame, size, square, patch.size, head)
    drawn = model.size_for(view.drawn_size(square, head))
    if extend:
        patch, head, view = _extended(patch, head, view)
    return replace(fit_patch(patch, head, model, drawn), view=view)


def _fit_whole(face: LocatedFace, model: Model) -> Source:
    photo = face.photo
    patch, head = _surroundings(face, head_of(face), None)
    with stage("decode"):
        whole = photo.turned(-photo.quarters).whole()
        alpha = photo.alpha(patch) if whole.shape[2] == 4 else None
    photo.release()
    source = fit_patch(patch, head, model, head_crop(head).side)
    warped = None if alpha is None else _alpha_warper(source, alpha)
    return replace(source, whole=WholePhoto(whole, warped, photo.compression))


def _extended(patch: Patch, head: Head, view: View) -> tuple[Patch, Head, View]:
    """The whole square around the head, with the head and the view in its pixels."""
    square, fixed = head_crop(head), view.fixed
    x0, y0 = patch.to_photo(np.array([square.x0, square.y0])).tolist()
    return (
        Patch(extended(patch.pixels, square, head), x0, y0, patch.reduction),
        square.local_head(head, square.side),
        replace(view, fixed=Crop(fixed.x0 - square.x0, fixed.y0 - square.y0, fixed.side)),
    )


def _surroundings(face: LocatedFace, head: Head, size: int | None) -> tuple[Patch, Head]:
    patch = face.surroundings(head_crop(head), size)
    return patch, Crop(patch.x0, patch.y0, patch.reduction).local_head(head, 1)


def fit_patch(patch: Patch, head: Head, model: Model, size: int) -> Source:
    """As `fit`, for pixels whose head is known, and a size that the model has."""
    system = model.system
    fit_renderer = partial(fit_occluded, system) if isinstance(system, Warp) else system.fit
    with stage("draw"):
        return Source(model, patch, head, size, fit_renderer(patch.pixels, head, size))


def _alpha_warper(source: Source, alpha: Pixels) -> Callable[[Target], Pixels]:
    """The alpha band moves as the head does, or a cut-out would keep its old outline."""
    crop, grey = head_crop(source.head), np.dstack([alpha] * 3)
    warp = source.renderer.warper(crop.cut(grey, crop.side))
    return lambda target: crop.paste(grey, warp(target))[..., 0]
