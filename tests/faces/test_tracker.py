import io

import numpy as np
import pytest
from PIL import Image

from faceturn.faces.tracker import Tracker

FPS = 10


@pytest.fixture(scope="module")
def people(astronaut_jpeg, hopper_jpeg):
    """The astronaut's head, and the admiral's, which is larger."""
    astronaut, admiral = (Image.open(io.BytesIO(each)) for each in (astronaut_jpeg, hopper_jpeg))
    return astronaut.crop((135, 20, 315, 220)), admiral.resize((220, 240), box=(100, 60, 420, 410))


@pytest.fixture
def tracked(engine, people):
    """For scenes of each one's left edge or None: which of them is followed in each, or None."""

    def track(scenes, light=lambda index: 1):
        found = []
        for index, scene in enumerate(scenes):
            canvas = Image.new("RGB", (640, 260), "grey")
            for person, left in zip(people, scene, strict=True):
                if left is not None:
                    canvas.paste(person, (left, 10))
            pixels = (np.asarray(canvas) * light(index)).astype(np.uint8)
            if not index:
                mesh = engine.finder.mesh(pixels, engine.finder.detect(pixels)[-1])
                tracker = Tracker(engine.finder, pixels, mesh, 0.0)
            head = tracker(pixels, index / FPS)
            if head:
                middles = [np.inf if left is None else left + 100 for left in scene]
                head = ("astronaut", "admiral")[np.abs(middles - head.origin[0]).argmin()]
            found.append(head)
        return found

    return track


def test_a_moving_face_is_followed_with_no_detection(engine, tracked, monkeypatch):
    calls, detect = [], engine.finder.detect
    monkeypatch.setattr(engine.finder, "detect", lambda *given: calls.append(1) or detect(*given))
    scenes = [(15 * step, 420 if step > 2 else None) for step in range(10)]
    assert tracked(scenes) == ["astronaut"] * 10
    assert len(calls) == 1


def test_someone_who_stays_in_view_is_not_taken_for_the_one_who_left(tracked):
    scenes = [(0, None), (0, 420), *[(None, 420)] * 14, (200, 420)]
    assert tracked(scenes) == ["astronaut"] * 2 + [None] * 14 + ["astronaut"]


def test_someone_who_passes_in_front_does_not_lead_the_tracker_away(tracked):
    found = tracked([(230, left) for left in range(0, 421, 30)])
    assert "admiral" not in found
    assert found[-1] == "astronaut" and None in found


def test_after_a_cut_a_new_face_stands_in_until_the_person_is_back(tracked):
    found = tracked([(20, None), *[(None, 0)] * 13, *[(400, 0)] * 7])
    assert found[1:10] == [None] * 9
    assert (found[13], found[-1]) == ("admiral", "astronaut")


@pytest.mark.parametrize("light", [0.3, np.array([1, 0.85, 0.6])])
def test_a_change_of_light_loses_nobody(tracked, light):
    assert tracked([(0, None)] * 4, lambda index: light if index > 1 else 1) == ["astronaut"] * 4
