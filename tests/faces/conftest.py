import io

import numpy as np
import pytest
from PIL import Image

from faceturn.faces.finder import FaceFinder
from faceturn.runtime.network import Runtime


@pytest.fixture(scope="session")
def finder():
    return FaceFinder(Runtime(threads=1))


@pytest.fixture(scope="session")
def astronaut(astronaut_jpeg):
    return np.array(Image.open(io.BytesIO(astronaut_jpeg)))


@pytest.fixture(scope="session")
def hopper(hopper_jpeg):
    return np.array(Image.open(io.BytesIO(hopper_jpeg)))
