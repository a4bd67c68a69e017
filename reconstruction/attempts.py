"""Registering, meshing and checking one scan, until the views in it fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from geometry.errors import ScanError
from geometry.threads import in_parallel
from geometry.transforms import rigid
from reconstruction import verdict
from reconstruction.base import HIDDEN_TABLE, base_height
from reconstruction.cutout import Cutout, PosedView
from reconstruction.fit import ViewFit, fit_of
from reconstruction.meshing.solid import Solid, make_solid
from reconstruction.recipe import Recipe
from reconstruction.registration.register import Poses, register
from reconstruction.scan_setup import Setup
from reconstruction.stages import Stages

MOST_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Attempt:
    poses: Poses
    views: list[PosedView]
    solid: Solid
    fits: dict[int, ViewFit]
    base_guessed: bool
    """Whether the object was found to stand above the survey's plane, on a table that it hides."""


def best_attempt(
    cutouts: Sequence[Cutout], chosen: set[int], setup: Setup, recipe: Recipe, stages: Stages
) -> tuple[Attempt, dict[int, str]]:
    """Try again without the views that do not fit, and with looser poses if none fits well. Also gives those views."""
    misfits = verdict.unusable_views(cutouts)
    # Where the table was only guessed, loose poses would hide the guess's error, and the turntable would be meshed too.
    may_loosen = recipe.registration.method == "joint" and not setup.table_guessed
    for rounds_left in reversed(range(MOST_ROUNDS)):
        verdict.check_enough_left(len(misfits.keys() - chosen), len(cutouts))
        used = [index for index in range(len(cutouts)) if index not in misfits.keys() | chosen]
        attempt = _attempt(cutouts, used, setup, recipe, stages, loosely=False)
        more = verdict.misfit_views(attempt.fits)
        only_a_few = rounds_left == MOST_ROUNDS - 1 and 0 < len(more) <= len(used) / 6
        if may_loosen and not (only_a_few or attempt.poses.smeared) and (more or verdict.doubtful(attempt.fits)):
            loose = _attempt(cutouts, used, setup, recipe, stages, loosely=True)
            if verdict.clearly_better(loose.fits, attempt.fits) or (more and verdict.fit_well(loose.fits)):
                attempt, more = loose, verdict.misfit_views(loose.fits)
        if not (more and rounds_left):
            break
        misfits |= more
    return attempt, misfits


def _attempt(
    cutouts: Sequence[Cutout], used: list[int], setup: Setup, recipe: Recipe, stages: Stages, *, loosely: bool
) -> Attempt:
    verdict.check_view_count(len(used))
    stages.start("register", "Registering the views")
    poses = register(cutouts, used, setup, recipe.registration, loosely=loosely)
    views = [PosedView(cutouts[index], poses.object_from_camera[index]) for index in used]
    if height := base_height(views, setup):
        views = [view.stood_on(height) for view in views]
        if min(np.count_nonzero(view.cutout.mask) for view in views) < verdict.FEWEST_PIXELS:
            raise ScanError(HIDDEN_TABLE)
        poses = replace(poses, object_from_camera=rigid(translation=(0, 0, -height)) @ poses.object_from_camera)
    stages.start("mesh", "Meshing")
    solid = make_solid(views, recipe, on_table=True)
    stages.start("check", "Checking the model")
    fits = dict(zip(used, in_parallel(lambda view: fit_of(solid.mesh, view), views), strict=True))
    return Attempt(poses, views, solid, fits, bool(height) and setup.table_guessed)
