import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """What version 0.1.0 wrote: see record.py."""
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder
