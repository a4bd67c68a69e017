"""Telling the object from the table and the room, whatever their colours."""

import cv2
import numpy as np

from geometry.camera import Box
from geometry.frame import Frame
from geometry.kernels import kernel, moved
from geometry.masks import closed, opened
from geometry.planes import Plane, coarse_step, fit_plane, flatness, levelled
from geometry.transforms import transform_points
from reconstruction.recipe import AboveTable, Recipe
from reconstruction.scan_setup import OVERHANG, TALLEST_OBJECT, Setup, smoothed_heights
from reconstruction.segmentation.region import Region

SMALLEST_PART = 6
"""Pixels."""
RAGGED_RIM = 0.92
"""Past this share of its radius, real sensors put lumps on the bare plate."""


def locate(frame: Frame, setup: Setup, recipe: Recipe) -> tuple[np.ndarray, Box, float, float]:
    """Where the frame shows the table, and the box and the range of depth that hold it and all that is on it."""
    camera, step = setup.calibration.depth, coarse_step(setup.calibration.depth)
    depth, rays = frame.depth[::step, ::step].copy(), camera.strided(step).rays
    shows_plate = setup.has_plate and not setup.table_guessed
    table_from_camera = _table_now(depth, setup) if shows_plate else setup.table.table_from_camera
    heights, distances = _cylindrical(depth, np.array(rays), table_from_camera)
    if not setup.has_plate:
        parts = np.hypot(heights, distances) < 1.5 * setup.radius
    elif recipe.above_table.enabled:
        raised = (heights > _sure_height(setup)) & (heights < TALLEST_OBJECT) & (distances < setup.radius + OVERHANG)
        inward = _drawn_in(distances, heights, depth, setup)
        parts = _standing(raised, depth, heights, inward, setup.radius, 6 * step * setup.pixel, np.inf, 1)
        if setup.is_disc:  # a blade that overhangs is no higher than the plate
            beyond = (np.abs(heights) < _sure_height(setup)) & (
                np.abs(distances - setup.radius - OVERHANG / 2) < OVERHANG / 2 - 0.01
            )
            parts |= beyond & (cv2.blur(beyond * np.uint8(9), (3, 3)) >= 4)
    else:
        parts = (heights > -_sure_height(setup)) & (heights < TALLEST_OBJECT) & (distances < setup.radius + OVERHANG)
    parts &= depth > 0
    boxes = [setup.plate_box] if setup.has_plate or not parts.any() else []
    near, far = setup.distance - setup.radius, setup.distance + setup.radius
    if parts.any():
        box = Box(*(step * side for side in Box.of(parts)))
        boxes.append(box.grown(12 + max(box.right - box.left, box.bottom - box.top) // 5, camera.shape))
        near, far = min(near, depth[parts].min()), max(far, depth[parts].max())
    box = Box(*np.min(boxes, 0)[:2].tolist(), *np.max(boxes, 0)[2:].tolist())
    return table_from_camera, box, max(0.9 * near, 0.05), 1.1 * far


def above_table(region: Region, setup: Setup, settings: AboveTable, jump: float) -> np.ndarray:
    """The pixels of the object."""
    depth = region.frame.depth
    heights, distances = _cylindrical(depth, np.array(region.rays), region.table_from_camera)
    if not setup.has_plate:
        distances = np.hypot(heights, distances)
        return _standing(
            distances < 1.5 * setup.radius, depth, heights, distances, setup.radius, jump, np.inf, SMALLEST_PART
        )
    within = (heights < TALLEST_OBJECT) & (distances < setup.radius + OVERHANG)
    sure = _sure_height(setup) if settings.lowest_mm is None else settings.lowest_mm / 1000
    raised = heights > sure
    if settings.lowest_mm is None:
        raised |= _low_parts(region, setup, heights, distances, sure)
    lowest_top = max(2.5 * sure, 0.004)
    raised = (raised & within) | region.gaps.bridges
    inward = _drawn_in(distances, heights, depth, setup)
    return _standing(raised, depth, heights, inward, 0.97 * setup.radius, jump, lowest_top, SMALLEST_PART)


def is_new_color(colors: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Whether colours (n, 3) differ from the background's by more than a shadow does."""
    colors, background = colors.astype(np.float32), background.astype(np.float32)
    light = np.einsum("...i,...i", colors, background) / (np.einsum("...i,...i", background, background) + 1)
    red, green, blue = np.abs(colors - light[:, None] * background).T
    other_hue = np.maximum(np.maximum(red, green), blue) > 12 + colors @ np.full(3, 0.035, np.float32)
    return other_hue | (light < 0.35) | (light > 1.4)


def _drawn_in(distances: np.ndarray, heights: np.ndarray, depth: np.ndarray, setup: Setup) -> np.ndarray:
    """A wide box may show only a side that is past the rim. What is that tall and in front counts as over the plate."""
    in_front = (heights > setup.radius / 2) & (depth < setup.distance - setup.radius / 2)
    return np.where(in_front, distances / np.float32(1.5), distances)


def _sure_height(setup: Setup) -> float:
    """A single reading this high is not the table's."""
    slant = Plane.of(setup.table.table_from_camera).distance / setup.distance
    return float(3.5 * np.hypot(setup.noise * slant, setup.roughness / 2))


def _low_parts(region: Region, setup: Setup, heights: np.ndarray, distances: np.ndarray, sure: float) -> np.ndarray:
    """What is too low for one reading to tell: its neighbours must be raised too, and less so if its colour is new."""
    low = (np.abs(heights) < 1.5 * sure) & (distances < setup.radius + OVERHANG * setup.is_disc)
    mean = cv2.copyTo(smoothed_heights(heights, low), low.view(np.uint8))
    parts = _recolored((mean > 2 * setup.roughness) & (heights > 0), region, setup)
    parts |= (mean > 4.5 * setup.roughness) & (heights > 0)
    gaps = closed(parts, 7) & low & ~parts
    return parts | _recolored(gaps, region, setup) | _overhanging(low, distances, setup)


def _recolored(mask: np.ndarray, region: Region, setup: Setup) -> np.ndarray:
    """The mask's pixels whose colour is not the plate's."""
    pixels, recolored = np.unravel_index(np.flatnonzero(mask), mask.shape), np.zeros(mask.shape, bool)
    plate = np.array(setup.table.key_color or (0, 0, 0))
    if setup.empty_colors is not None:
        plate = setup.empty_colors[region.box.slices][pixels]
    recolored[pixels] = is_new_color(region.colors[pixels], plate) & region.has_color[pixels]
    return recolored


def _overhanging(level: np.ndarray, distances: np.ndarray, setup: Setup) -> np.ndarray:
    """What is level with the plate but past its rim, unless there is as much as a flush desk would show."""
    margin = 3 + round(0.04 * setup.radius / setup.pixel)
    past = (distances > setup.radius + margin * setup.pixel) & level
    if not 3 * SMALLEST_PART < np.count_nonzero(past) < np.count_nonzero(level) / 4:
        return np.zeros(level.shape, bool)
    past = opened(past).view(np.uint8)
    return cv2.dilate(past, np.ones((2 * margin + 1,) * 2, np.uint8)).view(bool) & level & (distances > setup.radius)


def _table_now(depth: np.ndarray, setup: Setup) -> np.ndarray:
    """The setup's table, or where this view shows it if the sensor was bumped."""
    table_from_camera, (pixels, rays) = setup.table.table_from_camera, setup.coarse_plate
    readings, plane = depth.take(pixels), Plane.of(table_from_camera)
    heights = plane.heights(rays, readings)
    sure = _sure_height(setup)
    near = (np.abs(heights) < 0.04) & (readings > 0)
    sunk, level = (heights[near] < -sure).sum(), (np.abs(heights[near]) < sure).sum()
    if near.sum() < 100 or (sunk < 0.03 * near.sum() and level > 0.1 * near.sum()):
        return table_from_camera
    now = fit_plane(rays[near], readings[near], rounds=8)
    flat = (np.abs(now.heights(rays[near], readings[near])) < flatness(readings[near])).mean() > 0.6
    flat &= now.up @ plane.up > np.cos(np.radians(5))  # more is the side of the object
    flat &= sunk >= 0.03 * near.sum() or near.mean() > 0.6  # or it is the floor of a vessel that hides the plate
    hits = transform_points(table_from_camera, now.hits(rays[near]))
    return levelled(table_from_camera, now) if flat and np.abs(hits[:, 2]).max() > sure else table_from_camera


@kernel
def _cylindrical(depth: np.ndarray, rays: np.ndarray, table_from_camera: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each reading's height, and its distance from the axis; both are far off without a reading."""
    heights, distances = np.empty(depth.shape, np.float32), np.empty(depth.shape, np.float32)
    for v in range(depth.shape[0]):
        for u in range(depth.shape[1]):
            reading = depth[v, u]
            x, y, z = moved(table_from_camera, rays[v, u, 0] * reading, rays[v, u, 1] * reading, reading)
            heights[v, u] = z if reading > 0 else -100
            distances[v, u] = np.sqrt(np.float32(x * x + y * y)) if reading > 0 else 100
    return heights, distances


@kernel
def _standing(
    raised: np.ndarray,
    depth: np.ndarray,
    heights: np.ndarray,
    distances: np.ndarray,
    radius: float,
    jump: float,
    lowest_top: float,
    smallest: int,
) -> np.ndarray:
    """The unbroken parts of `raised` that reach over the table. A low one must be large, or it may be noise.

    A pixel of `raised` that has no reading joins its neighbours at any depth.
    """
    height, width = raised.shape
    unvisited, standing = raised.copy(), np.zeros(raised.shape, np.bool_)
    part = np.empty((raised.size, 2), np.int64)
    for start_v in range(height):
        for start_u in range(width):
            if not unvisited[start_v, start_u]:
                continue
            unvisited[start_v, start_u] = False
            part[0, 0], part[0, 1] = start_v, start_u
            size, done, over, top = 1, 0, 0, -np.inf
            while done < size:
                v, u = part[done, 0], part[done, 1]
                done, top = done + 1, max(top, heights[v, u])
                over += distances[v, u] < radius * (RAGGED_RIM if abs(heights[v, u]) < 0.015 else 1)
                for row, column in ((v, u - 1), (v, u + 1), (v - 1, u), (v + 1, u)):
                    inside = 0 <= row < height and 0 <= column < width
                    if not (inside and unvisited[row, column]):
                        continue
                    if abs(depth[row, column] - depth[v, u]) < jump or depth[row, column] * depth[v, u] == 0:
                        unvisited[row, column] = False
                        part[size, 0], part[size, 1] = row, column
                        size += 1
            if over >= (smallest if top > lowest_top or lowest_top == np.inf else 10 * smallest):
                for index in range(size):
                    standing[part[index, 0], part[index, 1]] = True
    return standing
