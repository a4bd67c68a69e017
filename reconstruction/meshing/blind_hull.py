"""The shape of the parts that give no depth, from their outlines and guessed depths in all the views."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from geometry.grid import Grid
from geometry.kernels import kernel, moved, projected
from geometry.transforms import inverse, transform_points
from reconstruction.cutout import PosedView

FEW_VIEWS, MANY_VIEWS = 0.1, 0.3
"""Shares of the views. A blind pixel says nothing of where along its ray the part is, so only many of them do."""


@dataclass(frozen=True, eq=False)
class Hull:
    """For each of some nodes."""

    distances: np.ndarray
    sure: np.ndarray
    """From 0 to 1."""
    roof: np.ndarray
    """Whether its z is higher than any outline calls for. A raised sensor leaves such a roof on a flat top."""


def blind_hull(views: Sequence[PosedView], grid: Grid, unknown: np.ndarray, band: float) -> Hull:
    points = np.argwhere(unknown) * grid.spacing + grid.origin
    blinded = [(view, view.cutout.blind) for view in views if view.cutout.blind is not None]
    sums, counts = np.zeros(len(points), np.float32), np.zeros(len(points), np.float32)
    for view, blind in blinded:
        _add_view(blind, inverse(view.object_from_camera), view.cutout.camera.lens, band, points, sums, counts)
    distances = sums / np.maximum(counts, 1e-6)
    sure = np.interp(counts / len(views), (FEW_VIEWS, MANY_VIEWS), (0, 1))
    inside = np.flatnonzero(sure)
    lit = np.sum([_lit_through(view, points[inside], band) for view in views], 0)
    distances[inside] += (band - distances[inside]) * np.minimum(lit / 2, 1)
    solid = points[(sure > 0.5) & (distances < 0)]
    needs = [need for view, blind in blinded if (need := _needed_height(view, blind, solid, grid.spacing))]
    roof = (sure > 0) & (points[:, 2] > (np.quantile(needs, 0.8) if needs else np.inf))
    return Hull(distances, sure * (~roof | (distances > 0)), roof)


def _needed_height(view: PosedView, blind: np.ndarray, points: np.ndarray, spacing: float) -> float | None:
    """How high the points must go to cover all the blind pixels that they can."""
    pixels = view.cutout.camera.nearest_pixels(transform_points(inverse(view.object_from_camera), points))
    within, step = blind.take(pixels) != 0, int(spacing / view.cutout.pixel) + 1
    rows, columns = np.divmod(pixels[within], blind.shape[1])
    lowest = np.full(blind.shape, np.inf)
    np.minimum.at(lowest, (rows // step, columns // step), points[within, 2])
    return float(np.quantile(lowest[lowest < np.inf], 0.99)) if within.any() else None


def _lit_through(view: PosedView, points: np.ndarray, band: float) -> np.ndarray:
    """Which points the projector's light passed on its way to a reading. A blind pixel may be a mere shadow."""
    cutout, camera = view.cutout, view.cutout.camera
    depth, parallax = cutout.frame.depth, camera.fx * cutout.projector
    if not parallax:
        return np.zeros(len(points), bool)
    points = transform_points(inverse(view.object_from_camera), points)
    middle = 1 / np.median(depth[cutout.mask])  # the projector's image is shifted to line up with the object
    rows, columns = np.nonzero(depth)
    beams = np.rint(columns - parallax * (1 / depth[rows, columns] - middle)).astype(int)
    reached, kept = np.zeros_like(depth), (beams >= 0) & (beams < camera.width)
    reached[rows[kept], beams[kept]] = depth[rows, columns][kept]
    reached = cv2.erode(cv2.dilate(reached, np.ones((3, 3), np.uint8)), np.ones((3, 5), np.uint8), borderValue=0)
    points[:, 0] -= cutout.projector * (1 - points[:, 2] * middle)
    return reached.take(camera.nearest_pixels(points)) > points[:, 2] + band


@kernel
def _add_view(
    guessed: np.ndarray,
    camera_from_object: np.ndarray,
    lens: np.ndarray,
    band: float,
    points: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
) -> None:
    for node in range(len(points)):
        x, y, z = moved(camera_from_object, points[node, 0], points[node, 1], points[node, 2])
        u, v = projected(lens, x, y, z)
        if not (z > 0 and 0 <= u < guessed.shape[1] - 1 and 0 <= v < guessed.shape[0] - 1):
            continue
        depth = guessed[int(v + 0.5), int(u + 0.5)]
        if depth < 0:
            sums[node] -= band
            counts[node] += 1
        elif depth > 0 and depth - z > -1.5 * band:
            sums[node] += min(max(depth - z, -band), band)
            counts[node] += 1
