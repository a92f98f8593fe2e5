import io

import numpy as np
import pytest
from PIL import Image

from faceturn.faces.finder import FaceFinder
from faceturn.geometry.crop import head_crop
from faceturn.geometry.head.fit import fit_head
from faceturn.geometry.warp.guide import CANVAS
from faceturn.runtime.network import Runtime
from faceturn_training.data.augment import FaceCrop


@pytest.fixture(scope="session")
def finder():
    return FaceFinder(Runtime(threads=1))


@pytest.fixture(scope="session")
def read_head(finder):
    return lambda pixels: fit_head(finder.mesh(pixels, finder.detect(pixels, limit=1)[0]).points)


@pytest.fixture(scope="session")
def views(finder, read_head, astronaut_jpeg, hopper_jpeg):
    """The smiling astronaut and the unsmiling admiral, each cut to the head's crop."""
    found = []
    for content in (astronaut_jpeg, hopper_jpeg):
        pixels = np.array(Image.open(io.BytesIO(content)))
        head = read_head(pixels)
        crop = head_crop(head)
        cut = crop.cut(pixels, CANVAS)
        found.append(FaceCrop(cut, finder.matte(cut), crop.local_head(head, CANVAS)))
    return found
