import cv2
import numpy as np
import pytest

from faceturn.geometry.window import Window

HOPPER = Window(265, 241, 195)


def head(hopper, face_side):
    return Window(HOPPER.x, HOPPER.y, HOPPER.side * 2).cut(hopper, face_side * 2)


def crowd(hopper, shape, faces):
    photo = np.full((*shape, 3), 120, np.uint8)
    for x, y, side in faces:
        photo[y - side : y + side, x - side : x + side] = head(hopper, side)
    return photo


def centre(face):
    return np.reshape(face.box, (2, 2)).mean(0)


def test_a_portrait_has_one_face_with_its_eyes_above_its_mouth(finder, astronaut):
    (face,) = finder.detect(astronaut)
    expected = np.array([[203, 101], [246, 104], [224, 127], [223, 146]])
    assert face.points[:4] == pytest.approx(expected, abs=5)
    assert face.score > 0.8


@pytest.mark.parametrize(("margin", "size"), [(1.0, 600), (1.25, 112), (1.5, 64), (9, 900)])
def test_faces_are_found_from_filling_the_frame_to_far_away(finder, hopper, margin, size):
    photo = Window(HOPPER.x, HOPPER.y, HOPPER.side * margin).cut(hopper, size, cv2.BORDER_CONSTANT)
    (face,) = finder.detect(photo)
    assert centre(face) == pytest.approx([size / 2] * 2, abs=0.15 * size / margin)
    assert finder.mesh(photo, face)


def test_small_faces_in_twelve_megapixels_come_largest_first_whatever_the_limit(finder, hopper):
    faces = [(900, 900, 500), (3000, 700, 220), (2000, 1500, 100), (3880, 2880, 70)]
    photo = crowd(hopper, (3000, 4000), faces)
    found = finder.detect(photo)
    assert np.array([centre(face) for face in found]) == pytest.approx(
        np.array(faces)[:, :2], abs=80
    )
    for limit in (1, 2, 3):
        assert [face.box for face in finder.detect(photo, limit)] == [f.box for f in found[:limit]]


def test_at_most_a_hundred_faces_are_returned(finder, hopper):
    assert len(finder.detect(np.tile(head(hopper, 60), (10, 11, 1)))) == 100


@pytest.mark.parametrize("shape", [(1, 1), (2, 5000), (300, 400)])
def test_noise_holds_no_face(finder, shape):
    assert not finder.detect(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8))


def test_a_spacesuit_and_a_shuttle_are_not_faces(finder, astronaut):
    assert not finder.detect(astronaut[230:])
    assert not finder.detect(astronaut[:, 320:])


def test_the_matte_holds_the_person_and_not_the_wall(finder, hopper):
    matte = finder.matte(cv2.resize(hopper, (256, 256), interpolation=cv2.INTER_AREA))
    assert (matte.shape, matte.dtype) == ((256, 256), np.float32)
    assert matte[90:130, 115:150].min() > 0.9
    assert matte[10:100, 220:].max() < 0.1
