import csv
import io

import pytest
from PIL import Image, ImageOps

from faceturn.augment import augment
from faceturn.settings import EngineSettings


@pytest.fixture(scope="session")
def portraits(engine, astronaut_jpeg, hopper_jpeg, saved):
    """Two people in three poses each, by relative path."""
    files = {}
    for person, jpeg, yaw in (("collins", astronaut_jpeg, 25), ("hopper", hopper_jpeg, -25)):
        tilted = ImageOps.mirror(Image.open(io.BytesIO(jpeg))).rotate(yaw / 2, Image.BICUBIC)
        files[f"{person}/a.jpg"] = jpeg
        files[f"{person}/a.png"] = saved(tilted)
        files[f"{person}/more/b.jpg"] = engine.reenact(jpeg, yaw=yaw, output="photo").encode()
    return files


@pytest.fixture(scope="session")
def lay_out(tmp_path_factory):
    def write(files):
        folder = tmp_path_factory.mktemp("augment") / "in"
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder

    return write


@pytest.fixture(scope="session")
def photos(lay_out, portraits):
    return lay_out(portraits)


@pytest.fixture(scope="session")
def run():
    """Augment in this process, and return the manifest's rows."""

    def rows(folder, out, **options):
        summary = augment(folder, out, settings=EngineSettings(device="cpu"), **options)
        with summary.manifest.open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    return rows


@pytest.fixture(scope="session")
def contents():
    """Every file of a folder but the journal, by relative path."""
    return lambda folder: {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and not path.name.startswith(".faceturn")
    }
