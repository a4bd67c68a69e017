"""The pages, in the order of the rail. One line adds one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PageEntry:
    title: str
    icon: str
    tip: str
    page: str
    """`module:Class` of a `Page` that takes the state. It is imported late, so that the window opens quickly."""
    needs_project: bool = True


PAGES = [
    PageEntry("Start", "home", "Make or open a project", "app.window.start:StartPage", needs_project=False),
    PageEntry("Label", "label", "Give the objects in a scene masks and poses", "app.window.annotate.page:AnnotatePage"),
    PageEntry("Dataset", "dataset", "Split, check, export and import", "app.window.dataset.page:DatasetPage"),
]
