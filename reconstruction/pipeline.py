"""From views to a model: survey, segment, register, mesh, check, colour."""

from collections.abc import Sequence
from dataclasses import replace

from geometry.frame import Frame, View
from geometry.progress import Progress, silent
from geometry.table import Table
from geometry.transforms import rigid
from reconstruction import verdict
from reconstruction.attempts import best_attempt
from reconstruction.coloring import vertex_colors
from reconstruction.cutout import Cutout
from reconstruction.merging import merged_cloud
from reconstruction.model import Model
from reconstruction.recipe import Recipe
from reconstruction.reporting import report_of
from reconstruction.separation import segment_scan
from reconstruction.setup import Setup
from reconstruction.stages import Stages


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


def make_model(cutouts: Sequence[Cutout], setup: Setup, recipe: Recipe, stages: Stages) -> Model:
    """The model of a scan whose views are already cut out, as they are by the end of a live scan."""
    verdict.check_view_count(len(cutouts))
    chosen = dict.fromkeys(verdict.views_to_leave_out(recipe, len(cutouts)), "the recipe leaves it out")
    attempt, misfits = best_attempt(cutouts, set(chosen), setup, recipe, stages)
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
