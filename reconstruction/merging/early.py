"""Solving a revolution before its last views are taken, so that only meshing is left for afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from geometry.errors import ScanError
from geometry.transforms import turn_about_z
from reconstruction import verdict
from reconstruction.cutout import Cutout, PosedView
from reconstruction.fit import fit_of
from reconstruction.merging.siblings import same_print, solve_beside
from reconstruction.recipe import Recipe
from reconstruction.scan_setup import Setup
from reconstruction.solved import Solved, solve
from reconstruction.stages import Stages

LATE_SHARE = 1 / 32
STEP_TOLERANCE = np.radians(0.5)
"""A motor is trusted with the late views if each of its earlier steps was this near to what it reported."""
LATE_RESIDUAL = 1.2
"""Of the worst early view's. The late ones had no part in the solid that they are checked against."""


def early_views(planned: int, recipe: Recipe) -> int | None:
    """How many views to solve early. None if even one late view would leave too wide a gap, or the recipe objects."""
    late = int(planned * LATE_SHARE + 0.5)
    return planned - late if late and recipe.registration.method == "joint" and not recipe.views.leave_out else None


def solve_revolution(scans: Mapping[int, tuple[Setup, Sequence[Cutout]]], recipe: Recipe) -> dict[int, Solved]:
    """Each sensor's scan on the solid of the finest one. Nothing unless they all simply fit."""
    (first, (setup, cutouts)), *others = sorted(scans.items(), key=lambda item: item[1][0].pixel)
    try:
        solved = {first: solve(cutouts, setup, (), recipe, Stages())}
    except ScanError:
        return {}
    for id, (setup, cutouts) in others:
        if not (beside := solve_beside(solved[first], cutouts, setup, (), recipe, Stages())):
            return {}
        solved[id] = beside
    return solved


def continued(early: Solved, cutouts: Sequence[Cutout]) -> Solved | None:
    """With the rest of the scan's cutouts, turned on by the motor's steps. None unless they fit there."""
    count, reported = len(early.angles), np.unwrap([cutout.angle or 0 for cutout in cutouts])
    steps = np.diff(reported) * np.sign(early.angles[-1] * (reported[-1] - reported[0]))
    steady = np.abs(np.diff(early.angles) - steps[: count - 1]).max() < STEP_TOLERANCE
    if not steady or early.views[-1].cutout is not cutouts[count - 1]:  # the view was left out, or trimmed
        return None
    onward = np.cumsum(steps[count - 1 :])
    poses = turn_about_z(-onward) @ early.object_from_camera[-1]
    late = list(map(PosedView, cutouts[count:], poses))
    fits = [fit_of(early.solid.mesh, view) for view in late]
    if verdict.misfit_views(dict(enumerate(early.fits + fits))):
        return None
    if max(fit.residual for fit in fits) > LATE_RESIDUAL * max(fit.residual for fit in early.fits):
        return None
    if not same_print([(late[-1], early.views[0])]):
        return None
    return replace(
        early,
        views=early.views + late,
        fits=early.fits + fits,
        object_from_camera=np.concatenate([early.object_from_camera, poses]),
        angles=np.append(early.angles, early.angles[-1] + onward),
        ends=(late[-1], early.views[0]),
        meshed=False,
    )
