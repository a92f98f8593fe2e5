import cv2
import numpy as np
import pytest
from PIL import Image, JpegImagePlugin

from faceturn.augment.options import AugmentOptions
from faceturn.errors import InvalidParameter
from faceturn.geometry.head.pose import Pose
from faceturn.imaging.encode import SOURCE_TYPE


def pose(row):
    return np.array([float(row[axis]) for axis in ("yaw", "pitch", "roll")])


def of_kind(rows, kind):
    return [row for row in rows if row["kind"] == kind]


def face_in(engine, path):
    """The face of a tight crop, found with a margin around it."""
    padded = np.pad(np.asarray(Image.open(path)), ((64, 64), (64, 64), (0, 0)), "edge")
    face = engine.analyze(padded).faces[0]
    return face, np.array(face.landmarks) - 64


@pytest.mark.parametrize(("strategy", "step"), [("s1", 3), ("s2", 6), ("s3", 10)])
def test_a_strategy_is_one_step_of_ten_toward_the_driver(run, photos, tmp_path, strategy, step):
    rows = run(photos, tmp_path, strategy=strategy, size=64)
    poses = {row["source"]: pose(row) for row in of_kind(rows, "original")}
    assert len(poses) == len(of_kind(rows, "new")) == 6
    for row in of_kind(rows, "new"):
        assert row["driver"] != row["source"]
        steps = np.linspace(poses[row["source"]], poses[row["driver"]], 10)
        assert pose(row) == pytest.approx(steps[step - 1], abs=0.02)


def test_pictures_show_the_manifests_pose(run, engine, photos, tmp_path):
    rows = run(photos, tmp_path, yaw=(-25, -15), pitch=(0, 5), copies=2)
    assert len({row["yaw"] for row in of_kind(rows, "new")}) == 12
    for row in rows:
        assert row["path"].startswith(row["source"]) and row["source"].startswith(row["person"])
        face, _ = face_in(engine, tmp_path / row["path"])
        assert [face.yaw, face.pitch, face.roll] == pytest.approx(pose(row), abs=10)
        assert row["kind"] == "original" or (-25 <= pose(row)[0] <= -15 and 0 <= pose(row)[1] <= 5)


def test_a_new_picture_is_cut_as_a_photo_in_its_pose_would_be(
    run, engine, lay_out, portraits, tmp_path
):
    """The tilted photo is the upright one's only driver, and the other way round."""
    folder = lay_out({name: portraits[f"hopper/{name}"] for name in ("a.jpg", "a.png")})
    paths = {(r["source"], r["kind"]): tmp_path / r["path"] for r in run(folder, tmp_path)}
    for source, driver in (("a.jpg", "a.png"), ("a.png", "a.jpg")):
        _, new = face_in(engine, paths[source, "new"])
        _, real = face_in(engine, paths[driver, "original"])
        assert np.linalg.norm(new.mean(0) - real.mean(0)) < 4
        assert new.std(0) == pytest.approx(real.std(0), rel=0.1)


def test_arcface_puts_the_eyes_in_their_places(run, engine, photos, tmp_path):
    for row in run(photos, tmp_path, align="arcface", yaw=(-10, 10)):
        assert Image.open(tmp_path / row["path"]).size == (112, 112)
        _, marks = face_in(engine, tmp_path / row["path"])
        eyes = np.array([marks[36:42].mean(0), marks[42:48].mean(0)])
        assert eyes == pytest.approx(np.array([[38.3, 51.7], [73.5, 51.5]]), abs=5)


def test_no_head_turns_further_than_max_turn(run, photos, tmp_path):
    def turns(**options):
        rows = run(photos, tmp_path / str(options), size=64, copies=2, **options)
        poses = {row["source"]: Pose(*pose(row)) for row in of_kind(rows, "original")}
        made = [row for row in of_kind(rows, "new") if not row["skipped"]]
        return [poses[row["source"]].turn_to(Pose(*pose(row))) for row in made]

    assert max(turns(yaw=(-30, 30), max_turn=180)) > 45
    limited = turns(yaw=(-30, 30))
    assert len(limited) == 12 and max(limited) <= 45.01
    assert max(turns(max_turn=20)) <= 20.01


def test_the_default_max_turn_allows_what_is_asked_for():
    asked = [{}, {"yaw": (-70, -60)}, {"strategy": "frontal"}]
    assert [AugmentOptions(**options).widest_turn for options in asked] == [45, 85, 180]


@pytest.mark.parametrize("align", ["arcface", "head"])
def test_new_pictures_of_a_tight_crop_have_no_smeared_band(
    run, engine, lay_out, saved, astronaut_jpeg, tmp_path, align
):
    """The crop is given a fine grain, which any blurred or stretched fill would lack."""
    face = engine.reenact(astronaut_jpeg, relative=True, yaw=0, frame="arcface", size=112).pixels
    grain = np.random.default_rng(0).normal(0, 8, (112, 112, 1))
    crop = saved(Image.fromarray((face * 0.8 + 25 + grain).clip(0, 255).astype(np.uint8)))
    folder = lay_out({"a.png": crop, "b.png": crop})

    def smoothest_edge(row):
        detail = abs(cv2.Laplacian(cv2.imread(str(tmp_path / row["path"]), 0), cv2.CV_32F))
        return min(np.median(np.rot90(detail, turns)[:6]) for turns in range(4))

    rows = run(folder, tmp_path, align=align, size=112, format="png", yaw=(-30, 30), copies=3)
    original = smoothest_edge(rows[0])
    assert min(map(smoothest_edge, of_kind(rows, "new"))) > 0.3 * original


def test_frontal_needs_no_driver(run, engine, photos, tmp_path):
    for row in of_kind(run(photos, tmp_path, strategy="frontal"), "new"):
        face, _ = face_in(engine, tmp_path / row["path"])
        assert (row["driver"], *pose(row)) == ("", 0, 0, 0)
        assert [face.yaw, face.roll] == pytest.approx([0, 0], abs=8)


@pytest.mark.parametrize("format", ["jpeg", "png"])
def test_files_differ_only_in_the_mark_of_a_synthetic_picture(run, photos, tmp_path, format):
    encodings = set()
    for row in run(photos, tmp_path, format=format, size=80):
        path = tmp_path / row["path"]
        assert (SOURCE_TYPE.encode() in path.read_bytes()) == (row["kind"] == "new")
        image = Image.open(path)
        jpeg = format == "jpeg" and (str(image.quantization), JpegImagePlugin.get_sampling(image))
        encodings.add((image.format.lower(), image.size, image.mode, jpeg))
    assert [encoding[:3] for encoding in encodings] == [(format, (80, 80), "RGB")]


def test_the_seed_chooses_the_drivers(run, photos, tmp_path):
    first, second = (run(photos, tmp_path / str(seed), seed=seed, size=64) for seed in (1, 2))
    assert [row["driver"] for row in first] != [row["driver"] for row in second]


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"yaw": (10, -10)}, "yaw"),
        ({"pitch": (0, 70)}, "pitch"),
        ({"strategy": "frontal", "copies": 2}, "copies"),
        ({"strategy": "frontal", "yaw": (0, 0)}, "yaw"),
        ({"model": "dgpr"}, "model"),
        ({"workers": 0}, "workers"),
    ],
)
def test_a_wrong_option_writes_nothing(run, photos, tmp_path, options, field):
    with pytest.raises(InvalidParameter) as raised:
        run(photos, tmp_path / "out", **options)
    assert raised.value.field == field
    assert not (tmp_path / "out").exists()
