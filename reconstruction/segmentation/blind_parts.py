"""Parts of the object that give no depth, being black or shiny, but that show in the colour image."""

import cv2
import numpy as np
from numpy.polynomial.polynomial import polyvander2d

from geometry.camera import Box
from geometry.color_mapping import color_pixels
from geometry.masks import opened
from geometry.planes import Plane, coarse_step, fit_plane
from reconstruction.scan_setup import Setup
from reconstruction.segmentation.above_table import is_new_color
from reconstruction.segmentation.region import Region

SOMEWHERE = np.float32(-1)
"""The depth of a part of which only the outline is known."""
NEAR = np.ones((3, 3), np.uint8)
FRINGE = np.ones((5, 5), np.uint8)
"""Sensors lose about this much along every edge."""
RIM = np.ones((13, 13), np.uint8)
"""The readings from which a part's depth is guessed."""


def blind_parts(region: Region, mask: np.ndarray, setup: Setup) -> np.ndarray | None:
    """An image with a guess at the depth of each blind pixel, or SOMEWHERE."""
    if not (setup.has_plate and mask.any()):
        return None
    holes, fringe = (region.frame.depth == 0).view(np.uint8), cv2.dilate(mask.view(np.uint8), FRINGE)
    deep, fewest = cv2.erode(holes, NEAR) > fringe, np.count_nonzero(mask) // 300 + 2
    beside = np.flatnonzero(deep & cv2.dilate(fringe, FRINGE).view(bool))
    if len(beside) < fewest / 2 or np.count_nonzero(_are_blind(beside[::2], mask, region, setup)) < fewest / 4:
        return None  # mostly they are the projector's shadow
    blind, pixels = np.zeros_like(holes), np.flatnonzero(holes.view(bool))
    blind.ravel()[pixels] = _are_blind(pixels, mask, region, setup)
    blind = (opened(blind) | (blind > fringe)).view(np.uint8)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(blind)
    guessed = np.zeros(holes.shape, np.float32)
    large = np.flatnonzero(np.bincount(labels[deep]) >= fewest)
    for label in np.intersect1d(labels[(fringe & blind).view(bool)], large).tolist():
        left, top, width, height, _ = statistics[label].tolist()
        box = Box(left, top, left + width, top + height).grown(len(RIM) // 2 + 1, holes.shape).slices
        part = (cv2.dilate((labels[box] == label).view(np.uint8), NEAR) & holes[box]).view(bool)
        guessed[box][part] = _depth_of(part, mask, region, box, setup)
    return guessed if guessed.any() else None


def reach_of(guessed: np.ndarray, mask: np.ndarray) -> float:
    """In pixels, from the mask to the farthest blind pixel."""
    distances = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)
    return min(float(distances[guessed != 0].max()), max(mask.shape))


def _depth_of(
    part: np.ndarray, mask: np.ndarray, region: Region, box: tuple[slice, slice], setup: Setup
) -> np.ndarray | np.float32:
    """A hole in one surface is spanned, and a low, level part, such as a blade, is taken to go on in its plane."""
    rays, depth, size = region.rays[box], region.frame.depth[box], setup.pixel * np.sqrt(np.count_nonzero(mask))
    mask = mask[box]
    around = cv2.dilate(part.view(np.uint8), RIM).view(bool) & ~part
    rim = around & mask
    if rim.sum() < 12:
        return SOMEWHERE
    plane = fit_plane(rays[rim], depth[rim])
    rim &= np.abs(plane.heights(rays, depth)) < setup.pixel * (1.5 + 0.2 * np.sqrt(part.sum()))
    if rim.sum() > 0.5 * around.sum():
        depths, misfit = _spanned(np.argwhere(rim), depth[rim], np.argwhere(part))
        has_edge = misfit * abs(plane.up[2]) > 1.2 * setup.pixel + setup.noise
        return SOMEWHERE if has_edge else depths
    table = Plane.of(region.table_from_camera)
    if plane.up @ table.up < 0.75 or rim.sum() < 0.8 * (around & mask).sum():
        return SOMEWHERE
    if table.heights(rays[rim], depth[rim]).mean() > size / 2:  # what is on top of a tall thing may stand up
        return SOMEWHERE
    if table.heights(rays[rim], depth[rim]).std() < 1.5 * plane.heights(rays[rim], depth[rim]).std():
        middle = (rays[rim] * depth[rim][:, None]).mean(0)  # its tilt is only noise
        too_low = max(setup.pixel - table.heights(rays[rim], depth[rim]).mean(), 0)  # to be meshed
        plane = Plane.through(middle + too_low * table.up, table.up)
    return plane.hits(rays[part])[:, 2].clip(0.05, 2 * setup.distance)


def _spanned(rim: np.ndarray, depths: np.ndarray, hole: np.ndarray) -> tuple[np.ndarray, float]:
    """Depths at a hole's pixels, on a gently curved sheet through its rim, and how far the rim is from that."""
    middle, size = rim.mean(0), np.ptp(rim, axis=0).max()
    known, sought = (polyvander2d(v, u, (2, 2)) for v, u in ((rim - middle).T / size, (hole - middle).T / size))
    sheet = np.linalg.lstsq(known, depths - depths.mean(), rcond=0.01)[0]
    return sought @ sheet + depths.mean(), float(np.std(known @ sheet - depths))


def _are_blind(pixels: np.ndarray, mask: np.ndarray, region: Region, setup: Setup) -> np.ndarray:
    """Which of some pixels without a reading are no shadow, by their width or their colour."""
    gaps, where = region.gaps, np.unravel_index(pixels, mask.shape)
    surely_read = setup.surely_read is not None and setup.surely_read[region.box.slices][where]
    unlike = _unlike_background(where, cv2.mean(region.frame.depth, mask.view(np.uint8))[0], region, setup)
    return (gaps.dropouts[where] & surely_read) | (unlike & ~gaps.shadows_on(mask, where))


def _unlike_background(pixels: tuple[np.ndarray, ...], distance: float, region: Region, setup: Setup) -> np.ndarray:
    """Whether pixels, were they this far off, show something that the bare table does not."""
    (rows, columns), calibration = pixels, region.frame.calibration
    rays = region.rays[rows, columns]
    places = color_pixels(np.full((1, len(rays)), distance, np.float32), calibration, rays[None])[0]
    u, v = places.round().astype(int).T
    if setup.empty:
        whole, cropped = setup.calibration.color, calibration.color
        behind = setup.empty.color[v + round(whole.cy - cropped.cy), u + round(whole.cx - cropped.cx)]
        return is_new_color(region.frame.color[v, u], behind) & (u >= 0)
    behind = np.outer(setup.over_plate(rays, 0.9), setup.table.key_color or (0, 0, 0))
    if setup.backdrop is not None:
        step = coarse_step(setup.calibration.depth)
        seen = setup.backdrop[(rows + region.box.top) // step, (columns + region.box.left) // step]
        behind = np.where(behind.any(1, keepdims=True), behind, seen)
    return is_new_color(region.frame.color[v, u], behind) & behind.any(1) & (u >= 0)
