"""One lamp above the desk, which casts soft shadows, and the room's own light."""

from collections.abc import Iterable

import numpy as np

from capture.virtual.body import Body
from capture.virtual.surfaces import NORMAL_LENGTH, Surfaces, nearest_depth
from geometry.camera import Camera
from geometry.kernels import kernel, moved, turned
from geometry.transforms import inverse, looking_at

LAMP = np.array([-1.1, -1.0, 2.6])
"""In the table's frame."""
_LAMP_FROM_TABLE = inverse(looking_at(LAMP, (0, 0, 0)))
_FOCAL, _MIDDLE = 1000.0, 255.5
_LAMP_CAMERA = Camera(512, 512, _FOCAL, _FOCAL, _MIDDLE, _MIDDLE)
_AMBIENT, _DIRECT, _FILL = 0.54, 0.36, 0.16
_CLEARANCE = 0.004
"""A surface asks for its shadow this far above itself, or it would shade itself in stripes."""


def shadow_map(bodies: Iterable[Body]) -> np.ndarray:
    """The depth of bodies as the lamp sees them."""
    return nearest_depth(bodies, _LAMP_CAMERA, _LAMP_FROM_TABLE)


def shadow_points(points: np.ndarray, level: float) -> np.ndarray:
    """Where the shadows of points (n, 3) fall on the plane z = level."""
    return LAMP + (points - LAMP) * (LAMP[2] - level) / np.maximum(LAMP[2] - points[:, 2:], 0.1)


def lit(surfaces: Surfaces, rays: np.ndarray, table_from_camera: np.ndarray, shadows: np.ndarray) -> np.ndarray:
    """The RGB picture of surfaces that lie along these rays."""
    lamp_from_camera = _LAMP_FROM_TABLE @ table_from_camera
    return _shade(surfaces.depth, surfaces.normals, surfaces.albedo, rays.copy(), lamp_from_camera, shadows)


@kernel
def _shade(
    depth: np.ndarray,
    normals: np.ndarray,
    albedo: np.ndarray,
    rays: np.ndarray,
    lamp_from_camera: np.ndarray,
    shadows: np.ndarray,
) -> np.ndarray:
    picture = np.zeros((depth.shape[0], depth.shape[1], 3), np.uint8)
    for v in range(depth.shape[0]):
        for u in range(depth.shape[1]):
            if depth[v, u] == np.inf:
                continue
            x, y, z = moved(lamp_from_camera, rays[v, u, 0] * depth[v, u], rays[v, u, 1] * depth[v, u], depth[v, u])
            nx, ny, nz = turned(lamp_from_camera, normals[v, u, 0], normals[v, u, 1], normals[v, u, 2])
            nx, ny, nz = nx / NORMAL_LENGTH, ny / NORMAL_LENGTH, nz / NORMAL_LENGTH
            facing = -(nx * x + ny * y + nz * z) / np.sqrt(x * x + y * y + z * z)
            light = _AMBIENT + _FILL * (1 + facing) / 2
            if facing > 0:
                x, y, z = x + _CLEARANCE * nx, y + _CLEARANCE * ny, z + _CLEARANCE * nz
                column, row = _FOCAL * x / z + _MIDDLE, _FOCAL * y / z + _MIDDLE
                light += _DIRECT * facing * _reached(shadows, column, row, z - _CLEARANCE / 2)
            for channel in range(3):
                picture[v, u, channel] = min(albedo[v, u, channel] * light + 0.5, 255)
    return picture


@kernel
def _reached(shadows: np.ndarray, column: float, row: float, depth: float) -> float:
    """The share of the lamp's light that reaches a point: a smooth mean over three by three texels."""
    if not (min(column, row) > 1 and max(column, row) < len(shadows) - 2):
        return 1.0
    u, v = int(column + 0.5), int(row + 0.5)
    left, right = (0.5 - column + u) ** 2 / 2, (0.5 + column - u) ** 2 / 2
    above, below = (0.5 - row + v) ** 2 / 2, (0.5 + row - v) ** 2 / 2
    share = 0.0
    for line, weight in (v - 1, above), (v, 1 - above - below), (v + 1, below):
        sides = left * (shadows[line, u - 1] > depth) + right * (shadows[line, u + 1] > depth)
        share += weight * (sides + (1 - left - right) * (shadows[line, u] > depth))
    return share
