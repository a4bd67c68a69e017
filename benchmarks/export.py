"""Each export's time against just encoding and writing its files, and its memory as a project grows tenfold.

    python -m benchmarks.export [time|memory] [FORMAT...]

Times are CPU seconds over all cores, after a first export has loaded the libraries. The memory part needs Linux.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from app.jobs.export import export_project
from app.jobs.rebuild import build_model
from app.jobs.scan import take_scan
from capture.scanning import Plan
from capture.virtual.objects import built_in
from capture.virtual.settings import CARMINE, KINECT2
from dataset.export.paper_records import labels_text
from dataset.files import write_file
from dataset.project.annotations import AnnotationFile, read_annotations
from dataset.project.new_models import add_mesh
from dataset.project.project import Project
from geometry.formats import images
from geometry.formats.pcd import cloud_pcd, read_pcd
from geometry.formats.ply import cloud_ply
from geometry.threads import in_parallel
from tests.app.rigs import small_rig
from tests.labelled_project import THINGS, label_truly, project_with_models, true_mesh, virtual_scene

FORMATS = ("paper", "bop", "coco", "yolo", "kitti")
BATCH = 60
PEAK = """
import sys, pathlib
from app.jobs.export import export_project
from dataset.project.project import Project
export_project(Project(pathlib.Path(sys.argv[1])), sys.argv[2], pathlib.Path(sys.argv[3]))
print(pathlib.Path("/proc/self/status").read_text())
"""


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def full_size_project(path: Path) -> Project:
    """The paper's sensors: a scan of 24 views and a scene of 8 moments, by each."""
    project = project_with_models(path)
    label_truly(project, *virtual_scene(project, "Clutter", moments=8, resolution=1))
    with small_rig(built_in("robot").at(0.02), sensors=(KINECT2, CARMINE), resolution=1) as rig:
        thing = project.add_object("Scanned robot")
        build_model(thing, take_scan(thing, rig, Plan(views=24, averaged=1, settle=0)).segmented)
    return project


def encoder(path: Path) -> Callable[[], bytes]:
    """What makes this file from arrays that are in memory already. Small and raw files need no encoding."""
    if path.suffix == ".png":
        return partial(images.png, cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
    if path.suffix == ".pcd":
        content = read_pcd(path)
        return partial(cloud_pcd, content.cloud, content.labels, normals=False)
    if path.suffix == ".ply" and path.stem != "mesh" and not path.stem.startswith("obj_"):
        beside = path.with_suffix(".pcd") if path.stem == "cloud" else path.parents[1] / f"pcd/{path.stem}.pcd"
        return partial(cloud_ply, read_pcd(beside).cloud)
    if path.name.startswith("labels_"):
        return partial(labels_text, np.loadtxt(path, np.int32).clip(0))
    return partial(bytes, path.read_bytes())


def just_writing(export: Path, target: Path) -> float:
    files, total = [path for path in sorted(export.rglob("*")) if path.is_file()], 0.0

    def write(batch: dict[Path, Callable[[], bytes]]) -> None:
        list(in_parallel(lambda path: write_file(target / path.relative_to(export), batch[path]()), batch))

    for start in range(0, len(files), BATCH):
        total += seconds(partial(write, {path: encoder(path) for path in files[start : start + BATCH]}))
    return total


def report_times(folder: Path, formats: list[str]) -> None:
    project = full_size_project(folder / "project")
    for format in formats:
        export_project(project, format, folder / "warm")
        first, again = (seconds(partial(export_project, project, format, folder / "out")) for _ in range(2))
        floor = just_writing(folder / "out", folder / "floor")
        print(f"{format:6} {first:5.1f} s, {first / floor:.2f}x the {floor:.1f} s of just writing; again {again:.1f} s")
        for name in ("warm", "out", "floor"):
            shutil.rmtree(folder / name)


def grown_project(path: Path, objects: int, scenes: int) -> Project:
    """One small scene over and over, each time with the next three objects."""
    project = project_with_models(path)
    first, sights = virtual_scene(project, "Clutter", resolution=0.5, sensors=(CARMINE,))
    label_truly(project, first, sights)
    for number in range(len(THINGS), objects):
        add_mesh(project.add_object(f"Copy {number}"), true_mesh(THINGS[number % len(THINGS)]), "copy.ply")
    labels = read_annotations(first)
    for number in range(1, scenes):
        scene, shift = project.add_scene(f"Copy {number}", "frame"), number * len(THINGS) % objects
        shutil.copytree(first.folder / "frames", scene.folder / "frames")
        others = (each.changed(object=each.object + shift, basis=None) for each in labels.instances)
        AnnotationFile(scene).save(labels.with_instances(*others))
    return project


def report_memory(folder: Path, formats: list[str]) -> None:
    projects = [grown_project(folder / f"{objects}", objects, scenes) for objects, scenes in ((3, 20), (30, 200))]
    for format in formats:
        peaks = []
        for project in projects:
            command = [sys.executable, "-c", PEAK, project.path, format, folder / "out"]
            status = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            peaks.append(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024)
            shutil.rmtree(folder / "out")
        print(f"{format:6} peak {peaks[0]:.0f} MB, then {peaks[1]:.0f} MB: {peaks[1] / peaks[0]:.2f}x")


if __name__ == "__main__":
    parts = {"time": report_times, "memory": report_memory}
    for name in [name for name in parts if name in sys.argv] or parts:
        with tempfile.TemporaryDirectory() as temporary:
            parts[name](Path(temporary), [each for each in FORMATS if each in sys.argv] or list(FORMATS))
