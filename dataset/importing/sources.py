"""Telling what a file or a folder holds for an import."""

from pathlib import Path
from typing import Literal

from capture.sensors.discovery import PLAYERS
from dataset.importing.calibrations import find_calibration
from dataset.importing.clouds import cloud_files
from dataset.layouts.bop import BopFolder
from dataset.layouts.manifest import MANIFEST, Manifest
from dataset.reading import entries
from dataset.scan_folder import ScanFolder
from geometry.errors import InputError
from geometry.formats import meshes
from geometry.formats.stored import read_json

Kind = Literal["paper", "bop", "mesh", "clouds", "recording", "calibration", "scans"]
DEEPEST = 3
"""Levels of folders in which scans are sought."""


def kind_of(source: Path) -> Kind:
    if not source.exists():
        raise InputError(f"{source} does not exist: check the name.")
    found, suffix = entries(source), source.suffix.lower()
    if MANIFEST in found and (format := read_json(found[MANIFEST], Manifest).format) != "bop":
        if format != "paper":
            raise InputError(
                f"{source} is a {format} export, which has too little for a project: give a paper or bop one."
            )
        return "paper"
    if not is_scan_folder(source) and (BopFolder(source).scenes() or "models_info.json" in entries(source / "models")):
        return "bop"
    if source.is_file() and suffix in (*PLAYERS, *meshes.SUFFIXES):
        return "recording" if suffix in PLAYERS else "mesh"
    if found.keys() & {"color", "depth"} or _scan_paths(source):
        return "scans"
    if cloud_files(source):
        return "clouds"
    if find_calibration(source):
        return "calibration"
    raise InputError(f"{source} is no scan, PCD, recording, mesh, calibration or BOP dataset: give one of those.")


def find_scans(folder: Path) -> list[list[ScanFolder]]:
    """The scan folders at or under a folder, with those of one revolution together."""
    revolutions: dict[object, list[ScanFolder]] = {}
    for path in _scan_paths(folder) or [folder]:  # opening what is no scan says what it lacks
        scan = ScanFolder(path, infrared=True)
        revolutions.setdefault(scan.rig.revolution or path, []).append(scan)
    return list(revolutions.values())


def is_scan_folder(folder: Path) -> bool:
    return bool(_scan_paths(folder, 0))


def _scan_paths(folder: Path, depth: int = DEEPEST) -> list[Path]:
    if "camera.json" in (found := entries(folder)):
        return [folder] if found.keys() & {"color", "depth"} else []
    return [path for entry in found.values() if depth and entry.is_dir() for path in _scan_paths(entry, depth - 1)]
