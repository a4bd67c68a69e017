"""Scans that several calibrated sensors took of one revolution. They share the table's frame, so need no search."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from geometry.errors import ScanError
from geometry.transforms import turn_about_z
from reconstruction.context import ScanContext
from reconstruction.diagnosis import verdict
from reconstruction.recipe import Recipe
from reconstruction.registration.register import register
from reconstruction.solved import Solved, fits_of
from reconstruction.stages import Stages
from reconstruction.views import PosedView, SegmentedView

CHECKED_VIEWS, CHECKED_PIXELS = 8, 4000
LEAST_LIKENESS = 0.8
"""The correlation of the two sensors' colours on the object, unless it is plain."""
PLAIN = 12


def solve_beside(
    first: Solved,
    segmented: Sequence[SegmentedView],
    context: ScanContext,
    leave_out: Collection[int],
    recipe: Recipe,
    stages: Stages,
) -> Solved | None:
    """The scan posed on the first one's solid. None if it does not simply fit there, and must be solved alone."""
    if not context.axis_known or leave_out or first.left_out or len(segmented) != len(first.views):
        return None
    stages.start("register", "Registering the views")
    try:
        if verdict.unusable_views(segmented):
            return None
        poses = register(segmented, list(range(len(segmented))), context, recipe.registration)
    except ScanError:
        return None
    # Each scan's angles may all be off by a little, which the other's show.
    posed = turn_about_z(np.mean(poses.angles - first.angles) - first.first_angle) @ poses.object_from_camera
    views = list(map(PosedView, segmented, posed))
    fits = fits_of(first.solid, views)
    pairs = list(zip(first.views, views, strict=True))[:: len(views) // CHECKED_VIEWS or 1]
    if not (verdict.fit_well(fits) and same_print(pairs)):
        return None
    if np.median([fit.residual for fit in fits]) > context.sensor.noise + np.median(
        [fit.residual for fit in first.fits]
    ):
        return None
    angles = poses.angles - poses.angles[0]
    return replace(first, views=views, fits=fits, object_from_camera=posed, angles=angles, meshed=False)


def same_print(pairs: Sequence[tuple[PosedView, PosedView]]) -> bool:
    """Shape cannot tell whether a round object is turned the same way in both views of each pair."""
    ours, theirs = [], []
    for one, other in pairs:
        pixels = one.segmented.pixels(CHECKED_PIXELS // len(pairs))
        there, depths = one.as_seen_by(other, pixels)
        shared = (np.abs(other.segmented.surface.depth.take(there) - depths) < 0.005) & other.segmented.has_color.take(
            there
        )
        shared &= (other.segmented.surface.trust.take(there) > 0.5) & one.segmented.has_color.take(pixels)
        ours.append(one.segmented.colors.reshape(-1, 3)[pixels[shared]])
        theirs.append(other.segmented.colors.reshape(-1, 3)[there[shared]])
    if sum(map(len, ours)) < 200:
        return False
    one_print, other_print = ((each - each.mean(0)).ravel() for each in (np.vstack(ours), np.vstack(theirs)))
    return bool(one_print.std() < PLAIN or np.corrcoef(one_print, other_print)[0, 1] > LEAST_LIKENESS)
