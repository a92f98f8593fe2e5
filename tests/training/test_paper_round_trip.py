"""Each paper preset, narrowed, fits one person and is then served."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from faceturn.faces.finder import FaceFinder
from faceturn.geometry.crop import head_crop
from faceturn.geometry.head.fit import fit_head
from faceturn.geometry.head.retarget import retarget
from faceturn.models.guided import Warp
from faceturn.models.paper import aligned_face
from faceturn.runtime.network import Runtime
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.shards import ShardWriter

SMALL = "size=64", "width=4", "batch=4", "decay=true", "rate=0.003"
VALUES = {
    "pfa-paper": (*SMALL, "blocks=1,1,1,1", "features=pixels"),
    "dgpr-paper": (*SMALL, "yaws=-30,0,30", "features=none"),
}
STEPS = {"pfa-paper": 120, "dgpr-paper": 80}
ROUTES = {"pfa-paper": "/reenact", "dgpr-paper": "/frontalize"}


@pytest.fixture(scope="module")
def turned_person(prepared, tmp_path_factory):
    """One person, turned by the bare warp, with the very mesh that each picture was drawn to."""
    data, folder = Prepared.open(prepared), tmp_path_factory.mktemp("turned_person")
    portrait, writer = data[0], ShardWriter(folder, data.index, 95)
    head, warp = fit_head(portrait.points), Warp(FaceFinder(Runtime()))
    for yaw in range(-30, 31, 10):
        target = retarget(head, None, yaw=yaw, roll=0)
        (drawn,) = warp.fit(portrait.pixels, head, 256).render([target])
        points = head_crop(head).to_local(head.project(target.face, target.pose), 256)
        points = np.vstack([points, points[[159] * 5 + [386] * 5]])
        writer.add(replace(portrait, fine=drawn, points=points, pose=target.pose, name=str(yaw)))
    return folder


@pytest.fixture(scope="module")
def ask(run, turned_person, astronaut_jpeg, start_server, tmp_path_factory):
    runs, models = tmp_path_factory.mktemp("runs"), tmp_path_factory.mktemp("models")
    for preset, values in VALUES.items():
        options = (
            "--data",
            turned_person,
            "--out",
            runs / preset,
            "--workers=0",
            "--device=cpu",
        )
        run(
            "train",
            preset,
            *options,
            f"--steps={STEPS[preset]}",
            *(f"--set={each}" for each in values),
        )
        run("export", runs / preset, "--out", models / preset)
    client = start_server("--models", models).client

    def post(preset, route=None, **fields):
        files = {"source": astronaut_jpeg}
        data = (
            {"model": preset, "format": "png"} | ({"roll": 0} if "pfa" in preset else {}) | fields
        )
        return client.post(route or ROUTES[preset], files=files, data=data)

    return post


def pixels(answer):
    assert answer.status_code == 200, answer.text
    return np.asarray(Image.open(io.BytesIO(answer.content)), float)


@pytest.mark.parametrize("preset", ROUTES)
def test_results_differ_between_two_yaws_as_the_photos_do(ask, turned_person, preset):
    data = Prepared.open(turned_person)
    left, right = (aligned_face(data[n].pixels, fit_head(data[n].points), 64) for n in (0, -1))
    drawn = pixels(ask(preset, yaw=30)) - pixels(ask(preset, yaw=-30))
    assert np.corrcoef(drawn.ravel(), right.ravel() - left.ravel().astype(float))[0, 1] > 0.4


def test_a_morph_ends_where_reenact_does(ask):
    strip = pixels(ask("pfa-paper", "/interpolate", yaw=30, k=6, format="strip"))
    frames = np.split(strip, 6, axis=1)
    assert np.abs(frames[-1] - pixels(ask("pfa-paper", yaw=30))).max() <= 1
    first, middle = (np.abs(frame - frames[-1]).mean() for frame in frames[:4:3])
    assert first > middle > 0


def test_roll_turns_the_picture_clockwise(ask):
    upright, rolled = (pixels(ask("pfa-paper", roll=roll)) for roll in (0, 30))
    expected = Image.fromarray(upright.astype(np.uint8)).rotate(-30, Image.Resampling.BILINEAR)
    assert np.abs(rolled - expected)[16:48, 16:48].mean() < 2


def test_the_sketch_is_paler_than_the_face_and_the_crop_is_the_faces(ask):
    sketch, face = (ask("dgpr-paper", stage=stage) for stage in ("sketch", "face"))
    assert pixels(sketch).mean() > pixels(face).mean()
    guided = ask("dgpr", "/frontalize", frame="face")
    own, faces = (int(each.headers["x-faceturn-crop"].split(",")[2]) for each in (face, guided))
    assert own / faces == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("preset", "field", "value", "code"),
    [
        ("pfa-paper", "size", 256, "invalid_parameter"),
        ("pfa-paper", "yaw", 70, "pose_out_of_range"),
        ("dgpr-paper", "yaw", 15, "invalid_parameter"),
        ("dgpr-paper", "output", "photo", "invalid_parameter"),
        ("dgpr-paper", "expression", "neutral", "invalid_parameter"),
    ],
)
def test_what_it_has_not_learned_is_refused(ask, refusal, preset, field, value, code):
    assert refusal(ask(preset, **{field: value})) == (422, code, field)
