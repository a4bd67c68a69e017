"""The per-view stages. They need only a setup and a recipe, so they can follow a live scan or a slider."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from geometry.camera import Box
from geometry.color_mapping import color_on_depth, cropped
from geometry.frame import Frame, View
from geometry.masks import opened
from geometry.planes import Plane
from geometry.surface import fit_surface, flying_pixels
from reconstruction.cutout import Cutout
from reconstruction.recipe import Recipe
from reconstruction.registration.marks import rings
from reconstruction.scan_setup import Setup
from reconstruction.segmentation import filters
from reconstruction.segmentation.above_table import above_table, locate
from reconstruction.segmentation.blind_parts import blind_parts, reach_of
from reconstruction.segmentation.gaps import Gaps, projector_of
from reconstruction.segmentation.prints import print_of
from reconstruction.segmentation.region import Region


def cut_out(view: View, setup: Setup, recipe: Recipe) -> Cutout:
    region = region_of(view.frame, setup, recipe)
    *_, (_, mask) = sift(region, setup, recipe)
    blind = blind_parts(region, mask, setup)
    tight = Box.of(mask if blind is None else mask | (blind != 0))
    box = tight.grown(8 + max(tight.right - tight.left, tight.bottom - tight.top) // 10, mask.shape)
    readings = region.frame.depth[mask]
    near, far = (readings.min(), readings.max()) if len(readings) else (setup.distance, setup.distance)
    frame = cropped(region.frame, box, 0.9 * near, 1.1 * far)
    frame = replace(frame, color=frame.color.copy(), depth=frame.depth.copy())  # or the whole images would stay alive
    kept, colors, has_color = (image[box.slices].copy() for image in (mask, region.colors, region.has_color))
    rays = region.rays[box.slices]
    surface = fit_surface(frame.depth, kept, frame.calibration.depth, rays, _jump(setup, recipe))
    kept &= surface.depth > 0
    height, width = view.frame.depth.shape
    left, top, right, bottom = np.add(tight, 2 * region.box[:2])
    return Cutout(
        frame=frame,
        rays=rays,
        mask=kept,
        surface=surface,
        colors=colors,
        has_color=has_color,
        print=print_of(colors, kept & has_color, surface.facing, setup.pixel),
        noise=setup.noise,
        pixel=setup.pixel,
        angle=view.angle,
        table_from_camera=region.table_from_camera,
        marks=rings(region, mask, setup) if setup.is_disc else None,
        projector=projector_of(setup.baselines),
        shaded=opened(region.gaps.shadows_on(mask, box.slices)),
        blind=None if blind is None else blind[box.slices].copy(),
        blind_reach=0 if blind is None else setup.pixel * reach_of(blind[box.slices], kept),
        clipped=bool(len(readings) and (min(left, top) <= 1 or right >= width - 1 or bottom >= height - 1)),
    )


def region_of(frame: Frame, setup: Setup, recipe: Recipe) -> Region:
    """The part of a frame that holds the table and whatever is over it."""
    table_from_camera, box, near, far = locate(frame, setup, recipe)
    frame, rays = cropped(frame, box, near, far), setup.calibration.depth.rays[box.slices]
    frame = replace(frame, depth=filters.bilateral(np.ascontiguousarray(frame.depth), recipe.bilateral))
    gaps = Gaps.of(frame, rays, Plane.of(table_from_camera).coefficients, setup.baselines)
    return Region(frame, box, rays, table_from_camera, *color_on_depth(frame, rays), gaps)


def sift(region: Region, setup: Setup, recipe: Recipe) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name of each stage that the recipe enables, and the pixels left after it."""
    depth, key = region.frame.depth, recipe.chroma_key.color or setup.table.key_color
    stages = {
        "above_table": lambda mask: mask & above_table(region, setup, recipe.above_table, _jump(setup, recipe)),
        "depth_range": lambda mask: filters.depth_range(depth, mask, recipe.depth_range),
        "bounding_box": lambda mask: filters.bounding_box(region, mask, recipe.bounding_box, setup.has_plate),
        "chroma_key": lambda mask: filters.chroma_key(region.colors, mask, key, recipe.chroma_key.threshold),
        "flying_pixels": lambda mask: mask & ~flying_pixels(depth, mask, _jump(setup, recipe)),
        "statistical_outliers": lambda mask: filters.statistical_outliers(region, mask, recipe.statistical_outliers),
        "radius_outliers": lambda mask: filters.radius_outliers(region, mask, recipe.radius_outliers),
        "clusters": lambda mask: filters.clusters(region, mask, recipe.clusters),
        "cut": lambda mask: filters.cut(depth, mask, recipe.cut),
    }
    mask = depth > 0
    yield "readings", mask
    for name, stage in stages.items():
        if getattr(recipe, name).enabled:
            mask = stage(mask) if mask.any() else mask
            yield name, mask


def _jump(setup: Setup, recipe: Recipe) -> float:
    """The largest step in depth between two neighbouring pixels of one surface."""
    return float(setup.pixel * np.tan(np.radians(recipe.flying_pixels.steepest_deg)) + 2 * setup.noise)
