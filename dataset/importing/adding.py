"""Adding a dataset's objects, scenes and labels to a project: all or none, and under their own ids if free."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from capture.sensors.sensor import SensorInfo
from dataset.files import write_file
from dataset.project.annotations import AnnotationFile, model_of
from dataset.project.objects import ProjectObject
from dataset.project.project import RECORD, Project, ProjectRecord
from dataset.project.scenes import Scene, SceneFrame, SceneKind
from dataset.project.store import move, numbered
from dataset.splits import Split, keep_splits
from geometry.formats.stored import read_json
from geometry.frame import View
from labeling.derived import Labeller
from labeling.instances import UNLABELLED, Instance, Layer, Run
from labeling.masks.mask import NOTHING, Mask


@dataclass
class Imported:
    project: Project
    objects: list[ProjectObject] = field(default_factory=list)
    scenes: list[Scene] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    splits: dict[int, Split] = field(default_factory=dict)
    calibration: Path | None = None
    """The camera.json that another program's calibration became."""

    @property
    def unbuilt(self) -> list[ProjectObject]:
        """The objects whose new scans still need a model."""
        return [thing for thing in self.objects if thing.summary().state in ("scanned", "stale")]

    def add_object(self, id: int, name: str, category: str | None = None, parent: str | None = None) -> ProjectObject:
        self._skip_to("objects", id)
        self.objects.append(thing := self.project.add_object(name, category, parent))
        return thing

    def add_scene(self, id: int, name: str, kind: SceneKind = "imported", tags: Iterable[str] = ()) -> Scene:
        self._skip_to("scenes", id)
        self.scenes.append(scene := self.project.add_scene(name, kind, tags))
        return scene

    def _skip_to(self, kind: Literal["objects", "scenes"], id: int) -> None:
        """Count the ids below this one as given out."""
        with self.project.store.locked():
            record = read_json(path := self.project.store.root / RECORD, ProjectRecord)
            if record.last_ids.get(kind, 0) < id - 1:
                write_file(path, record.model_copy(update={"last_ids": record.last_ids | {kind: id - 1}}).as_json())


@contextmanager
def importing_into(project: Project) -> Iterator[Imported]:
    """If the block fails or is cancelled, what it added is removed again."""
    imported = Imported(project)
    try:
        yield imported
        if imported.splits:
            keep_splits(project, imported.splits)
    except BaseException:
        for folder in [each.folder for each in imported.scenes] + [each.folder for each in imported.objects]:
            shutil.rmtree(folder, ignore_errors=True)
        raise


class Stated(NamedTuple):
    """What a dataset says of an instance in one frame."""

    id: int
    object: int
    camera_from_object: np.ndarray | None
    masks: Mapping[Layer, Mask]
    attributes: Mapping[str, str]


class LabelledScene:
    """Fills a new scene. A stated mask is kept as its difference from the one that the pose gives."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._instances: dict[int, Instance] = {}
        self._cameras: dict[int, np.ndarray | None] = {}
        self._meshes: dict = {}

    def add_frame(
        self,
        id: int,
        view: View,
        sensor: SensorInfo,
        place: np.ndarray | None,
        moment: int,
        stated: list[Stated],
        depth_verified: bool = False,
    ) -> None:
        """`place` is scene_from_camera."""
        stored = self.scene.add_frame(view, sensor, place, moment, depth_verified)
        if stored.id < id:
            stored = SceneFrame(stored.store, move(stored.folder, numbered(stored.folder.parent, id)))
        self._cameras[stored.id] = place
        instances = [self._posed(each, stored.id) for each in stated]
        labeller = Labeller(view.frame, stored.id)
        layers: tuple[Layer, ...] = "visible", "full"
        for layer in (layer for layer in layers if any(layer in each.masks for each in stated)):
            derived = {label.id: label.color for label in labeller.labels(instances, self._meshes, self._cameras)}
            for number, each in enumerate(stated):
                if (mask := each.masks.get(layer)) is not None:
                    own = getattr(derived[each.id], layer) if each.id in derived else NOTHING
                    instances[number] = instances[number].drawn(stored.id, mask - own, own - mask, layer)
        self._instances |= {instance.id: instance for instance in instances}

    def finish(self, *, done: bool) -> None:
        AnnotationFile(self.scene).save(UNLABELLED.with_instances(*self._instances.values()).changed(done=done))

    def _posed(self, stated: Stated, frame: int) -> Instance:
        """A pose that follows from an earlier one by the cameras' places joins its run."""
        instance = self._instances.get(stated.id) or Instance(
            id=stated.id, object=stated.object, method="imported", accepted_by="source", attributes=stated.attributes
        )
        if (pose := stated.camera_from_object) is None:
            return instance
        if stated.object not in self._meshes:
            self._meshes[stated.object] = model_of(self.scene, stated.object).mesh()
        if instance.runs:
            *earlier, last = instance.runs
            if (carried := last.pose(frame, self._cameras)) is not None and np.allclose(carried, pose, 0, 1e-6):
                return instance.changed(runs=[*earlier, last.changed(frames=[*last.frames, frame])])
        return instance.changed(runs=[*instance.runs, Run.of([frame], frame, pose)])
