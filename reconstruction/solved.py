"""One scan, registered, meshed and checked by itself."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from geometry.mesh import Mesh
from geometry.table import Table
from reconstruction import verdict
from reconstruction.attempts import best_attempt
from reconstruction.coloring import vertex_colors
from reconstruction.cutout import Cutout, PosedView
from reconstruction.fit import ViewFit
from reconstruction.meshing.solid import Solid
from reconstruction.recipe import Recipe
from reconstruction.scan_setup import Setup
from reconstruction.stages import Stages


@dataclass(frozen=True, eq=False)
class Solved:
    """One scan, or several that are merged. The first one's axis is z, and its table is z = 0."""

    solid: Solid
    views: list[PosedView]
    """Those that are not left out."""
    fits: list[ViewFit]
    object_from_camera: np.ndarray
    """(views, 4, 4), also of those left out."""
    angles: np.ndarray
    """Each from its scan's first view."""
    first_angle: float
    """The angle of the first view, where that of the table's own frame is 0."""
    left_out: dict[int, str]
    table: Table
    ends: tuple[PosedView, PosedView]
    """The first scan's last and first view."""
    meshed: bool = True
    """False if the solid was made from other views, and these were only checked against it."""

    def colored_mesh(self) -> Mesh:
        mesh = self.solid.mesh
        return replace(mesh, colors=vertex_colors(mesh, self.views, [fit.drawn for fit in self.fits]))


def solve(cutouts: Sequence[Cutout], setup: Setup, leave_out: Iterable[int], recipe: Recipe, stages: Stages) -> Solved:
    verdict.check_view_count(len(cutouts))
    chosen = dict.fromkeys(leave_out, "the recipe leaves it out")
    attempt, misfits = best_attempt(cutouts, set(chosen), setup, recipe, stages)
    poses, views = attempt.poses, attempt.views
    verdict.check_model(attempt.solid, attempt.fits, views, poses.angles, setup, base_guessed=attempt.base_guessed)
    verdict.check_print(smeared=poses.smeared)
    return Solved(
        solid=attempt.solid,
        views=views,
        fits=list(attempt.fits.values()),
        object_from_camera=poses.object_from_camera,
        angles=poses.angles - poses.angles[0],
        first_angle=float(poses.angles[0]),
        left_out=misfits | chosen,
        table=replace(setup.table, table_from_camera=poses.table_from_camera),
        ends=(views[-1], views[0]),
    )
