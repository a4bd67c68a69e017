"""From views to a model: survey, segment, register, mesh, check, colour."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from geometry.frame import Frame, View
from geometry.planes import Plane
from geometry.progress import Progress, silent
from geometry.table import Table
from geometry.threads import in_parallel
from geometry.transforms import rigid, unit
from reconstruction import verdict
from reconstruction.base import base_height
from reconstruction.coloring import vertex_colors
from reconstruction.cutout import Cutout, PosedView
from reconstruction.fit import ViewFit, fit_of
from reconstruction.merging import merged_cloud
from reconstruction.meshing.solid import Solid, make_solid
from reconstruction.model import Model
from reconstruction.recipe import Recipe
from reconstruction.registration.register import Poses, register
from reconstruction.reporting import report_of
from reconstruction.segment import cut_out
from reconstruction.setup import Setup
from reconstruction.survey import survey

SURVEYED_VIEWS = 11
"""A prime, so that a box or a wheel does not look the same in all of them."""
MOST_ROUNDS = 3


class Stages:
    """Reports each stage as it starts, and keeps how long each took."""

    def __init__(self, progress: Progress = silent) -> None:
        self.progress = progress
        self.seconds: dict[str, float] = {}
        self._name, self._activity, self._since = "", "", 0.0

    def start(self, name: str, activity: str = "") -> None:
        now = time.perf_counter()
        if self._name:
            self.seconds[self._name] = round(self.seconds.get(self._name, 0) + now - self._since, 3)
        self._name, self._activity, self._since = name, activity, now
        if name:
            self.step(0, 1)

    def step(self, done: int, total: int) -> None:
        self.progress(self._activity, done, total)


def reconstruct(
    views: Sequence[View],
    recipe: Recipe,
    empty: Frame | None = None,
    table: Table | None = None,
    progress: Progress = silent,
) -> Model:
    """The model of one scan. Each view is asked for once, so `views` may decode them on demand."""
    stages = Stages(progress)
    setup, cutouts = segment_scan(views, recipe, empty, table, stages)
    return make_model(cutouts, setup, recipe, stages)


def segment_scan(
    views: Sequence[View], recipe: Recipe, empty: Frame | None, table: Table | None, stages: Stages
) -> tuple[Setup, list[Cutout]]:
    verdict.check_view_count(len(views))
    stages.start("survey", "Finding the table")
    spread = sorted({len(views) * each // SURVEYED_VIEWS for each in range(SURVEYED_VIEWS)})
    surveyed = dict(zip(spread, in_parallel(views.__getitem__, spread), strict=True))
    setup = survey([view.frame for view in surveyed.values()], empty, _stated_table(recipe, table))

    stages.start("segment", "Separating the object")

    def cut(index: int) -> Cutout:
        return cut_out(surveyed.pop(index) if index in surveyed else views[index], setup, recipe)

    cutouts: list[Cutout] = []
    for cutout in in_parallel(cut, range(len(views))):
        cutouts.append(cutout)
        stages.step(len(cutouts), len(views))
    return setup, cutouts


def make_model(cutouts: Sequence[Cutout], setup: Setup, recipe: Recipe, stages: Stages) -> Model:
    """The model of a scan whose views are already cut out, as they are by the end of a live scan."""
    verdict.check_view_count(len(cutouts))
    chosen = dict.fromkeys(verdict.views_to_leave_out(recipe, len(cutouts)), "the recipe leaves it out")
    attempt, misfits = _best_attempt(cutouts, set(chosen), setup, recipe, stages)
    verdict.check_model(attempt.solid.mesh, attempt.fits, attempt.views, attempt.poses.angles, setup)

    stages.start("color", "Colouring")
    solid, views, fits = attempt.solid, attempt.views, list(attempt.fits.values())
    mesh = replace(solid.mesh, colors=vertex_colors(solid.mesh, views, [fit.drawn for fit in fits]))
    cloud = solid.cloud or merged_cloud(views, [fit.explained for fit in fits], recipe, solid.spacing)
    stages.start("")

    low, high = mesh.bounds
    centred = rigid(translation=[*-(low + high)[:2] / 2, -low[2]])
    report = report_of(solid, views, fits, attempt.poses.angles, misfits | chosen, recipe, stages.seconds)
    table = replace(setup.table, table_from_camera=attempt.poses.table_from_camera)
    poses = centred @ attempt.poses.object_from_camera
    return Model(mesh.transformed(centred), cloud.transformed(centred), solid.seen, solid.errors, poses, table, report)


@dataclass(frozen=True, eq=False)
class _Attempt:
    poses: Poses
    views: list[PosedView]
    solid: Solid
    fits: dict[int, ViewFit]


def _best_attempt(
    cutouts: Sequence[Cutout], chosen: set[int], setup: Setup, recipe: Recipe, stages: Stages
) -> tuple[_Attempt, dict[int, str]]:
    """Try again without the views that do not fit, and with looser poses if none fits well. Also gives those views."""
    misfits, loosely = verdict.unusable_views(cutouts), False
    for rounds_left in reversed(range(MOST_ROUNDS)):
        verdict.check_enough_left(len(misfits.keys() - chosen), len(cutouts))
        used = [index for index in range(len(cutouts)) if index not in misfits.keys() | chosen]
        attempt = _attempt(cutouts, used, setup, recipe, stages, loosely=loosely)
        if not loosely and recipe.registration.method == "joint" and verdict.doubtful(attempt.fits):
            loose = _attempt(cutouts, used, setup, recipe, stages, loosely=True)
            if loosely := verdict.clearly_better(loose.fits, attempt.fits):
                attempt = loose
        more = verdict.misfit_views(attempt.fits)
        if not (more and rounds_left):
            break
        misfits |= more
    return attempt, misfits


def _attempt(
    cutouts: Sequence[Cutout], used: list[int], setup: Setup, recipe: Recipe, stages: Stages, *, loosely: bool
) -> _Attempt:
    verdict.check_view_count(len(used))
    stages.start("register", "Registering the views")
    poses = register(cutouts, used, setup, recipe.registration, loosely=loosely)
    views = [PosedView(cutouts[index], poses.object_from_camera[index]) for index in used]
    if height := base_height(views, setup, on_turntable=poses.on_turntable):
        views = [view.stood_on(height) for view in views]
        poses = replace(poses, object_from_camera=rigid(translation=(0, 0, -height)) @ poses.object_from_camera)
    stages.start("mesh", "Meshing")
    solid = make_solid(views, recipe, on_table=True)
    stages.start("check", "Checking the model")
    fits = dict(zip(used, in_parallel(lambda view: fit_of(solid.mesh, view), views), strict=True))
    return _Attempt(poses, views, solid, fits)


def _stated_table(recipe: Recipe, table: Table | None) -> Table | None:
    """The recipe's centre and normal go before the scan's own calibration."""
    if not (recipe.registration.centre_mm and recipe.registration.normal):
        return table
    centre, normal = np.array(recipe.registration.centre_mm) / 1000, unit(np.array(recipe.registration.normal))
    table_from_camera = Plane.through(centre, normal).frame_at(centre)
    return replace(table, table_from_camera=table_from_camera) if table else Table(table_from_camera)
