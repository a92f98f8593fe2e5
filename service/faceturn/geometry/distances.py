"""Distances between all pairs of two sets of points."""

import numpy as np

from faceturn.arrays import Floats


def squared_distances(rows: Floats, columns: Floats) -> Floats:
    """N x M for N x D and M x D points, as one matrix product in their own precision."""
    left = np.column_stack([rows, np.square(rows).sum(1), np.ones_like(rows[:, 0])])
    right = np.vstack([-2 * columns.T, np.ones_like(columns[:, 0]), np.square(columns).sum(1)])
    squares = left @ right
    return np.abs(squares, out=squares)


def distances(rows: Floats, columns: Floats) -> Floats:
    squares = squared_distances(rows, columns)
    return np.sqrt(squares, out=squares)
