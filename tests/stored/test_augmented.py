import csv
import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from faceturn import EngineSettings
from faceturn.augment import augment
from faceturn.augment.journal import JOURNAL, VERSION
from faceturn.errors import SetupError
from faceturn.runtime.bundle import Bundle
from faceturn_weights import MODELS

NEW = "astronaut.jpg.1.jpg", "grace_hopper.jpg.1.jpg"


def execute(out, statement, *values):
    with closing(sqlite3.connect(out / JOURNAL, isolation_level=None)) as database:
        return database.execute(statement, values).fetchall()


@pytest.fixture
def out(stored, tmp_path):
    """The old folder, with the place and the file times that an archive does not keep."""
    out, photos = shutil.copytree(stored / "augmented", tmp_path / "out"), stored / "photos"
    place = json.dumps(str(photos.resolve()))
    execute(out, "UPDATE recipe SET value = ? WHERE name = 'the input'", place)
    for name, entry in execute(out, "SELECT name, entry FROM photos"):
        os.utime(photos / name.decode(), ns=(0, int(json.loads(entry)["stamp"].split()[1])))
    return out


@pytest.fixture
def resume(stored, out):
    def run(models=None):
        settings = EngineSettings(device="cpu", models=models)
        return augment(stored / "photos", out, settings=settings, size=64, yaw=(-20, 20))

    return run


def rows(out):
    with (out / "manifest.csv").open(newline="") as file:
        return {row["path"]: row for row in csv.DictReader(file)}


def test_an_old_folder_resumes_and_says_who_drew_what(out, resume):
    before, kept = rows(out), (out / NEW[0]).stat().st_mtime_ns
    (out / NEW[1]).unlink()
    summary = resume()
    after, shipped = rows(out), Bundle.open(MODELS / "pfa").sha256
    assert (out / NEW[0]).stat().st_mtime_ns == kept and (out / NEW[1]).is_file()
    assert after[NEW[0]] == before[NEW[0]] | {"model": "unrecorded", "model_sha256": "unrecorded"}
    assert after[NEW[1]]["yaw"] == before[NEW[1]]["yaw"]
    assert (after[NEW[1]]["model"], after[NEW[1]]["model_sha256"]) == ("pfa", shipped)
    assert summary.models == {"unrecorded": 1, shipped: 1}
    assert execute(out, "PRAGMA user_version") == [(VERSION,)]
    assert execute(out, "SELECT value FROM recipe WHERE name = 'max_turn'") == [("180.0",)]


def test_two_models_of_one_name_are_told_apart(stored, out, resume, tmp_path):
    other = shutil.copytree(stored / "models/old-pfa", tmp_path / "models/pfa")
    for name, models in zip(NEW, (None, other.parent), strict=True):
        (out / name).unlink()
        resume(models)
    hashes = [rows(out)[name]["model_sha256"] for name in NEW]
    assert hashes == [Bundle.open(path).sha256 for path in (MODELS / "pfa", other)]
    assert hashes[0] != hashes[1]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (f"PRAGMA user_version = {VERSION + 1}", f"version {VERSION + 1}"),
        ("UPDATE photos SET entry = json_set(entry, '$.rows[0].age', 3)", "age"),
    ],
)
def test_a_journal_that_is_not_understood_is_refused(out, resume, statement, message):
    execute(out, statement)
    before = rows(out)
    with pytest.raises(SetupError, match=message):
        resume()
    assert rows(out) == before
