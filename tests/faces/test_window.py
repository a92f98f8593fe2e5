import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceturn.geometry.window import Window


@pytest.mark.parametrize("side", [60, 200, 900])
@pytest.mark.parametrize("roll", [0, 30, -135])
def test_a_spot_in_the_cut_maps_back_to_where_it_is_in_the_photo(side, roll):
    y, x = np.mgrid[:801, :1001] + 0.5
    spot = 255 * np.exp(-((x - 510) ** 2 + (y - 390) ** 2) / (2 * (side / 20) ** 2))
    window = Window(503.3, 397.8, side, roll)
    cut = window.cut(np.dstack([spot] * 3).round().astype(np.uint8), 64)[..., 0]
    centre = np.array([np.average(axis + 0.5, weights=cut) for axis in np.mgrid[:64, :64][::-1]])
    assert window.to_photo(centre, 64) == pytest.approx([510, 390], abs=0.1)


def test_fine_stripes_average_to_grey_instead_of_aliasing():
    stripes = np.zeros((2000, 2000, 3), np.uint8)
    stripes[:, ::2] = 255
    assert np.ptp(Window(1000, 1000, 1300, 10).cut(stripes, 128)) <= 2


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (40, 40)])
@pytest.mark.parametrize("x", [-5000, 0, 5000])
def test_a_window_may_leave_the_photo(shape, x):
    assert (Window(x, 0, 700, 20).cut(np.full((*shape, 3), 9, np.uint8), 32) == 9).all()


@given(st.floats(-180, 180), st.floats(1, 3))
def test_the_window_around_points_holds_them_and_maps_them_back(roll, margin):
    points = np.random.default_rng(0).uniform(0, 500, (20, 3))
    window = Window.around(points, margin, roll)
    cut = window.to_cut(points, 100)
    assert np.abs(cut[:, :2] - 50).max() == pytest.approx(50 / margin, abs=1e-3)
    assert window.to_photo(cut, 100) == pytest.approx(points, abs=1e-3)
