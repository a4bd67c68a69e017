"""Bringing plain scan folders and meshes into a project. The originals are only read."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

from app.jobs.reconstruct import result_names
from capture.sensors.sensor import SensorInfo
from dataset.files import write_files
from dataset.project.new_models import add_mesh
from dataset.project.objects import ProjectObject
from dataset.project.project import Project
from dataset.project.scans import ScanRecord, TakenView, first_files
from dataset.project.scenes import Scene
from dataset.scan_folder import ScanFolder, angles_text
from geometry.errors import InputError
from geometry.formats.calibration import StoredCalibration
from geometry.formats.meshes import in_metres, read_mesh
from geometry.progress import Progress, silent
from geometry.threads import in_parallel


def find_scans(folder: Path, depth: int = 3) -> list[list[ScanFolder]]:
    """The scan folders at or under a folder, with those of one revolution together."""
    revolutions: dict[object, list[ScanFolder]] = {}
    for path in _scan_paths(folder, depth) or [folder]:  # opening what is no scan says what it lacks
        scan = ScanFolder(path, infrared=True)
        revolutions.setdefault(scan.rig.revolution or path, []).append(scan)
    return list(revolutions.values())


def suggested_names(revolutions: Sequence[Sequence[ScanFolder]]) -> list[str]:
    """For each revolution, what tells its folder from the others'."""
    folders = [Path(os.path.commonpath([scan.path.resolve() for scan in scans])) for scans in revolutions]
    names = result_names(folders)
    return [" ".join(names[folder].parts) or folder.name for folder in folders]


def import_scans(
    project: Project,
    scans: Sequence[ScanFolder],
    into: ProjectObject | str,
    category: str | None = None,
    parent: str | None = None,
    progress: Progress = silent,
) -> ProjectObject:
    """Copy the scans of one revolution into an object, or into a new one of this name, once every image is checked."""
    revolution = uuid4().hex
    with ExitStack() as stack:
        copies = [stack.enter_context(_staged_copy(project, scan, revolution, progress)) for scan in scans]
        thing = project.add_object(into, category, parent) if isinstance(into, str) else into
        for copy in copies:
            thing.adopt_scan(copy)
    return thing


def import_scene(
    project: Project, scans: Sequence[ScanFolder], name: str, tags: Iterable[str] = (), progress: Progress = silent
) -> Scene:
    """Make a scene whose frames are the folders' views."""
    for scan in scans:
        for index, _ in enumerate(in_parallel(scan.__getitem__, range(len(scan)))):
            progress(f"Checking {scan.path.name}", index, len(scan))
    scene = project.add_scene(name, "imported", tags)
    with scene.claimed():
        for scan in scans:
            for index, view in enumerate(scan):
                progress(f"Copying {scan.path.name}", index, len(scan))
                scene.add_frame(view, _sensor_of(scan), moment=index)
    return scene


def import_mesh(
    project: Project,
    path: Path,
    unit: str,
    into: ProjectObject | str,
    category: str | None = None,
    parent: str | None = None,
) -> ProjectObject:
    """Make a mesh the model of an object, or of a new one of this name. It keeps its own origin and axes."""
    mesh = in_metres(read_mesh(path), unit, path)
    thing = project.add_object(into, category, parent) if isinstance(into, str) else into
    add_mesh(thing, mesh, path.name)
    return thing


def _scan_paths(folder: Path, depth: int) -> list[Path]:
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX")))
    except OSError:
        return []
    if any(entry.name.lower() == "camera.json" for entry in entries):
        return [folder]
    return [path for entry in entries if depth and entry.is_dir() for path in _scan_paths(entry, depth - 1)]


@contextmanager
def _staged_copy(project: Project, scan: ScanFolder, revolution: str, progress: Progress) -> Iterator[Path]:
    """The images keep their bytes, and get the names that a scan of our own has."""
    angles = [None] * len(scan) if scan.angles is None else scan.angles.tolist()
    views = [TakenView(angle=angle) for angle in angles]
    record = ScanRecord(sensor=_sensor_of(scan), revolution=revolution, planned=len(scan), views=views)
    kinds = {"color": scan.color_files, "depth": scan.depth_files, "infrared": scan.infrared_files}
    numbers = list(scan.color_files)
    with project.store.staging() as staged:

        def copy(index: int) -> None:
            scan[index]  # decoding it finds any damage
            sources = {kind: files[numbers[index]] for kind, files in kinds.items() if files}
            write_files({staged / k / f"{index:03d}{file.suffix.lower()}": _bytes(file) for k, file in sources.items()})

        for index, _ in enumerate(in_parallel(copy, range(len(scan)))):
            progress(f"Copying {scan.path.name}", index + 1, len(scan))
        rig = scan.rig.model_copy(update={"revolution": revolution})
        files = first_files(staged, record, scan.calibration, rig, scan.empty())
        write_files(files | ({} if scan.angles is None else {staged / "angles.txt": angles_text(scan.angles.tolist())}))
        yield staged


def _sensor_of(scan: ScanFolder) -> SensorInfo:
    """A folder does not name its sensor, but the same calibration means the same sensor."""
    serial = hashlib.sha256(StoredCalibration.of(scan.calibration).as_json()).hexdigest()[:8]
    return SensorInfo("imported", serial, f"Imported {serial}")


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}): restore the file.") from error
