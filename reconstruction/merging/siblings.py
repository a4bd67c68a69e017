"""Scans that several calibrated sensors took of one revolution. They share the table's frame, so need no search."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from geometry.errors import ScanError
from geometry.threads import in_parallel
from geometry.transforms import turn_about_z
from reconstruction import verdict
from reconstruction.cutout import Cutout, PosedView
from reconstruction.fit import fit_of
from reconstruction.recipe import Recipe
from reconstruction.registration.register import register
from reconstruction.scan_setup import Setup
from reconstruction.solved import Solved
from reconstruction.stages import Stages

CHECKED_VIEWS, CHECKED_PIXELS = 8, 4000
LEAST_LIKENESS = 0.8
"""The correlation of the two sensors' colours on the object, unless it is plain."""
PLAIN = 12


def solve_beside(
    first: Solved, cutouts: Sequence[Cutout], setup: Setup, leave_out: Collection[int], recipe: Recipe, stages: Stages
) -> Solved | None:
    """The scan posed on the first one's solid. None if it does not simply fit there, and must be solved alone."""
    if not setup.axis_known or leave_out or first.left_out or len(cutouts) != len(first.views):
        return None
    stages.start("register", "Registering the views")
    try:
        if verdict.unusable_views(cutouts):
            return None
        poses = register(cutouts, list(range(len(cutouts))), setup, recipe.registration, loosely=False)
    except ScanError:
        return None
    # Each scan's angles may all be off by a little, which the other's show.
    posed = turn_about_z(np.mean(poses.angles - first.angles) - first.first_angle) @ poses.object_from_camera
    views = list(map(PosedView, cutouts, posed))
    fits = list(in_parallel(lambda view: fit_of(first.solid.mesh, view), views))
    pairs = list(zip(first.views, views, strict=True))[:: len(views) // CHECKED_VIEWS or 1]
    if not (verdict.fit_well(dict(enumerate(fits))) and same_print(pairs)):
        return None
    if np.median([fit.residual for fit in fits]) > setup.noise + np.median([fit.residual for fit in first.fits]):
        return None
    angles = poses.angles - poses.angles[0]
    return replace(first, views=views, fits=fits, object_from_camera=posed, angles=angles, meshed=False)


def same_print(pairs: Sequence[tuple[PosedView, PosedView]]) -> bool:
    """Shape cannot tell whether a round object is turned the same way in both views of each pair."""
    ours, theirs = [], []
    for one, other in pairs:
        pixels = one.cutout.pixels(CHECKED_PIXELS // len(pairs))
        there, depths = one.as_seen_by(other, pixels)
        shared = (np.abs(other.cutout.surface.depth.take(there) - depths) < 0.005) & other.cutout.has_color.take(there)
        shared &= (other.cutout.surface.trust.take(there) > 0.5) & one.cutout.has_color.take(pixels)
        ours.append(one.cutout.colors.reshape(-1, 3)[pixels[shared]])
        theirs.append(other.cutout.colors.reshape(-1, 3)[there[shared]])
    if sum(map(len, ours)) < 200:
        return False
    one_print, other_print = ((each - each.mean(0)).ravel() for each in (np.vstack(ours), np.vstack(theirs)))
    return bool(one_print.std() < PLAIN or np.corrcoef(one_print, other_print)[0, 1] > LEAST_LIKENESS)
