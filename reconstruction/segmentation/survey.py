"""Finding the table from a few views: the flat thing on which whatever changes stands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from geometry.errors import ScanError
from geometry.frame import Frame
from geometry.planes import Patch, Plane, find_patches, fit_plane, flatness, levelled, spread
from geometry.table import Table
from geometry.transforms import inverse, rigid, transform_points
from reconstruction.scan_setup import OVERHANG, TALLEST_OBJECT, Setup, smoothed_heights
from reconstruction.segmentation.gaps import baselines_in, surely_read
from reconstruction.segmentation.motion import Motion, observe
from reconstruction.verdict import NOTHING_TURNS

FEWEST_CHANGES = 3
"""Coarse pixels a view. Fewer than this is noise."""
CELL = 0.01
TALLEST_TURNTABLE = 0.15


@dataclass(frozen=True, eq=False)
class _Stand:
    """A place where the object may stand, and the evidence for it."""

    table_from_camera: np.ndarray
    radius: float
    is_disc: bool
    changes: float
    """Changed pixels on and above it, in a typical view."""
    changes_below: float
    turning: bool
    gap: float
    """From the plane up to the lowest change."""


def survey(frames: Sequence[Frame], empty: Frame | None, table: Table | None) -> Setup:
    """Set the per-view stages up from frames spread over the revolution. What is known is used if it still fits."""
    motion = observe(frames, empty)
    empty = empty if motion.empty_fits else None
    if table and table.radius and _still_there(table, motion):
        turning = _stand(table.table_from_camera, table.radius, motion, is_disc=True).turning
        return replace(measured_setup(frames, empty, table, axis_known=True), seen_turning=turning)
    patches = find_patches(motion.background, motion.camera)
    patches = [patch for patch in patches if not patch.sunken and motion.steady[patch.mask].mean() > 0.3]
    stand = _choose([stand for patch in patches if (stand := _stand_on(patch, motion))], motion)
    if stand is None:
        return _without_table(frames, motion, patches)
    found, known = Table(stand.table_from_camera, stand.radius), False
    if table and _still_there(replace(table, radius=stand.radius), motion):
        found, known = replace(table, radius=stand.radius), True
    setup = measured_setup(frames, empty, found, axis_known=known)
    return replace(setup, is_disc=stand.is_disc, seen_turning=stand.turning, backdrop=_backdrop(stand, motion))


def measured_setup(frames: Sequence[Frame], empty: Frame | None, table: Table, *, axis_known: bool) -> Setup:
    """Measure the plate of a table whose place is known: its exact plane, its noise and its colour."""
    setup = Setup(frames[0].calibration, table, axis_known=axis_known)
    box, rays = setup.plate_box, setup.calibration.depth.cropped(setup.plate_box).rays
    plane, over_plate = Plane.of(table.table_from_camera), setup.over_plate(rays, 0.92)

    def bare_in(depth: np.ndarray) -> np.ndarray:
        """The floor of a dish is nearly level with the plate, but its brim surrounds it."""
        levels = plane.heights(rays, depth) / (2 * flatness(depth))
        bare, raised = over_plate & (depth > 0) & (np.abs(levels) < 1), ((depth > 0) & (levels > 1)).view(np.uint8)
        for outline in cv2.findContours(raised * over_plate, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            cv2.fillConvexPoly(raised, cv2.convexHull(outline), 1)
        outside = bare & (raised == 0)
        return outside if empty or outside.sum() > bare.sum() / 5 else bare

    # The views go first: an empty frame may be the mean of more exposures, or from before the sensor warmed up.
    depths = [frame.depth[box.slices] for frame in frames[::2]]
    if empty and bare_in(depths[0]).sum() < 0.4 * bare_in(empty.depth[box.slices]).sum():
        depths = [empty.depth[box.slices]]
    bare = [_without_low_parts(bare_in(depth), plane.heights(rays, depth)) for depth in depths]
    step = max(sum(int(mask.sum()) for mask in bare) // 8000, 1)
    directions = np.concatenate([rays[mask][::step] for mask in bare])
    readings = np.concatenate([depth[mask][::step] for depth, mask in zip(depths, bare, strict=True)])
    if len(readings) < 100:
        return setup
    if (fitted := fit_plane(directions, readings, plane, rounds=4)).up @ plane.up > np.cos(np.radians(3)):
        plane = fitted  # or too little of it is bare to tell its tilt
    heights = smoothed_heights(plane.heights(rays, depths[0]), bare[0])
    pictured = empty or frames[0]
    seen = transform_points(pictured.calibration.color_from_depth, plane.hits(directions[::16]))
    colors = pictured.color.reshape(-1, 3)[pictured.calibration.color.nearest_pixels(seen)]
    red, green, blue = np.median(colors, axis=0).astype(int).tolist()
    return replace(
        setup,
        table=Table(levelled(table.table_from_camera, plane), table.radius, table.key_color or (red, green, blue)),
        noise=max(spread(readings - plane.hits(directions)[:, 2]), setup.calibration.depth_unit / 3),
        roughness=max(spread(heights[bare[0]]), 1e-4) if bare[0].any() else setup.roughness,
        baselines=baselines_in(frames[::4]),
        surely_read=surely_read([empty] if empty else frames[::2]),
        empty=empty,
    )


def _without_low_parts(level: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """A wide blade is level with the plate too, and would pass for noise. Only true noise also goes downwards."""
    smooth = smoothed_heights(heights, level)
    if len(some := smooth[level][::4]) < 100:
        return level
    low, usual = np.quantile(some, (0.1, 0.5))
    limit = usual + 2.5 * (usual - low)
    return level & (smooth < limit) if (some > limit).mean() > 0.15 else level  # a median ignores less


def _backdrop(stand: _Stand, motion: Motion) -> np.ndarray:
    x, y, z = transform_points(stand.table_from_camera, motion.camera.rays * motion.farthest[..., None]).T
    behind = ((z < 0.004) | (np.hypot(x, y) > stand.radius + OVERHANG)).T & (motion.farthest > 0)
    return motion.farthest_colors * behind[..., None]


def _still_there(table: Table, motion: Motion) -> bool:
    """Whether a calibration agrees with the depth: where its plate should be, the sensor does not see through it."""
    rays, depth = motion.camera.rays, motion.background
    over_plate = Setup(motion.calibration, table).over_plate(rays, 0.9) & (depth > 0)
    heights = (Plane.of(table.table_from_camera).heights(rays, depth) / flatness(depth))[over_plate]
    return len(heights) > 0 and (heights < -2).mean() < 0.03 and (np.abs(heights) < 2).mean() > 0.15


def _stand_on(patch: Patch, motion: Motion) -> _Stand | None:
    centre, radius = np.zeros(2), patch.radius
    if radius is None:
        points, level = transform_points(patch.plane_from_camera, motion.points), 1.5 * flatness(motion.points[:, 2])
        raised = (points[:, 2] > level) & (points[:, 2] < TALLEST_OBJECT)
        busiest = _busiest(points[motion.in_quieter_views(raised)], patch.outline)
        if busiest is None:
            return None
        centre, radius = busiest
    return _stand(
        rigid(translation=[*-centre, 0]) @ patch.plane_from_camera, radius, motion, is_disc=bool(patch.radius)
    )


def _stand(table_from_camera: np.ndarray, radius: float, motion: Motion, *, is_disc: bool) -> _Stand:
    x, y, height = transform_points(table_from_camera, motion.points).T
    distance, level = np.hypot(x, y), 1.5 * flatness(motion.points[:, 2])
    above = (distance < 1.1 * radius) & (height > -level) & (height < TALLEST_OBJECT)
    below = (distance < 1.5 * radius) & (height < -level) & (height > -radius)
    raised = height[above & (height > level)]
    return _Stand(
        table_from_camera,
        radius,
        is_disc,
        motion.typical_count(above),
        motion.typical_count(below),
        motion.typical_count(above & motion.moving) >= FEWEST_CHANGES,
        float(np.quantile(raised, 0.02)) if len(raised) else 0.0,
    )


def _busiest(points: np.ndarray, outline: np.ndarray | None) -> tuple[np.ndarray, float] | None:
    """The circle around the largest gathering of points seen from above, of those over a convex outline."""
    half = 250
    cells = np.floor(points[:, :2] / CELL).astype(int) + half
    cells = cells[((cells >= 0) & (cells < 2 * half)).all(1)]
    if not len(cells):
        return None
    corner = cells.min(0)
    x, y = (cells - corner).T
    counts = np.bincount(y * (x.max() + 1) + x, minlength=(y.max() + 1) * (x.max() + 1)).reshape(y.max() + 1, -1)
    over = np.ones(counts.shape, np.uint8)
    if outline is not None:
        over = cv2.fillConvexPoly(0 * over, (outline / CELL + half - corner).astype(np.int32), 1)
    density = cv2.GaussianBlur((counts * over).astype(np.float32), (0, 0), 1, borderType=cv2.BORDER_CONSTANT)
    if density.max() == 0:
        return None
    _, labels = cv2.connectedComponents((density > 0.03 * density.max()).view(np.uint8))
    members = (labels[y, x] == 1 + np.bincount(labels[y, x], minlength=2)[1:].argmax()) & (over[y, x] > 0)
    centre, radius = cv2.minEnclosingCircle(((cells[members] - half + 0.5) * CELL).astype(np.float32))
    return np.array(centre), radius + CELL


def _choose(stands: list[_Stand], motion: Motion) -> _Stand | None:
    most = max((stand.changes for stand in stands), default=0)
    if most < FEWEST_CHANGES:  # with nothing to go by, the table is the disc that the sensor is aimed at
        widest = max((stand.radius for stand in stands if stand.is_disc), default=0)
        discs = [stand for stand in stands if stand.is_disc and stand.radius > widest / 3]  # not a ball's facets
        return _lowest_around(min(discs, key=_off_centre), discs) if discs else None
    # The top of an object is flat too, but the object's sides change below it.
    stands = [stand for stand in stands if stand.changes_below < stand.changes / 2]
    stands = [stand for stand in stands if stand.gap < stand.radius + TALLEST_TURNTABLE]
    if discs := [stand for stand in stands if stand.is_disc and stand.changes >= max(most / 5, FEWEST_CHANGES)]:
        busy = [disc for disc in discs if disc.changes >= 0.6 * max(disc.changes for disc in discs)]
        return _lowest_around(min(busy, key=lambda disc: disc.gap), [stand for stand in stands if stand.is_disc])
    busy = [stand for stand in stands if stand.changes >= 0.7 * most]
    return min(busy, key=lambda stand: stand.gap, default=None)


def _off_centre(stand: _Stand) -> float:
    x, y, z = inverse(stand.table_from_camera)[:3, 3]
    return float(np.hypot(x, y) / z)


def _lowest_around(disc: _Stand, discs: list[_Stand]) -> _Stand:
    """A disc on the axis of a clearly wider one is part of the object that stands on the wider one."""
    for wider in sorted(discs, key=lambda stand: stand.radius):
        x, y, z = (wider.table_from_camera @ inverse(disc.table_from_camera))[:3, 3]
        if z > 0 and np.hypot(x, y) < 0.015 and disc.radius < 0.85 * wider.radius:
            disc = wider
    return disc


def _without_table(frames: Sequence[Frame], motion: Motion, patches: Sequence[Patch]) -> Setup:
    """A ball around whatever changes. The axis is left to registration."""
    if motion.typical_count(motion.moving) < FEWEST_CHANGES:
        raise ScanError(NOTHING_TURNS)
    points = motion.points
    busiest = _busiest(points[:, [0, 2]], None)
    assert busiest
    (x, z), radius = busiest
    points = points[np.hypot(points[:, 0] - x, points[:, 2] - z) < radius]
    low, high = np.quantile(points, (0.005, 0.995), axis=0)
    reach = float(np.linalg.norm(high - low)) / 2
    table = Table(rigid(translation=-(low + high) / 2), reach)
    for patch in patches:
        still = motion.camera.rays[patch.mask] * motion.background[patch.mask, None]
        if 0 < np.mean(np.linalg.norm(still - (low + high) / 2, axis=1) < 1.5 * reach) < 0.5:  # it would be meshed too
            raise ScanError(
                "The object cannot be told from the surface under it: raise the sensor, or bring it nearer."
            )
    depth = frames[0].depth
    bends = (depth[:, :-4] - 2 * depth[:, 2:-2] + depth[:, 4:])[np.abs(depth[:, 2:-2] - z) < radius]
    noise = max(spread(bends) / np.sqrt(6) if len(bends) else 0, frames[0].calibration.depth_unit / 2)
    return Setup(frames[0].calibration, table, has_plate=False, is_disc=False, seen_turning=True, noise=noise)
