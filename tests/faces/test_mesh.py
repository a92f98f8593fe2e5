from dataclasses import replace

import numpy as np
import pytest

from faceturn.faces.mesh import BROW, CHIN, NOSE
from faceturn.geometry.window import Window


def fit(finder, photo):
    return finder.mesh(photo, finder.detect(photo, limit=1)[0])


def test_the_mesh_lies_on_the_features_with_the_nose_nearest(finder, astronaut):
    mesh = fit(finder, astronaut)
    assert (mesh.points.shape, mesh.points.dtype) == ((478, 3), np.float32)
    assert mesh.points[[468, 473], :2] == pytest.approx(np.array([[203, 101], [247, 104]]), abs=2)
    assert mesh.points[NOSE, 2] < mesh.points[[BROW, CHIN, 234, 454], 2].min()
    assert mesh.confidence > 0.9


@pytest.mark.parametrize(("roll", "size"), [(45, 400), (-45, 400), (0, 3000)])
def test_the_mesh_follows_a_rolled_or_enlarged_photo(finder, hopper, roll, size):
    window = Window(265, 222, 400, roll)
    moved = window.to_photo(fit(finder, window.cut(hopper, size)).points, size)
    assert np.linalg.norm(moved - fit(finder, hopper).points, axis=1).mean() < 2.5


@pytest.mark.parametrize("shift", [(0, 250), (180, 0), (-150, 100)])
def test_a_box_without_a_face_gives_no_mesh(finder, astronaut, shift):
    face = finder.detect(astronaut)[0]
    astray = replace(face, box=tuple(np.add(face.box, shift * 2)), points=face.points + shift)
    assert finder.mesh(astronaut, astray) is None
