"""Drawing an atlas into the photos as the camera would, and carrying what differs back to the texels."""

from collections.abc import Sequence

import cv2
import numpy as np

from geometry.kernels import kernel
from geometry.textured import looked_up
from geometry.threads import in_parallel
from reconstruction.texture.photos import SOFTNESS
from reconstruction.texture.sights import Sight

IN_ATLAS = 0.45
IN_PHOTO = np.sqrt(SOFTNESS**2 - IN_ATLAS**2)
"""The camera's blur in pixels, in two parts: before the pixels sample the surface, and after."""
MISFIT = 8.0
"""Levels. A pixel that the atlas misses by this counts half, or disagreement among photos would pass for fine print."""


def missing_from(
    atlas: np.ndarray, sights: Sequence[Sight], finest: float, texel_size: float
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted sum of the photos less the atlas, and its weight (height, width, 1): 1 for a photo seen face on."""
    zoom = finest / texel_size
    soft, sums = cv2.GaussianBlur(atlas, None, IN_ATLAS * zoom), np.zeros((*atlas.shape[:2], 4), np.float32)
    for sight, missing in zip(sights, in_parallel(lambda sight: _missing(sight, soft, finest), sights), strict=True):
        _scatter(missing, sight.trust, sight.places, sums)
    sums = cv2.GaussianBlur(sums, None, IN_ATLAS * zoom) * np.float32(zoom**2)
    return sums[..., :3], sums[..., 3:]


def _missing(sight: Sight, soft: np.ndarray, finest: float) -> np.ndarray:
    """The weighted difference in three channels, and its weight in a fourth."""
    drawn = cv2.copyTo(looked_up(soft, sight.places), sight.mask.view(np.uint8), sight.paint.copy())
    off = sight.paint - cv2.GaussianBlur(drawn, None, IN_PHOTO)
    misfit = cv2.blur(cv2.transform(off * off, np.full((1, 3), 1 / (3 * MISFIT**2))), (3, 3))
    weight = sight.trust * (sight.facing * (finest / sight.photo.pixel_size)) ** 2 / (1 + misfit)
    weight *= cv2.blur(cv2.inRange(sight.photo.image, (0,) * 3, (254,) * 3), (3, 3)) / np.float32(255)
    return cv2.GaussianBlur(cv2.merge([*(channel * weight for channel in cv2.split(off)), weight]), None, IN_PHOTO)


@kernel
def _scatter(values: np.ndarray, trust: np.ndarray, places: np.ndarray, sums: np.ndarray) -> None:
    height, width, channels = sums.shape
    for v in range(trust.shape[0]):
        for u in range(trust.shape[1]):
            if trust[v, u] == 0:
                continue
            x, y = max(places[v, u, 0] * width - 0.5, 0), max(places[v, u, 1] * height - 0.5, 0)
            for row in range(int(y), min(int(y) + 2, height)):
                for column in range(int(x), min(int(x) + 2, width)):
                    share = (1 - abs(row - y)) * (1 - abs(column - x))
                    for channel in range(channels):
                        sums[row, column, channel] += share * values[v, u, channel]
