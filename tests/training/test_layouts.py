import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from faceturn_training.data import prepare, shards
from faceturn_training.data.prepared import Labels, Prepared
from faceturn_training.data.sources import find_sources


@pytest.mark.parametrize(
    ("layout", "name", "person", "labels"),
    [
        ("multi-pie", "session01/multiview/007/01/05_1/007_01_01_051_06.png", "007", Labels(0, 0)),
        ("multi-pie", "007/007_02_03_090_00_crop_128.png", "007", Labels(60, 0)),
        ("multi-pie", "337_04_01_240_19.png", "337", Labels(90, 0)),
        ("multi-pie", "337_04_01_191_19.png", "337", Labels(45)),
        (
            "cas-peal",
            "POSE/000001/MY_000001_IEU+00_PD-22_EN_A0_D0_T0_BB_M0_R1_S0.tif",
            "000001",
            Labels(22, 30, "N"),
        ),
        (
            "cas-peal",
            "FRONTAL/Expression/FM_000046_IEU+00_PM+00_EL_A0_D0_T0_BB_M0_R1_S0.tif",
            "000046",
            Labels(0, 0, "L"),
        ),
        ("m2fpa", "012/White/WearGlasses/4-7.jpg", "012", Labels(0, 0)),
        ("m2fpa", "012/White/WearGlasses/4-13.jpg", "012", Labels(90, 0)),
        ("m2fpa", "012/White/WearGlasses/2-4.jpg", "012", Labels(22.5, 30)),
        ("m2fpa", "012/White/WearGlasses/above3.jpg", "012", Labels()),
        ("m2fpa", "Train/001/4-7.jpg", "001", Labels(0, 0)),
        ("m2fpa", "M2FPA/train/ann/White/4-7.jpg", "ann", Labels(0, 0)),
        ("m2fpa", "Images/001/002/4-7.jpg", "001", Labels(0, 0)),
        ("m2fpa", "ann/01/4-7.jpg", "ann", Labels(0, 0)),
        ("cfp", "Data/Images/500/profile/04.jpg", "500", Labels()),
    ],
)
def test_a_published_name_says_who_and_how_far(tmp_path, layout, name, person, labels):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).touch()
    (source,) = find_sources(tmp_path, layout=layout)
    assert (source.person, source.labels) == (f"{layout}-{person}", labels)


def test_m2fpas_folders_are_its_splits(tmp_path):
    for name in "Train/001/4-7.jpg", "Test/002/4-7.jpg", "Train/4-7.jpg":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for split, person in ("train", "m2fpa-001"), ("test", "m2fpa-002"):
        assert [each.person for each in find_sources(tmp_path, split, "m2fpa")] == [person, ""]


def test_grey_photos_of_a_layout_get_the_measured_sign(run, turned_photos, tmp_path):
    folder = tmp_path / "CAS-PEAL-R1"
    folder.mkdir()
    for yaw, label in (-30, "+30"), (30, "-30"):
        name = f"FY_000001_IEU+00_PM{label}_EN_A0_D0_T0_BB_M0_R1_S0.tif"
        Image.open(turned_photos / "astronaut" / f"{yaw}.png").convert("L").save(folder / name)
    (folder / "logo.png").touch()

    run("prepare", folder, "--out", tmp_path / "out", "--layout", "cas-peal")

    data = Prepared.open(tmp_path / "out")
    assert data.nominal.tolist() == [[-30, 0], [30, 0]]
    assert np.ptp(data[0].pixels, axis=2).max() <= 1
    assert "layout" in json.loads((tmp_path / "out" / "skipped.jsonl").read_text())["reason"]
    assert "named as in cfp" in run(
        "prepare", folder, "--out", tmp_path / "b", "--layout=cfp", code=1
    )


def test_linked_people_are_followed_but_not_in_circles(photos, tmp_path):
    (tmp_path / "ann").symlink_to(photos / "astronaut")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert [each.name for each in find_sources(tmp_path)] == ["ann/a.jpg", "ann/b.jpg", "ann/c.png"]


def test_memory_does_not_grow_with_the_pictures(prepared, monkeypatch, tmp_path):
    portrait = Prepared.open(prepared)[0]
    monkeypatch.setattr(prepare, "FaceFinder", lambda *_: None)
    monkeypatch.setattr(prepare, "_portrait", lambda one, _: replace(portrait, name=one.name))
    monkeypatch.setattr(shards, "encode", lambda *_: (b"p", b"j", b"m"))
    monkeypatch.setattr(shards.os, "fsync", lambda _: None)
    peaks = []
    for count in 200, 1200:
        rows = "".join(f"{number:0200d}.jpg,ann\n" for number in range(count))
        (tmp_path / "list.csv").write_text(f"path,person\n{rows}")
        tracemalloc.start()
        outcome = prepare.prepare(
            [tmp_path / "list.csv"],
            tmp_path / str(count),
            split="train",
            every=1,
            quality=9,
            workers=1,
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert outcome.total == count
    assert peaks[1] - peaks[0] < 1000 * 200
