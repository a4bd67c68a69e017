"""Parts of the object that give no depth, being black or shiny, but that show in the colour image."""

from dataclasses import replace

import cv2
import numpy as np

from geometry.camera import Box
from geometry.color_mapping import color_pixels
from geometry.planes import coarse_step, fit_plane
from geometry.surface import Surface
from reconstruction.above_table import is_new_color
from reconstruction.region import Region
from reconstruction.setup import Setup

NARROWEST = 5
"""Pixels. Sensors lose thinner strips along every edge."""
SOMEWHERE = np.float32(0.01)
"""The depth of a part that only hides what is behind it. All the views together then give its outline."""
GUESS_TRUST = 0.15


def blind_parts(region: Region, mask: np.ndarray, setup: Setup) -> np.ndarray | None:
    """A guess at the depth of the blind parts that are level or on the outline. Meshing spans the others by itself."""
    if not (setup.has_plate and mask.any()):
        return None
    holes = (region.frame.depth == 0).view(np.uint8)
    square = np.ones((NARROWEST, NARROWEST), np.uint8)
    cores, distance = cv2.erode(holes, square), cv2.mean(region.frame.depth, mask.view(np.uint8))[0]
    some = np.flatnonzero(cores.view(bool))[::5]
    if not len(some) or _unlike_background(region, some, distance, setup).sum() < 3:
        return None  # mostly they are the projector's shadow
    pixels = np.flatnonzero(cv2.dilate(cores, square).view(bool))
    unlike = np.zeros(holes.shape, np.uint8)
    unlike.ravel()[pixels] = _unlike_background(region, pixels, distance, setup)
    unlike = cv2.morphologyEx(unlike, cv2.MORPH_OPEN, square)
    if not unlike.any():
        return None
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(unlike)
    guessed = np.zeros(holes.shape, np.float32)
    for label, (left, top, width, height, _) in enumerate(statistics[1:].tolist(), 1):
        box = Box(left, top, left + width, top + height).grown(NARROWEST + 1, holes.shape).slices
        part = cv2.dilate((labels[box] == label).view(np.uint8), np.ones((3, 3), np.uint8)) & holes[box]
        around = cv2.dilate(part, np.ones((2 * NARROWEST + 1,) * 2, np.uint8)).view(bool) & ~part.view(bool)
        rim = around & mask[box]
        if rim.sum() < 20:
            continue
        depth = _continued(region, box, rim, setup)
        if depth is not SOMEWHERE or rim.sum() < 0.8 * around.sum():
            guessed[box] = np.where(part, depth, guessed[box])
    return guessed if guessed.any() else None


def reach_of(guessed: np.ndarray, mask: np.ndarray) -> float:
    """In pixels, from the mask to the farthest blind pixel."""
    distances = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)
    return min(float(distances[guessed > 0].max()), max(mask.shape))


def with_blind_parts(surface: Surface, guessed: np.ndarray) -> Surface:
    """The guesses get no normals, so that nothing is ever fitted to them."""
    placed = guessed > SOMEWHERE
    trust, facing = surface.trust + placed * np.float32(GUESS_TRUST), surface.facing + placed * np.float32(0.6)
    return replace(surface, depth=surface.depth + guessed, trust=trust, facing=facing)


def _continued(region: Region, box: tuple[slice, slice], rim: np.ndarray, setup: Setup) -> np.ndarray | np.float32:
    """A level part, such as a blade or the brim of a plate, is taken to go on in its plane."""
    rays, depth = region.rays[box], region.frame.depth[box]
    plane = fit_plane(rays[rim], depth[rim])
    level = plane.up @ region.table_from_camera[2, :3] > 0.75
    flat = plane.heights(rays[rim], depth[rim]).std() < 1.5 * setup.pixel
    return plane.hits(rays)[..., 2].clip(0.05, 2 * setup.distance) if level and flat else SOMEWHERE


def _unlike_background(region: Region, pixels: np.ndarray, distance: float, setup: Setup) -> np.ndarray:
    """Whether pixels, were they this far off, show something that the bare table does not."""
    rays, calibration = region.rays[np.unravel_index(pixels, region.has_color.shape)], region.frame.calibration
    places = color_pixels(np.full((1, len(pixels)), distance, np.float32), calibration, rays[None])[0]
    u, v = places.round().astype(int).T
    if not setup.empty:
        behind = np.outer(setup.over_plate(rays, 0.9), setup.table.key_color or (0, 0, 0))
        if setup.backdrop is not None:
            step, (rows, columns) = (
                coarse_step(setup.calibration.depth),
                np.unravel_index(pixels, region.has_color.shape),
            )
            seen = setup.backdrop[(rows + region.box.top) // step, (columns + region.box.left) // step]
            behind = np.where(behind.any(1, keepdims=True), behind, seen)
        return is_new_color(region.frame.color[v, u], behind) & behind.any(1) & (u >= 0)
    left, top = (
        round(setup.calibration.color.cx - calibration.color.cx),
        round(setup.calibration.color.cy - calibration.color.cy),
    )
    return is_new_color(region.frame.color[v, u], setup.empty.color[v + top, u + left]) & (u >= 0)
