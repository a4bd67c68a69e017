"""turnscan import."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from app.commands.options import Category, Parent, ProjectPath, RecipeChoice, Tags
from app.commands.rebuild import build_and_show
from app.commands.results import model_result, scene_result, show
from app.console import AsJson, progress_shown
from geometry.errors import InputError


def import_(
    project_path: ProjectPath,
    source: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="A plain scan folder, a folder of them, or a mesh file.")
    ],
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="The folder's or file's own if not given.")] = None,
    category: Category = None,
    parent: Parent = None,
    into: Annotated[int | None, typer.Option("--object", metavar="ID", help="Add to this object.")] = None,
    scene: Annotated[bool, typer.Option("--scene", help="The views are the frames of a scene.")] = False,
    tags: Tags = None,
    unit: Annotated[Literal["m", "cm", "mm", "in"] | None, typer.Option(help="A mesh's unit.")] = None,
    recipe: RecipeChoice = None,
    as_json: AsJson = False,
) -> None:
    """Copy scans or a mesh into a project, and make their models.

    \b
    Example:
      turnscan import kitchen scans/mug --category tableware
    """
    from app.jobs import importing
    from dataset.project.project import Project
    from geometry.formats import meshes
    from reconstruction.recipe import load_recipe

    if (scene and (category or parent or into or recipe or source.is_file())) or (tags and not scene):
        raise InputError(
            "--scene goes with a folder, --name and --tag, and the other options with objects: choose one."
        )
    if source.is_file():
        if unit is None:
            likely = meshes.guess_unit(mesh := meshes.read_mesh(source))
            size = meshes.size_text(mesh, likely)
            raise InputError(f"{source} does not state its unit: add `--unit {likely}` if it measures {size}.")
        project = Project.open_or_create(project_path)
        target = (name or source.stem) if into is None else project.object(into)
        show([model_result(importing.import_mesh(project, source, unit, target, category, parent))], as_json)
        return

    chosen, revolutions = load_recipe(recipe) if recipe else None, importing.find_scans(source)
    if len(revolutions) > 1 and (name or into):
        raise InputError(f"{source} holds {len(revolutions)} scans: import them one by one to name them.")
    project = Project.open_or_create(project_path)
    names = [name] if name else importing.suggested_names(revolutions)
    results, things = [], []
    with progress_shown() as progress:
        for scans, title in zip(revolutions, names, strict=True):
            if scene:
                results.append(scene_result(importing.import_scene(project, scans, title, tags or (), progress)))
            else:
                target = title if into is None else project.object(into)
                things.append(importing.import_scans(project, scans, target, category, parent, progress))
    if scene:
        show(results, as_json)
    else:
        build_and_show(things, chosen, as_json)
