"""Render: the model's crop of a source, in each target's pose."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from faceturn.arrays import Pixels
from faceturn.geometry.head.fit import Head
from faceturn.geometry.head.retarget import Target
from faceturn.pipeline.fit import Source


@dataclass(frozen=True, eq=False)
class Frame:
    """A square of the source's `size`."""

    source: Source
    target: Target
    pixels: Pixels

    @property
    def head(self) -> Head:
        """The head that it should show, in its own pixels."""
        source = self.source
        turned = source.turned(self.target)
        return source.model.system.framing(source.head, turned).local_head(turned, source.size)


def render(source: Source, target: Target) -> Frame:
    (frame,) = render_morph(source, [target])
    return frame


def render_morph(source: Source, steps: Sequence[Target]) -> Iterator[Frame]:
    """For even steps between two targets, as only the ends' poses are encoded."""
    for target, pixels in zip(steps, source.renderer.render(steps), strict=True):
        yield Frame(source, target, pixels)


def render_sketch(source: Source, target: Target) -> Frame:
    return Frame(source, target, source.renderer.sketch(target))


def unturned(source: Source) -> Frame:
    """The photo's own pixels, framed as a rendering is."""
    pixels = source.model.system.crop(source.head).cut(source.patch.pixels, source.size)
    return Frame(source, Target.of(source.head), pixels)
