"""From a manifest of photos to the wide mesh's examples. Every label is a model's."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from rich.progress import track

from faceturn.faces.finder import FaceFinder
from faceturn.geometry.window import Window
from faceturn_training.data.sources import PictureSource, find_sources
from faceturn_training.mesh.examples import BACKGROUNDS, HELD_OUT, TRAIN, Example, save_examples
from faceturn_training.mesh.match import matched
from faceturn_training.mesh.multiview import fit_views
from faceturn_training.mesh.shape import off_axis
from faceturn_training.mesh.synthetic import LabelledCut
from faceturn_training.mesh.views import VIEW_MARGIN, VIEW_SIZE, MeshView, outline_distance

SMALLEST_FACE = 70
STOCK_LIMIT = 42.0
"""Degrees off axis. Past it the stock mesh reads too small a turn, and its labels are not used."""


def label(data: Path, backgrounds: Path, profiles: str, out: Path, finder: FaceFinder) -> None:
    """`profiles` names the set whose yaws of 90 are true profiles, on a plain backdrop."""
    groups: dict[tuple[str, str], list[PictureSource]] = defaultdict(list)
    for source in find_sources(data):
        groups[source.person, source.labels.expression].append(source)
    examples: dict[str, list[Example]] = {TRAIN: [], HELD_OUT: []}
    for (person, _), sources in track(groups.items(), "Labelling"):
        views = [view for source in sources if (view := _view(source, finder))]
        made = _fitted(views, finder) if sources[0].set == profiles else map(_from_stock, views)
        examples[TRAIN if zlib.crc32(person.encode()) % 10 else HELD_OUT] += made
    out.mkdir(parents=True, exist_ok=True)
    for name, kept in examples.items():
        if kept:
            save_examples(kept, out / name)
    scenes = [source.read().overview(1).pixels for source in find_sources(backgrounds)]
    squares = [
        Window(s.shape[1] / 2, s.shape[0] / 2, min(s.shape[:2])).cut(s, VIEW_SIZE) for s in scenes
    ]
    save_examples(list(map(Example, squares)), out / BACKGROUNDS)


def _view(source: PictureSource, finder: FaceFinder) -> MeshView | None:
    pixels = source.read().overview(1).pixels
    faces = finder.detect(pixels, limit=1)
    if not faces or faces[0].side < SMALLEST_FACE:
        return None
    window, mesh = faces[0].window(VIEW_MARGIN), finder.stock_mesh(pixels, faces[0])
    return MeshView(
        window.cut(pixels, VIEW_SIZE),
        window.to_cut(faces[0].points, VIEW_SIZE),
        window.to_cut(mesh.points, VIEW_SIZE) if mesh else None,
        source.labels.yaw,
        source.labels.pitch,
    )


def _from_stock(view: MeshView) -> Example:
    meant = np.hypot(view.yaw or 0, (view.pitch or 0) * 0.7)
    if view.stock is None or off_axis(view.stock) > STOCK_LIMIT or meant > 55:
        return Example(view.pixels)
    return Example(view.pixels, view.stock, "stock")


def _fitted(views: Sequence[MeshView], finder: FaceFinder) -> Iterator[Example]:
    views = [view for view in views if view.is_profile or view.stock is not None]
    others = [index for index, view in enumerate(views) if not view.is_profile]
    if not others:
        return
    outlines = {
        index: outline_distance(view.pixels, finder.matte(view.pixels))
        for index, view in enumerate(views)
        if view.is_profile
    }
    fitted = fit_views(views, outlines)
    for view, points in zip(views, fitted, strict=True):
        if view.is_profile:
            near = min(others, key=lambda index: abs((views[index].yaw or 0) - (view.yaw or 0)))
            photo = views[near].pixels
            other = LabelledCut.of(photo, finder.matte(photo), fitted[near])
            points = matched(view.pixels, points, other)
        yield Example(view.pixels, points, "fitted")
