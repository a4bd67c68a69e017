"""Each texel's colour, from the photos that see it."""

from collections.abc import Iterable

import numpy as np

from geometry.kernels import kernel, moved, projected, turned
from reconstruction.texture.atlas import Texels
from reconstruction.texture.photos import Sight

GRAZING = 0.12
"""The least cosine between a normal and the line of sight."""


def blended(
    texels: Texels, pictures: Iterable[tuple[Sight, np.ndarray, np.ndarray]], finest: float, choosiness: int
) -> tuple[np.ndarray, np.ndarray]:
    """Colours (n, 3), and whether any photo saw each texel.

    A picture is a sight, its image at any scale, and its trust. A photo weighs as its resolution on the texel, against
    that of the `finest` pixel, to the power `choosiness`.
    """
    sums = np.zeros((len(texels.points), 4))
    for sight, image, trust in pictures:
        view = sight.photo.camera_from_object, sight.photo.camera.lens, sight.farthest
        _add(texels.points, texels.normals, *view, image, trust, finest, choosiness, sums)
    return (sums[:, :3] / np.maximum(sums[:, 3:], 1e-300)).astype(np.float32), sums[:, 3] > 0


@kernel
def _add(
    points: np.ndarray,
    normals: np.ndarray,
    camera_from_object: np.ndarray,
    lens: np.ndarray,
    farthest: np.ndarray,
    image: np.ndarray,
    trust: np.ndarray,
    finest: float,
    choosiness: int,
    sums: np.ndarray,
) -> None:
    zoom = image.shape[0] / trust.shape[0]
    for texel in range(len(points)):
        x, y, z = moved(camera_from_object, points[texel, 0], points[texel, 1], points[texel, 2])
        nx, ny, nz = turned(camera_from_object, normals[texel, 0], normals[texel, 1], normals[texel, 2])
        towards = -(nx * x + ny * y + nz * z)
        if z <= 0 or towards < GRAZING * z:
            continue
        u, v = projected(lens, x, y, z)
        if (
            not (0 <= u < trust.shape[1] - 1 and 0 <= v < trust.shape[0] - 1)
            or z > farthest[int(v + 0.5), int(u + 0.5)]
        ):
            continue
        resolution = towards / np.sqrt(x * x + y * y + z * z) * finest * lens[0] / z
        weight = trust[int(v + 0.5), int(u + 0.5)] * resolution**choosiness
        u, v = (u + 0.5) * zoom - 0.5, (v + 0.5) * zoom - 0.5
        column, row = int(u), int(v)
        right, lower = u - column, v - row
        for channel in range(3):
            above = (1 - right) * image[row, column, channel] + right * image[row, column + 1, channel]
            below = (1 - right) * image[row + 1, column, channel] + right * image[row + 1, column + 1, channel]
            sums[texel, channel] += weight * (above + lower * (below - above))
        sums[texel, 3] += weight
