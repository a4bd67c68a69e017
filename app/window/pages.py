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
    PageEntry("Rig", "rig", "Connect and calibrate the devices", "app.window.rig.page:RigPage", needs_project=False),
    PageEntry("Scan", "scan", "Scan objects on the turntable", "app.window.scan:ScanPage"),
    PageEntry("Library", "library", "Find and manage the objects", "app.window.library:LibraryPage"),
    PageEntry("Inspect", "cube", "Look at a model and its views", "app.window.inspect.page:InspectPage"),
    PageEntry("Adjust", "adjust", "Tune the recipe for a hard object", "app.window.adjust.page:AdjustPage"),
    PageEntry("Scenes", "scenes", "Capture arrangements of objects", "app.window.scenes:ScenesPage"),
    PageEntry("Label", "label", "Give the objects in a scene masks and poses", "app.window.annotate.page:AnnotatePage"),
    PageEntry("Dataset", "dataset", "Split, check, export and import", "app.window.dataset.page:DatasetPage"),
]
