"""What the worker's process does for these tabs."""

from pathlib import Path
from typing import TYPE_CHECKING

from app.jobs.texture import lacks_texture, make_texture
from app.jobs.traits import propose_symmetries
from app.window.child import Link
from dataset.project.parts import read_parts
from dataset.project.project import Project
from geometry.mesh import Mesh
from geometry.parts import Parts
from geometry.textured import TexturedMesh

if TYPE_CHECKING:
    from geometry.symmetry_search import Found


def texture(project: Path, id: int, link: Link) -> None:
    if lacks_texture(thing := Project(project).object(id)):
        make_texture(thing, link)


def textured(project: Path, id: int, version: int, link: Link) -> TexturedMesh | None:
    return Project(project).object(id).model_numbered(version).textured()


def symmetries(project: Path, id: int, link: Link) -> "Found":
    return propose_symmetries(Project(project).object(id))


def stored_parts(project: Path, id: int, version: int, link: Link) -> Parts | None:
    thing = Project(project).object(id)
    return read_parts(thing, thing.model_numbered(version))


def proposed_parts(mesh: Mesh, link: Link) -> Parts:
    from geometry.part_search import propose_parts

    return propose_parts(mesh)
