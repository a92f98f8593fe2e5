import os
from collections import Counter

import pytest
from PIL import Image

from faceturn.errors import InvalidParameter, SetupError


def test_bad_files_and_odd_names_never_stop_a_run(
    run, lay_out, contents, saved, hopper_jpeg, tmp_path
):
    good = ["张伟/照片 1.jpg", '=SUM(1,2)/"a",\nb.jpg', os.fsdecode(b"caf\xe9/a.jpg"), "@loose"]
    long = f"bad/{'x' * 250}.jpg"
    bad = {
        "bad/wall.png": saved(Image.new("RGB", (200, 200), "grey")),
        "bad/cut.jpg": hopper_jpeg[:3000],
        "bad/notes.txt": b"not a picture",
        long: hopper_jpeg,
    }
    folder = lay_out(dict.fromkeys([*good, ".hidden/a.jpg"], hopper_jpeg) | bad)
    (folder / "bad/link.jpg").symlink_to("nowhere")
    (folder / "bad/loop").symlink_to(folder)
    (folder / "bad/self").symlink_to("self")
    os.mkfifo(folder / "bad/pipe.jpg")
    before = contents(folder)

    rows = run(folder, tmp_path, size=64)

    assert contents(folder) == before
    assert {row["source"]: row["skipped"] for row in rows if row["skipped"]} == {
        "bad/wall.png": "no_face",
        "bad/cut.jpg": "corrupt_image",
        "bad/notes.txt": "unsupported_image",
        "bad/link.jpg": "unreadable",
        "bad/self": "unreadable",
        "bad/pipe.jpg": "unreadable",
        long: "name_too_long",
    }
    made = [row for row in rows if not row["skipped"]]
    people = Counter(row["person"] for row in made)
    assert people == dict.fromkeys(["张伟", "'=SUM(1,2)", "caf\\xe9", "'@loose"], 2)
    assert {os.path.normpath(row["path"]) for row in made} | {"manifest.csv"} == set(
        contents(tmp_path)
    )
    assert not any(cell.startswith(("=", "@")) for row in rows for cell in row.values())


def test_a_photo_with_no_driver_keeps_its_original(run, lay_out, hopper_jpeg, tmp_path):
    original, new = run(lay_out({"hopper/a.jpg": hopper_jpeg}), tmp_path)
    assert (tmp_path / original["path"]).is_file()
    assert (new["path"], new["skipped"]) == ("", "no_driver")


def test_the_output_never_overlaps_the_input(run, lay_out, contents, hopper_jpeg, tmp_path):
    folder = lay_out({"hopper/a.jpg": hopper_jpeg})
    (tmp_path / "alias").symlink_to(folder)
    (tmp_path / "linked").mkdir()
    (folder / "linked").symlink_to(tmp_path / "linked")
    for out in folder, folder / "out", folder.parent, tmp_path / "alias/o", tmp_path / "linked/o":
        with pytest.raises(InvalidParameter, match="overlaps"):
            run(folder, out)
    assert list(contents(folder)) == ["hopper/a.jpg"]


def test_a_folder_of_other_files_or_of_another_run_is_refused(run, photos, contents, tmp_path):
    (tmp_path / "manifest.csv").write_text("mine")
    with pytest.raises(InvalidParameter, match="other files"):
        run(photos, tmp_path)
    assert contents(tmp_path) == {"manifest.csv": b"mine"}

    run(photos, tmp_path / "out", size=64)
    with pytest.raises(InvalidParameter, match="seed = 0"):
        run(photos, tmp_path / "out", size=64, seed=1)
    with pytest.raises(InvalidParameter, match="max_turn = 45"):
        run(photos, tmp_path / "out", size=64, max_turn=30)
    with pytest.raises(InvalidParameter, match="the input"):
        run(photos / "hopper", tmp_path / "out", size=64)


def test_two_runs_cannot_share_a_folder(run, photos, tmp_path):
    with pytest.raises(SetupError, match="another run"):
        run(photos, tmp_path, progress=lambda done, total: run(photos, tmp_path))


def test_a_rerun_redoes_what_was_deleted_changed_or_added(
    run, lay_out, portraits, contents, tmp_path
):
    folder = lay_out(portraits)
    run(folder, tmp_path, size=64)
    first = contents(tmp_path)
    (tmp_path / "hopper/a.jpg.1.jpg").unlink()
    counts = []
    run(folder, tmp_path, size=64, progress=lambda done, total: counts.append(done))
    assert counts == [5, 6]
    assert contents(tmp_path) == first

    (folder / "hopper/a.jpg").rename(folder / "hopper/c.jpg")
    (folder / "hopper/a.jpg").write_bytes(b"no longer a photo")
    run(folder, tmp_path, size=64)
    assert set(contents(tmp_path)) ^ set(first) == {
        f"hopper/{name}.jpg.{number}.jpg" for name in "ac" for number in (0, 1)
    }
