"""The whole job on the virtual rig: calibrate, scan a few objects, and capture them together as a scene."""

from dataclasses import dataclass, replace
from pathlib import Path

from app.jobs.rebuild import build_model
from app.jobs.scan import take_scan
from app.jobs.scene import capture_revolution
from app.jobs.virtual import CLUTTER, calibrated_rig, clutter
from capture.rig import open_rig
from capture.scanning import Plan
from capture.virtual.objects import built_in
from capture.virtual.rig import VirtualRig
from capture.virtual.settings import CARMINE, KINECT2, RigSettings
from dataset.project.objects import ProjectObject
from dataset.project.project import Project
from dataset.project.scenes import Scene
from geometry.errors import ScanError
from geometry.progress import Progress, silent

OBJECT_PLAN, SCENE_PLAN = Plan(views=24, averaged=1, settle=0), Plan(views=12, averaged=1, settle=0)
SCENE = "Virtual clutter"

_HALF_COLOR = replace(KINECT2.calibration, color=KINECT2.calibration.color.resized(960, 540))
RIG = RigSettings(sensors=(replace(KINECT2, calibration=_HALF_COLOR), CARMINE))
"""The paper's, with smaller colour images: full HD would double the demo's time and size."""


@dataclass(frozen=True)
class Demo:
    project: Project
    objects: list[ProjectObject]
    scene: Scene


def run_demo(path: Path, settings: RigSettings = RIG, progress: Progress = silent) -> Demo:
    """What an earlier run finished is kept, with any labels that were added to it."""
    project, virtual = Project.open_or_create(path), VirtualRig(settings)
    things = {name: _object(project, name) for name in CLUTTER}
    unscanned = {name: thing for name, thing in things.items() if not thing.model()}
    scene = next((scene for scene in project.scenes() if _is_finished(scene)), None)
    if scene and not unscanned:
        return Demo(project, list(things.values()), scene)

    with open_rig(calibrated_rig(virtual, _titled("Calibration", progress)), virtual=virtual) as rig:
        for name, thing in unscanned.items():
            virtual.put(name)
            titled = _titled(thing.record().name, progress)
            build_model(thing, take_scan(thing, rig, OBJECT_PLAN, progress=titled).segmented, progress=titled)
        if not scene:
            virtual.put(*clutter())
            captured = capture_revolution(project, rig, SCENE, ["demo"], SCENE_PLAN, progress=_titled(SCENE, progress))
            if captured.problem:
                raise ScanError(captured.problem)
            scene = captured.scene
            scene.set_objects(thing.id for thing in things.values())
    return Demo(project, list(things.values()), scene)


def _object(project: Project, name: str) -> ProjectObject:
    title = f"Virtual {name}"
    return next(iter(project.objects_named(title)), None) or project.add_object(title, built_in(name).category)


def _is_finished(scene: Scene) -> bool:
    record = scene.record()
    return record.name == SCENE and bool(record.objects)


def _titled(title: str, progress: Progress) -> Progress:
    return lambda activity, done, total: progress(f"{title}: {activity}", done, total)
