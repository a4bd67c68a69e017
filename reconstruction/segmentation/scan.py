"""Cutting the object out of every view of a finished scan."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from geometry.frame import Frame, View
from geometry.planes import Plane
from geometry.table import Table
from geometry.threads import in_parallel
from geometry.transforms import unit
from reconstruction import verdict
from reconstruction.cutout import Cutout
from reconstruction.recipe import Recipe
from reconstruction.scan_setup import Setup
from reconstruction.segmentation.survey import survey
from reconstruction.segmentation.view import cut_out
from reconstruction.stages import Stages

SURVEYED_VIEWS = 11
"""A prime, so that a box or a wheel does not look the same in all of them."""


def surveyed_views(count: int) -> list[int]:
    return sorted({count * each // SURVEYED_VIEWS for each in range(SURVEYED_VIEWS)})


def segment_scan(
    views: Sequence[View], recipe: Recipe, empty: Frame | None, table: Table | None, stages: Stages
) -> tuple[Setup, list[Cutout]]:
    verdict.check_view_count(len(views))
    stages.start("survey", "Finding the table")
    spread = surveyed_views(len(views))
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


def _stated_table(recipe: Recipe, table: Table | None) -> Table | None:
    """The recipe's centre and normal go before the scan's own calibration."""
    if not (recipe.registration.centre_mm and recipe.registration.normal):
        return table
    centre, normal = np.array(recipe.registration.centre_mm) / 1000, unit(np.array(recipe.registration.normal))
    table_from_camera = Plane.through(centre, normal).frame_at(centre)
    return replace(table, table_from_camera=table_from_camera) if table else Table(table_from_camera)
