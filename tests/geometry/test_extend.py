import io

import numpy as np
import pytest
from PIL import Image

from faceturn.geometry.crop import Crop, head_crop
from faceturn.geometry.extend import extended
from faceturn.pipeline.fit import head_of
from faceturn.pipeline.locate import locate
from faceturn.pipeline.read import read


@pytest.mark.parametrize("zoom", [1, 5])
def test_a_photo_is_kept_and_carried_on_with_no_seam_or_streaks(engine, astronaut_jpeg, zoom):
    head = head_of(locate(engine.finder, read(astronaut_jpeg, "source", engine.settings)))
    head = Crop(150, 40, 1).local_head(head, zoom)
    tight = Image.open(io.BytesIO(astronaut_jpeg)).crop((150, 40, 300, 190))
    photo, crop = np.asarray(tight.resize((150 * zoom,) * 2)), head_crop(head)

    square = extended(photo, crop, head)

    assert square.shape == (crop.side, crop.side, 3)
    assert np.array_equal(square[-crop.y0 :, -crop.x0 :][: len(photo), : len(photo)], photo)
    above = square[: -crop.y0, -crop.x0 :][::zoom, : len(photo)].astype(int)
    top = photo[: len(photo) // 8 : zoom].astype(int)
    assert abs(above[-1] - top[0]).mean() < 15
    assert abs(np.diff(above, axis=0)).mean() > 0.3 * abs(np.diff(top, axis=0)).mean()
    assert np.array_equal(square, extended(photo, crop, head))
