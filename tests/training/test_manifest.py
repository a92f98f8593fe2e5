import re
import shutil
import unicodedata

import pytest

from faceturn.augment import augment
from faceturn_training.data.prepared import Labels, Prepared
from faceturn_training.data.sources import find_sources
from faceturn_training.errors import TrainingError

CLEAN = """path,person,yaw,split
ann/a.jpg,ann,-22.5,train
ann/my b.jpg,ann,,
jo/a.jpg,José,15,train
zed/a.jpg,zed,0,test
"""
HEADER, ROWS = CLEAN.split("\n", 1)
SAME = {
    "clean": CLEAN,
    "capitals": f"{HEADER.title()}\n{ROWS.replace('test', 'TEST')}",
    "padded": CLEAN.replace(",", " , ").replace("\n", "\N{NO-BREAK SPACE}\n"),
    "one padded name": CLEAN.replace(",ann,-", ",ann ,-"),
    "byte-order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").replace("22.5", "22,5"),
    "tabs": CLEAN.replace(",", "\t"),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "title": "Photos, March\n\n" + CLEAN,
    "empty rows": CLEAN.replace("train\n", "train\n\n,,,\n"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "two joined": CLEAN.replace("jo/", f"{HEADER}\njo/"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "typeset angle": CLEAN.replace("-22.5", "\N{MINUS SIGN}22.5°"),
    "backslashes": CLEAN.replace("/", "\\"),
    "another encoding in a note": CLEAN.replace("split", "split,note").replace(
        "in\n", "in,\udce9\n"
    ),
}
REFUSED = {
    "Line 4 .* not UTF-8": CLEAN.encode("cp1252"),
    "csv is not UTF-8": CLEAN.encode("utf-16"),
    "'subset' .* Name it split": CLEAN.replace("split", "Subset").encode(),
    "two columns named split": CLEAN.replace("yaw", "Split").encode(),
    "Line 5 .* more cells": CLEAN.replace(",0,", ",0,5,").encode(),
    "Line 3 .* stray quote": CLEAN.replace("ann/my", '"ann/my').encode(),
    "Line 4 .* yaw is 'inf'": CLEAN.replace("15", "inf").encode(),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_manifest_means_the_same_however_it_is_saved(tmp_path, text):
    (tmp_path / "Manifest.CSV").write_bytes(text.encode(errors="surrogateescape"))

    assert [(each.path, each.person, each.labels) for each in find_sources(tmp_path)] == [
        (tmp_path / "ann" / "a.jpg", "ann", Labels(-22.5)),
        (tmp_path / "ann" / "my b.jpg", "ann", Labels()),
        (tmp_path / "jo" / "a.jpg", "José", Labels(15)),
    ]
    assert [each.person for each in find_sources(tmp_path, "test")] == ["zed"]


@pytest.mark.parametrize("message", REFUSED)
def test_an_ambiguous_manifest_is_refused_by_its_cause(tmp_path, message):
    (tmp_path / "manifest.csv").write_bytes(REFUSED[message])
    with pytest.raises(TrainingError, match=message):
        list(find_sources(tmp_path))


def test_augments_output_is_prepared_without_the_rows_that_it_skipped(run, photos, tmp_path):
    folder = shutil.copytree(photos / "astronaut", tmp_path / "in" / "ann")
    (folder / "broken.jpg").write_text("not a picture")
    summary = augment(folder.parent, tmp_path / "more", strategy="frontal")
    assert summary.skipped

    run("prepare", tmp_path / "more", "--out", tmp_path / "out")

    assert list(Prepared.open(tmp_path / "out").people) == ["ann"] * 6
