"""Any guided system's renderer, behind whatever covers the face."""

from collections.abc import Callable, Iterator, Sequence
from operator import call

from faceturn.arrays import Pixels
from faceturn.faces.finder import MATTE_SIZE
from faceturn.faces.occlusion import Occlusion
from faceturn.geometry.crop import head_crop
from faceturn.geometry.head.covered import Covered, keep_covered
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.warp.held import Foreground, HeldThings
from faceturn.models.guided import Warp
from faceturn.models.system import Renderer


def fit_occluded(system: Warp, pixels: Pixels, head: Head, size: int) -> Renderer:
    """As `system.fit`, for a face that a hand, a microphone, a mask or sunglasses may cover."""
    crop = head_crop(head)

    def look() -> tuple[Pixels, Head, Occlusion]:
        picture, local = crop.cut(pixels, MATTE_SIZE), crop.local_head(head, MATTE_SIZE)
        return picture, local, system.finder.occlusion(picture, local)

    # Few faces have anything in front of them, so the fit does not wait to hear.
    renderer, (picture, local, occlusion) = system.each(
        call, [lambda: system.fit(pixels, head, size), look]
    )
    if occlusion.held is not None:
        del renderer
        held = HeldThings.fit(picture, local, occlusion.held, system.finder.matte(picture))
        removed = crop.paste(pixels, held.removed(crop.cut(pixels, crop.side)))
        front = held.foreground(crop.cut(pixels, size), crop.cut(removed, size))
        renderer = BehindHeld(system.fit(removed, head, size), held, front)
    return UnderCover(renderer, head, occlusion.covered) if occlusion.covered else renderer


class BehindHeld(Renderer):
    """The head is drawn without the things, which are then laid back where they were."""

    def __init__(self, behind: Renderer, held: HeldThings, front: Foreground) -> None:
        self._behind, self._held, self._front = behind, held, front

    def render(self, targets: Sequence[Target]) -> Iterator[Pixels]:
        return map(self._front.over, self._behind.render(targets))

    def sketch(self, target: Target) -> Pixels:
        return self._behind.sketch(target)

    def warper(self, square: Pixels) -> Callable[[Target], Pixels]:
        removed = self._held.removed(square)
        warp, front = self._behind.warper(removed), self._front.of(square, removed)
        return lambda target: front.over(warp(target))


class UnderCover(Renderer):
    """A covered mouth, or covered eyes, keep the source's expression."""

    def __init__(self, bare: Renderer, head: Head, covered: Covered) -> None:
        self._bare, self._head, self._covered = bare, head, covered

    def render(self, targets: Sequence[Target]) -> Iterator[Pixels]:
        return self._bare.render(list(map(self._kept, targets)))

    def sketch(self, target: Target) -> Pixels:
        return self._bare.sketch(self._kept(target))

    def warper(self, square: Pixels) -> Callable[[Target], Pixels]:
        warp = self._bare.warper(square)
        return lambda target: warp(self._kept(target))

    def _kept(self, target: Target) -> Target:
        return keep_covered(target, self._head, self._covered)
