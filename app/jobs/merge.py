"""Several plain scan folders of one object to one result folder."""

from collections.abc import Mapping
from pathlib import Path

from dataset.scan_folder import ScanFolder
from geometry.errors import ScanError
from geometry.progress import Progress
from reconstruction.cutout import Cutout
from reconstruction.joining.source import Source
from reconstruction.model import Model
from reconstruction.pipeline import merge
from reconstruction.recipe import Recipe
from reconstruction.separation import segment_scan, surveyed_views
from reconstruction.setup import Setup
from reconstruction.stages import Stages


def source_of(scan: ScanFolder, recipe: Recipe) -> Source:
    def segment(stages: Stages) -> tuple[Setup, list[Cutout]]:
        with scan.reading_ahead(surveyed_views(len(scan))):
            return segment_scan(scan, recipe, scan.empty(), scan.rig.table(), stages)

    return Source(len(scan), segment, scan.rig.revolution)


def merged_model(sources: Mapping[int, Source], last: Path, recipe: Recipe, progress: Progress) -> Model:
    """If no scan gives a model, the error is that of the last one, whose folder is given."""
    try:
        return merge(sources, recipe, progress)
    except ScanError as error:
        raise ScanError(f"{last}: {error}") from error
