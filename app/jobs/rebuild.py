"""Making an object's model from its scans."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from app.jobs.reconstruct import model_of
from dataset.project.models import ModelVersion
from dataset.project.new_models import add_model
from dataset.project.objects import ProjectObject
from dataset.project.scans import Scan
from geometry.errors import InputError, ScanError
from geometry.progress import Progress, silent
from reconstruction.cutout import Cutout
from reconstruction.model import Model, Report
from reconstruction.pipeline import Stages, make_model
from reconstruction.recipe import Recipe
from reconstruction.setup import Setup


@dataclass(frozen=True, eq=False)
class Segmented:
    """A scan's views as they were cut out while the table turned."""

    setup: Setup
    recipe: Recipe
    cutouts: list[Cutout]


@dataclass(frozen=True)
class Built:
    version: ModelVersion
    report: Report


def build_model(
    thing: ProjectObject,
    segmented: Mapping[int, Segmented] | None = None,
    recipe: Recipe | None = None,
    object_from_model: np.ndarray | None = None,
    progress: Progress = silent,
) -> Built:
    """Add a version of the model. It needs no rig, so the next scan can run meanwhile.

    `segmented` saves decoding the scans that it holds. A `recipe` becomes the object's own if the model succeeds.
    """
    used = recipe or thing.recipe()
    inputs = thing.inputs(used)
    if not (scans := [scan for scan in thing.scans() if scan.id in inputs.scans]):
        raise InputError(f'"{thing.record().name}" has no finished scan to make a model from: scan it.')
    model, views = model_from_scans(scans, used, segmented or {}, progress)
    progress("Saving the model", 0, 1)
    version = add_model(thing, model, views, inputs, object_from_model)
    if recipe:
        thing.set_recipe(recipe)
    return Built(version, model.report)


def model_from_scans(
    scans: Sequence[Scan], recipe: Recipe, segmented: Mapping[int, Segmented], progress: Progress = silent
) -> tuple[Model, dict[int, int]]:
    """The model of the latest revolution's finest scan, and the number of views that it poses for each scan's id."""
    latest = scans[-1].record().revolution
    together = [scan for scan in scans if scan.record().revolution == latest]
    scan = min(together, key=_pixel_width) if len(together) > 1 else together[0]
    live = segmented.get(scan.id)
    if live and live.recipe == recipe:
        try:
            model = make_model(live.cutouts, live.setup, recipe, Stages(progress))
        except ScanError as error:
            raise ScanError(f"{scan.folder}: {error}") from error
    else:
        model = model_of(scan.views(), recipe, progress)
    return model, {scan.id: model.report.views}


def _pixel_width(scan: Scan) -> float:
    """Of a depth pixel at the table, or failing that at the middle of the picture."""
    views = scan.views()
    if table := views.rig.table():
        distance = float(np.linalg.norm(table.table_from_camera[:3, 3]))
    else:
        depth = views[0].frame.depth
        height, width = depth.shape
        middle = depth[height // 3 : -height // 3, width // 3 : -width // 3]
        distance = float(np.median(middle[middle > 0])) if middle.any() else np.inf
    return distance / views.calibration.depth.fx
