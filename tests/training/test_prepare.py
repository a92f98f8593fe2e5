import json
import pickle
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from faceturn import geometry
from faceturn.faces.finder import FaceFinder
from faceturn.runtime.network import Runtime
from faceturn_training.data import shards
from faceturn_training.data.prepared import Labels, Prepared
from faceturn_training.errors import TrainingError


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_portrait_is_its_persons_head_with_points_and_matte_in_place(prepared):
    data = Prepared.open(prepared)
    assert list(data.people) == ["photos-astronaut"] * 3 + ["photos-grace_hopper"] * 3

    finder = FaceFinder(Runtime())
    for portrait in data:
        again = finder.mesh(portrait.pixels, finder.detect(portrait.pixels)[0]).points
        assert np.abs(again - portrait.points)[:, :2].mean() < 1.5
        assert np.abs(finder.matte(portrait.pixels) - portrait.matte).mean() < 0.03
        x, y, _ = portrait.points[4].astype(int)
        red, _, blue = portrait.pixels[y, x]
        assert red > blue and portrait.matte[y, x] > 0.95
    plain, mirrored, tilted = data.poses[:3]
    assert mirrored[2] == pytest.approx(-plain[2], abs=3)
    assert tilted[2] == pytest.approx(plain[2] - 12, abs=3)


def test_a_spawned_worker_reads_the_same_faces(prepared):
    data = Prepared.open(prepared)
    sent = pickle.dumps(data)
    assert len(sent) < 1000
    assert np.array_equal(pickle.loads(sent)[4].pixels, data[4].pixels)


def test_the_part_outside_the_photo_is_marked(run, photos, prepared, tmp_path):
    photo = Image.open(photos / "grace_hopper" / "a.jpg")
    photo.crop((130, 0, *photo.size)).save(tmp_path / "cut.png")
    run("prepare", tmp_path / "cut.png", "--out", tmp_path / "out")
    assert Prepared.open(tmp_path / "out")[0].inside[0] > Prepared.open(prepared)[3].inside[0] + 20


def test_what_is_skipped_is_reported_with_its_reason(run, photos, tmp_path):
    folder = tmp_path / "mixed"
    folder.mkdir()
    good = photos / "grace_hopper" / "a.jpg"
    shutil.copy(good, folder / "good.jpg")
    (folder / "short.jpg").write_bytes(good.read_bytes()[:3000])
    (folder / "text.mp4").write_text("not a clip")
    (folder / "notes.txt").write_text("not a picture")
    (folder / "gone.jpg").symlink_to(folder / "nowhere")
    Image.new("RGB", (300, 300), "grey").save(folder / "blank.png")
    Image.open(good).reduce(6).save(folder / "small.png")

    output = run("prepare", folder, "--out", tmp_path / "out")

    lines = map(json.loads, (tmp_path / "out" / "skipped.jsonl").read_text().splitlines())
    assert {line["name"]: line["reason"] for line in lines} == {
        "blank.png": "no face",
        "gone.jpg": "the file cannot be opened",
        "short.jpg": "corrupt image",
        "small.png": "the head's crop is under 110 px",
        "text.mp4": "unsupported image",
    }
    assert "Added 1 faces" in output and "Skipped 5" in output


@pytest.mark.parametrize("given", ["manifest.csv", "."])
def test_a_manifests_test_rows_are_read_only_when_asked_for(run, photos, tmp_path, given):
    folder = shutil.copytree(photos, tmp_path / "listed")
    (folder / "manifest.csv").write_text(
        "path,set,person,yaw,pitch,expression,split\n"
        "astronaut/a.jpg,nasa,one,-15,,smiling,train\n"
        "grace_hopper/a.jpg,navy,two,,,,test\n"
    )
    output = run("prepare", folder / given, "--out", tmp_path / "train")
    assert "Left out 1 of the split 'test'" in output
    run("prepare", folder / given, "--out", tmp_path / "test", "--split", "test")

    (one,), (two,) = (Prepared.open(tmp_path / name) for name in ("train", "test"))
    assert (one.person, one.set, one.labels) == ("one", "nasa", Labels(-15, None, "smiling"))
    assert two.person == "two"


def test_a_clip_gives_every_nth_frame(run, photos, tmp_path):
    frame = cv2.imread(str(photos / "astronaut" / "a.jpg"))
    (tmp_path / "clips" / "ann").mkdir(parents=True)
    path, codec = tmp_path / "clips" / "ann" / "talk.avi", cv2.VideoWriter.fourcc(*"MJPG")
    clip = cv2.VideoWriter(str(path), codec, 25, frame.shape[1::-1])
    for _ in range(7):
        clip.write(frame)
    clip.release()

    run("prepare", tmp_path / "clips", "--out", tmp_path / "out", "--every", 3)

    data = Prepared.open(tmp_path / "out")
    assert list(data.names) == [f"ann/talk.avi#00000{number}" for number in (0, 3, 6)]
    assert set(data.people) == {"clips-ann"}
    assert data[0].pixels[128, 128, 0] > data[0].pixels[128, 128, 2]


def test_a_killed_preparation_resumes_to_the_same_bytes(run, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 60_000)
    out = tmp_path / "out"
    run("prepare", photos, "--out", out, "--workers", 1)
    whole = contents(out)
    assert 1 < len(list(out.glob("*.bin"))) < 6
    lines = whole["faces.jsonl"].splitlines(keepends=True)
    (out / "faces.jsonl").write_bytes(b"".join(lines[:3]) + lines[3][:20])

    assert len(Prepared.open(out)) == 3
    assert "Added 3 faces" in run("prepare", photos, "--out", out, "--workers", 1)
    assert contents(out) == whole


def test_a_second_run_is_kept_out_of_a_folder_in_use(run, photos, prepared, tmp_path):
    with shards.open_writer(tmp_path, Prepared.open(prepared).index, 90):
        assert "Another `faceturn prepare`" in run("prepare", photos, "--out", tmp_path, code=1)
    assert "Added 6 faces" in run("prepare", photos, "--out", tmp_path)


def written_twice_at_once(folder):
    """A second writer's first face begins inside the fourth face's matte."""
    lines = (folder / "faces.jsonl").read_text().splitlines(keepends=True)
    place, again = json.loads(lines[3])["bounds"][-1] - 50, json.loads(lines[0])
    shard = folder / "shard-00000.bin"
    shard.write_bytes(shard.read_bytes()[:place] + shard.read_bytes()[: again["bounds"][-1]])
    again["bounds"] = [place + each for each in again["bounds"]]
    (folder / "faces.jsonl").write_text("".join(lines) + json.dumps(again) + "\n")


def garbled(folder):
    text = (folder / "faces.jsonl").read_text()
    (folder / "faces.jsonl").write_text(text.replace("\n{", "\n", 1))


def cut_short(folder):
    (folder / "shard-00000.bin").write_bytes((folder / "shard-00000.bin").read_bytes()[:-1])


def without_its_shard(folder):
    (folder / "shard-00000.bin").unlink()


@pytest.mark.parametrize("damage", [written_twice_at_once, garbled, cut_short, without_its_shard])
def test_a_damaged_folder_is_noticed_and_a_rerun_repairs_it(
    run, photos, prepared, tmp_path, damage
):
    def faces(folder):
        return sorted((each.name, each.pixels.tobytes()) for each in Prepared.open(folder))

    damage(out := shutil.copytree(prepared, tmp_path / "out"))
    with pytest.raises(TrainingError, match="to repair it"):
        faces(out)

    assert "damaged faces" in run("prepare", photos, "--out", out)
    assert faces(out) == faces(prepared)


def test_a_large_photo_gives_the_face_that_a_small_copy_does(run, photos, prepared, tmp_path):
    photo = Image.open(photos / "grace_hopper" / "a.jpg")
    large = Image.new("RGB", (5000, 4000), "grey")
    large.paste(photo.resize((photo.width * 5, photo.height * 5)), (1200, 500))
    large.save(tmp_path / "large.jpg")

    run("prepare", tmp_path / "large.jpg", "--out", tmp_path / "out")

    (ours,), small = Prepared.open(tmp_path / "out"), Prepared.open(prepared)[3]
    assert np.abs(ours.points - small.points)[:, :2].mean() < 1.5
    finder = FaceFinder(Runtime())
    again = finder.mesh(ours.pixels, finder.detect(ours.pixels)[0]).points
    assert np.abs(again - ours.points)[:, :2].mean() < 1.5
    assert ours.inside == (0, 0, 256, 256)


def test_other_folders_are_not_written_into(run, photos, prepared, monkeypatch):
    before = contents(prepared)
    assert "holds other files" in run("prepare", photos, "--out", photos, code=1)
    monkeypatch.setattr(geometry, "CROP_VERSION", geometry.CROP_VERSION + 1)
    assert "crop version" in run("prepare", photos, "--out", prepared, code=1)
    assert contents(prepared) == before


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("file,who\na.jpg,ann\n", "columns path and person"),
        ("path,person\na.jpg\n", "Line 2"),
        ("path,person,yaw\na.jpg,ann,left\n", "degrees"),
        ("path,person,split\na.jpg,ann,test\n", "split=train"),
    ],
)
def test_a_bad_manifest_is_explained(run, tmp_path, manifest, message):
    (tmp_path / "list.csv").write_text(manifest)
    assert message in run("prepare", tmp_path / "list.csv", "--out", tmp_path / "out", code=1)
    assert not (tmp_path / "out").exists()
