"""What the worker's process does for the window. It is given paths and ids, since a project holds locks."""

from contextlib import suppress
from pathlib import Path

from app.jobs import importing
from app.jobs.rebuild import build_model
from app.window.child import Link
from capture.virtual.rig import virtual_scan
from capture.virtual.settings import KINECT2, RigSettings
from dataset.project.project import Project
from geometry.errors import ScanError
from geometry.formats import meshes
from geometry.preview import picture
from reconstruction.pipeline import reconstruct
from reconstruction.recipe import Recipe


def warm_up(link: Link) -> None:
    """Make a small model, so that the first real one waits for no import and no compiler."""
    scan = virtual_scan("mug", 10, KINECT2, RigSettings(resolution=0.5))
    with suppress(ScanError):
        picture(reconstruct(scan.views, Recipe(), scan.empty, scan.table, link).mesh, 0, 0, 32)


def build(project: Path, id: int, recipe: Recipe | None, link: Link) -> None:
    build_model(Project(project).object(id), recipe=recipe, progress=link)


def import_folder(project: Path, folder: Path, link: Link) -> None:
    """Sends the id of each object that it makes."""
    revolutions = importing.find_scans(folder)
    for scans, name in zip(revolutions, importing.suggested_names(revolutions), strict=True):
        link.send(importing.import_scans(Project(project), scans, name, progress=link).id)


def mesh_sizes(path: Path, link: Link) -> dict[str, str]:
    """The mesh's size if it is in each unit, the likeliest first."""
    mesh = meshes.read_mesh(path)
    return {unit: meshes.size_text(mesh, unit) for unit in (meshes.guess_unit(mesh), *meshes.UNITS)}


def import_mesh(project: Path, path: Path, unit: str, link: Link) -> None:
    importing.import_mesh(Project(project), path, unit, path.stem)


def fill_demo(project: Path, link: Link) -> None:
    """Sends word whenever it turns to the next thing."""
    from app.jobs.demo import run_demo  # it brings all of labelling along

    last = ""

    def progress(activity: str, done: int, total: int) -> None:
        nonlocal last
        link(activity, done, total)
        if last != (last := activity.partition(":")[0]):
            link.send(last)

    run_demo(project, progress=progress)
