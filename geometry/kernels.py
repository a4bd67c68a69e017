"""Compiled loops: how they are declared, and the camera arithmetic that they share."""

from collections.abc import Callable
from typing import TypeVar

import numba
import numpy as np

Result = TypeVar("Result")

_REORDER_ONLY = {"contract", "reassoc", "arcp", "nsz"}  # full fastmath would assume that there is no NaN or infinity


def kernel(function: Callable[..., Result]) -> Callable[..., Result]:
    """Compile a serial loop that releases the GIL. numba's own threads can abort when two callers meet."""
    return numba.njit(function, cache=True, nogil=True, fastmath=_REORDER_ONLY, error_model="numpy")


@kernel
def moved(transform: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        transform[0, 0] * x + transform[0, 1] * y + transform[0, 2] * z + transform[0, 3],
        transform[1, 0] * x + transform[1, 1] * y + transform[1, 2] * z + transform[1, 3],
        transform[2, 0] * x + transform[2, 1] * y + transform[2, 2] * z + transform[2, 3],
    )


@kernel
def turned(transform: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        transform[0, 0] * x + transform[0, 1] * y + transform[0, 2] * z,
        transform[1, 0] * x + transform[1, 1] * y + transform[1, 2] * z,
        transform[2, 0] * x + transform[2, 1] * y + transform[2, 2] * z,
    )


@kernel
def projected(lens: np.ndarray, x: float, y: float, z: float) -> tuple[float, float]:
    """The pixel of a point in front of a camera, whose `Camera.lens` is given."""
    x, y = x / z, y / z
    if lens[12]:
        r2 = min(x * x + y * y, lens[12])
        radial = (1 + r2 * (lens[4] + r2 * (lens[5] + r2 * lens[8]))) / (
            1 + r2 * (lens[9] + r2 * (lens[10] + r2 * lens[11]))
        )
        x, y = (
            x * radial + 2 * lens[6] * x * y + lens[7] * (r2 + 2 * x * x),
            y * radial + 2 * lens[7] * x * y + lens[6] * (r2 + 2 * y * y),
        )
    return lens[0] * x + lens[2], lens[1] * y + lens[3]


@kernel
def project_all(lens: np.ndarray, points: np.ndarray) -> np.ndarray:
    pixels = np.empty((len(points), 2), points.dtype)
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        pixels[index, 0], pixels[index, 1] = projected(lens, x, y, z) if z > 0 else (np.nan, np.nan)
    return pixels
