"""Point clouds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from geometry.transforms import transform_directions, transform_points


@dataclass(frozen=True, eq=False)
class Cloud:
    """Arrays of shape (n, 3), or (height, width, 3) for an organized cloud, where a removed point is NaN."""

    points: np.ndarray
    colors: np.ndarray
    """RGB, uint8."""
    normals: np.ndarray

    def transformed(self, a_from_b: np.ndarray) -> Self:
        normals = transform_directions(a_from_b, self.normals)
        return replace(self, points=transform_points(a_from_b, self.points), normals=normals)
