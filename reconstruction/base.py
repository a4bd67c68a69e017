"""Finding the height of the object's base when the plate that carries it cannot be seen."""

from collections.abc import Sequence

import numpy as np

from geometry.errors import ScanError
from geometry.transforms import transform_points
from reconstruction.cutout import PosedView
from reconstruction.scan_setup import Setup

HIDDEN_TABLE = (
    "The object hides the table, so where it ends is not known: add a frame of the bare table as "
    "empty/color.png and empty/depth.png, or calibrate the rig."
)
SECTORS = 12
LOWEST_TURNTABLE = 0.012
THICKEST_PLATE = 0.025
SMALLEST_PLATE = 0.15
"""Across. A narrower object does not hide a whole turntable."""


def base_height(views: Sequence[PosedView], setup: Setup) -> float:
    """0 if the object stands on the plane that the survey found. The views are posed about the axis."""
    some = [(view, view.cutout.pixels(3000 if setup.is_disc else 10_000)) for view in views[:: len(views) // 16 + 1]]
    points = np.vstack([transform_points(view.object_from_camera, view.cutout.points(each)) for view, each in some])
    lowest = float(np.quantile(points[:, 2], 0.001))
    upward = np.concatenate([view.cutout.normals(each) @ view.object_from_camera[2, :3] for view, each in some])
    if np.median(upward[points[:, 2] <= lowest + 2 * setup.noise]) > 0.9:  # a dish's floor has a thickness
        lowest -= 3 * setup.noise + setup.pixel
    if not setup.has_plate:
        return lowest
    width = np.ptp(points[:, :2], axis=0).max()
    if setup.table_guessed:
        slab = max(setup.pixel, 0.002)
        if height := _plate(points, upward > 0.9, slab) or _pedestal(points[np.abs(upward) < 0.7], slab):
            return height
        if width > SMALLEST_PLATE:
            return lowest if lowest > LOWEST_TURNTABLE else 0
    # Looking down, the sensor cannot see into a cone under the object; the base may be anywhere in it.
    eye = views[0].object_from_camera[:3, 3]
    hidden = width / 2 * eye[2] / np.hypot(eye[0], eye[1])
    return 0 if lowest < hidden + 0.01 else lowest


def _plate(points: np.ndarray, level: np.ndarray, slab: float) -> float:
    """The height of the lowest level ring about the axis, if it is round and nothing near or below is wider."""
    radii, level = np.hypot(points[:, 0], points[:, 1]), level & (points[:, 2] > LOWEST_TURNTABLE)
    for layer in np.flatnonzero(np.bincount((points[level, 2] / slab).astype(int)) >= 2 * SECTORS):
        ring = level & (np.abs(points[:, 2] - (layer + 1) * slab) < 1.5 * slab)
        sectors = (np.arctan2(points[ring, 1], points[ring, 0]) / (2 * np.pi) % 1 * SECTORS).astype(int) % SECTORS
        if len(np.unique(sectors)) == SECTORS:
            break
    else:
        return 0
    height = float(np.median(points[ring, 2]))
    rim = [np.quantile(radii[ring][sectors == sector], 0.95) for sector in range(SECTORS)]
    wider = (points[:, 2] < height - 2 * slab) & (points[:, 2] > LOWEST_TURNTABLE) & (radii > 1.3 * max(rim))
    wider |= (np.abs(points[:, 2] - height - 2 * slab) < 2 * slab) & (radii > max(rim) + 2 * slab)  # a dish's wall
    is_top = points[:, 2].max() < height + 5 * slab
    return height if np.ptp(rim) < 2 * slab and wider.mean() < 0.002 and not is_top else 0


def _pedestal(walls: np.ndarray, slab: float) -> float:
    """The top of the round walls under the object, if they are set off from it: those are the turntable's."""
    walls = walls[walls[:, 2] > LOWEST_TURNTABLE / 2]
    layers, radii = (walls[:, 2] / slab).astype(int), np.hypot(walls[:, 0], walls[:, 1])
    told = np.flatnonzero(np.bincount(layers) >= SECTORS)
    if not len(told):
        return 0
    inner, radius, outer = np.transpose([np.quantile(radii[layers == layer], (0.25, 0.5, 0.75)) for layer in told])
    round_ = outer - inner < slab
    shaped = np.flatnonzero(np.convolve(round_, np.ones(3))[2:] == 0)  # three layers on end that are not round
    first = int(shaped[0]) if len(shaped) else len(told)
    if first < 2:
        return 0
    heights, narrowest = told * slab, np.minimum.accumulate(radius)
    gaps = np.diff(heights, prepend=LOWEST_TURNTABLE / 2) > max(3 * slab, LOWEST_TURNTABLE / 2)
    widens = (radius > narrowest + 2 * slab) & (np.diff(radius, prepend=0) > slab / 2)
    joints = heights[:first][(gaps | widens)[:first]]
    steps_out = len(shaped) and np.median(radius[first : first + 5]) > radius[first - 1] + 2 * slab
    if not (len(joints) or steps_out):
        return 0  # one plain wall from the plane up is the object's own
    is_shaped = len(shaped) and round_[first:].mean() < 0.5 and first < 2 * (len(told) - first)
    if not (is_shaped and (steps_out or heights[first] - joints[-1] < THICKEST_PLATE)):
        raise ScanError(HIDDEN_TABLE)
    return float(heights[first])
