"""Things in front of a face, drawn on the example portraits."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

from faceturn.faces.occlusion import HELD, OCCLUSION_SIZE, Occlusion
from faceturn.geometry.crop import head_crop
from faceturn.geometry.head.fit import fit_head


@pytest.fixture(scope="module")
def portrait(engine, hopper_jpeg):
    pixels = np.array(Image.open(io.BytesIO(hopper_jpeg)))
    (face,) = engine.analyze(pixels).faces
    return pixels, face, np.array(face.landmarks, np.int32)


@pytest.mark.parametrize("cloth", [(150, 195, 225), (235, 235, 235), (25, 25, 30), (170, 30, 50)])
@pytest.mark.parametrize("ask", ["driver", "controls"])
def test_no_teeth_are_drawn_on_a_mask(engine, portrait, astronaut_jpeg, cloth, ask):
    pixels, _, points = portrait
    masked = cv2.fillPoly(pixels.copy(), [points[[*range(1, 16), 28]]], cloth, cv2.LINE_AA)
    asked = {"driver": astronaut_jpeg, "transfer": "expression"}
    result = engine.reenact(masked, output="photo", **(asked if ask == "driver" else {"mouth": 1}))
    (x0, y0), (x1, y1) = points[48:].min(0), points[48:].max(0)
    assert np.abs(result.pixels[y0:y1, x0:x1].astype(int) - cloth).max() < 12


def test_a_bare_mouth_still_opens(engine, portrait):
    pixels, _, points = portrait
    (x0, y0), (x1, y1) = points[48:].min(0), points[48:].max(0)
    change = engine.reenact(pixels, mouth=1, output="photo").pixels.astype(int) - pixels
    assert np.abs(change[y0:y1, x0:x1]).mean() > 12


@pytest.mark.parametrize("turn", [{"yaw": 15}, {"roll": -12}])
def test_a_microphone_stays_in_front_and_where_it_was(engine, portrait, turn):
    pixels, _, points = portrait
    ball, radius = (points[57] + points[10]) // 2, int(np.ptp(points[:17, 0]) / 6)
    shape = np.zeros(pixels.shape[:2], np.uint8)
    cv2.circle(shape, ball.tolist(), radius, 1, -1)
    cv2.line(shape, ball.tolist(), (ball + np.array([150, 400])).tolist(), 1, radius)
    bulge = cv2.distanceTransform(shape, cv2.DIST_L2, 3)[..., None] / radius
    held = np.where(shape[..., None], (40, 60, 150) * (0.5 + bulge**0.5), pixels).astype(np.uint8)
    result = engine.reenact(held, output="photo", relative=True, **turn).pixels
    changed = np.abs(result.astype(int) - held).max(2) > 25
    assert changed[cv2.erode(shape, np.ones((7, 7))) > 0].mean() < 0.03
    assert changed[points[27, 1] - 20 : points[30, 1], points[36, 0] : points[45, 0]].mean() > 0.2


def test_a_face_is_never_taken_for_something_in_front_of_itself(portrait, engine):
    pixels, *_ = portrait
    head = fit_head(engine.finder.mesh(pixels, engine.finder.detect(pixels)[0]).points)
    head = head_crop(head).local_head(head, OCCLUSION_SIZE)
    masks = np.zeros((2, 64, 64), np.float32)
    masks[HELD, 48:] = 1
    assert Occlusion.read(masks, head).held is not None
    masks[HELD, 25:] = 1
    assert Occlusion.read(masks, head).held is None


@pytest.mark.parametrize("roll", [-12, 12])
def test_a_neighbours_face_stays_as_it_is(engine, astronaut_jpeg, roll):
    alone = engine.reenact(astronaut_jpeg, astronaut_jpeg, size=400).pixels
    both = np.hstack([alone[:, :290], alone[:, 40:290][:, ::-1]])
    faces = engine.analyze(both).faces
    left = int(faces[1].box[0] < faces[0].box[0])
    result = engine.reenact(both, face=left, roll=roll, relative=True, output="photo").pixels
    changed = np.abs(result.astype(int) - both).max(2) > 10
    own, other = (np.array(faces[n].landmarks, int)[27:] for n in (left, 1 - left))
    assert changed[own[:, 1], own[:, 0]].mean() > 0.5
    assert not changed[other[:, 1], other[:, 0]].any()
