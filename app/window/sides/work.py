"""What the worker's process does for the panel. It is given paths and ids, since a project holds locks."""

from pathlib import Path

from app.jobs import sides
from app.window.child import Link
from dataset.project.project import Project


def next_side(project: Path, id: int, link: Link) -> sides.NextSide:
    return sides.next_side(Project(project).object(id))


def pieces(project: Path, id: int, scan: int, link: Link) -> tuple[sides.Piece, sides.Piece]:
    """The model, and the scan that is to be laid on it."""
    thing = Project(project).object(id)
    return sides.model_piece(thing), sides.scan_piece(thing, scan, link)
