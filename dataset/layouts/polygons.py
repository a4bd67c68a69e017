"""Masks as polygons, for formats that have no word for a hole."""

from collections.abc import Sequence

import cv2
import numpy as np
from pycocotools import mask as rle

from dataset.layouts.rle import Rle
from labeling.masks.mask import Mask


def polygons_of(mask: Mask) -> list[list[int]]:
    """COCO's: x and y in turn for each part, along its pixels' edges, so that filling them gives exactly the mask."""
    doubled = mask.pixels.view(np.uint8).repeat(2, 0).repeat(2, 1)  # so that each pixel has a pixel at each corner
    contours, hierarchy = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    parts: dict[int, list[np.ndarray]] = {}
    for number, (contour, (*_, parent)) in enumerate(zip(contours, hierarchy[0], strict=True)):
        corners = (contour[:, 0] + 1) // 2 + (mask.box.left, mask.box.top)
        parts.setdefault(number if parent < 0 else parent, []).append(
            corners[(corners != np.roll(corners, 1, 0)).any(1)]
        )
    return [bridged(rings).ravel().tolist() for rings in parts.values()]


def rasterised(polygons: Sequence[Sequence[float]], shape: tuple[int, int]) -> Rle:
    return Rle(size=shape, counts=rle.merge(rle.frPyObjects(polygons, *shape))["counts"].decode())


def bridged(rings: Sequence[np.ndarray]) -> np.ndarray:
    """One polygon (n, 2) of several, joined there and back by lines without width."""
    path, *others = sorted(rings, key=len, reverse=True)
    for other in others:
        from scipy.spatial import KDTree

        gaps, nearest = KDTree(path).query(other)
        start, joint = gaps.argmin(), nearest[gaps.argmin()]
        path = np.concatenate([path[: joint + 1], other[start:], other[: start + 1], path[joint:]])
    return path
