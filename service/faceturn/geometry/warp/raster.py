"""A z-buffer rasteriser for triangle meshes."""

import numpy as np
from numba import njit

from faceturn.arrays import Floats, Indices


def rasterise(
    vertices: Floats, triangles: Indices, values: Floats, size: int
) -> tuple[Floats, Floats]:
    """Interpolate V x C `values` over V x 3 `vertices` (pixels; a smaller z is nearer).

    Returns C x size x size values, zero where there is no surface, and the depth, infinite there.
    """
    drawn = np.zeros((values.shape[1], size, size), np.float32)
    depth = np.full((size, size), np.inf, np.float32)
    _draw(
        np.ascontiguousarray(vertices, np.float32),
        np.ascontiguousarray(triangles, np.uint32),
        np.ascontiguousarray(values, np.float32),
        drawn,
        depth,
    )
    return drawn, depth


def vertex_normals(vertices: Floats, triangles: Indices) -> Floats:
    """V x 3 outward unit vectors."""
    sums = _normal_sums(
        np.ascontiguousarray(vertices, np.float32), np.ascontiguousarray(triangles, np.int32)
    )
    return sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9)


@njit(nogil=True, cache=True)
def _normal_sums(vertices: Floats, triangles: Indices) -> Floats:
    sums = np.zeros_like(vertices)
    for a, b, c in triangles:
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            area = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            area -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            sums[a, axis] += area
            sums[b, axis] += area
            sums[c, axis] += area
    return sums


@njit(nogil=True, cache=True)
def _draw(
    vertices: Floats, triangles: Indices, values: Floats, drawn: Floats, depth: Floats
) -> None:
    last = depth.shape[0] - 1
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        ax, ay, az = vertices[a, 0] - 0.5, vertices[a, 1] - 0.5, vertices[a, 2]
        bx, by, bz = vertices[b, 0] - 0.5, vertices[b, 1] - 0.5, vertices[b, 2]
        cx, cy, cz = vertices[c, 0] - 0.5, vertices[c, 1] - 0.5, vertices[c, 2]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if not area < -1e-9:  # faces away from the camera
            continue
        top, bottom = max(int(np.ceil(min(ay, by, cy))), 0), min(int(max(ay, by, cy)), last)
        left, right = max(int(np.ceil(min(ax, bx, cx))), 0), min(int(max(ax, bx, cx)), last)
        if top > bottom or left > right:
            continue
        inverse = 1 / area
        u_step, v_step = (by - cy) * inverse, (cy - ay) * inverse
        for y in range(np.uint64(top), np.uint64(bottom + 1)):
            u = ((bx - left) * (cy - y) - (by - y) * (cx - left)) * inverse - u_step
            v = ((cx - left) * (ay - y) - (cy - y) * (ax - left)) * inverse - v_step
            for x in range(np.uint64(left), np.uint64(right + 1)):
                u, v = u + u_step, v + v_step
                w = 1 - u - v
                if min(u, v, w) < -1e-6:
                    continue
                z = u * az + v * bz + w * cz
                if z < depth[y, x]:
                    depth[y, x] = z
                    p, q, r = np.float32(u), np.float32(v), np.float32(w)
                    for k in range(values.shape[1]):
                        drawn[k, y, x] = p * values[a, k] + q * values[b, k] + r * values[c, k]
