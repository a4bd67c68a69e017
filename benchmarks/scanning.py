"""What the software adds to a scan, the wait for its model, and listing a large project.

    python -m benchmarks.scanning

The frames are drawn beforehand and played back at a real rig's pace, so that simulating them costs the scan nothing.
"""

import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from shutil import copytree, ignore_patterns
from typing import TypeVar

from app.jobs.rebuild import build_model
from app.jobs.scan import take_scan
from app.jobs.virtual import calibrated_rig
from capture.rig import open_rig
from capture.scanning import Plan
from capture.sensors.streaming import IN_FLIGHT
from capture.virtual.rig import PAPER_RIG, VirtualRig
from capture.virtual.sensor import VirtualSensor
from capture.virtual.turntable import VirtualTurntable
from dataset.project.objects import ProjectObject
from dataset.project.project import Project
from geometry.frame import Frame

PLAN = Plan()
STEP_SECONDS = 0.5
OBJECTS = 300

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[Result, float, float]:
    """The result, the seconds that passed and the CPU seconds used."""
    wall, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - wall, time.process_time() - cpu


def play_back(sensor: VirtualSensor, table: VirtualTurntable) -> None:
    frames = [sensor.frame_of(sensor.truth(index * PLAN.step)) for index in range(PLAN.views)]

    def take(averaged: int = 1) -> Frame:
        time.sleep((IN_FLIGHT + averaged) * sensor.settings.frame_time)
        return frames[round(table.angle() / PLAN.step) % PLAN.views]

    sensor.take = take  # type: ignore[method-assign]


def hardware_alone(virtual: VirtualRig) -> None:
    for _ in range(PLAN.views):
        virtual.turntable.go_to(virtual.turntable.angle() + PLAN.step)
        time.sleep(PLAN.settle)
        for sensor in virtual.sensors:
            sensor.take(PLAN.averaged)


def large_project(thing: ProjectObject, path: Path) -> Path:
    """Copies of one object, without the images and meshes that listing does not read."""
    Project.open_or_create(path)
    for id in range(1, OBJECTS + 1):
        copytree(thing.folder, path / "objects" / f"{id:06d}", ignore=ignore_patterns("*.png", "*.p[lc][yd]", "*.npy"))
    return path


def main(folder: Path) -> None:
    virtual = VirtualRig()
    known = calibrated_rig(virtual)
    virtual.turntable.home()
    virtual.put("mug")
    table = VirtualTurntable(replace(PAPER_RIG, real_time=True))
    table.set_pace(PLAN.step, STEP_SECONDS)
    for sensor in virtual.sensors:
        play_back(sensor, table)
    virtual.turntable = table

    _, bare, _ = timed(lambda: hardware_alone(virtual))
    thing = Project.open_or_create(folder / "scan").add_object("mug")
    with open_rig(known, virtual=virtual) as rig:
        scanned, scan, scan_cpu = timed(lambda: take_scan(thing, rig, PLAN))
    _, wait, wait_cpu = timed(lambda: build_model(thing, scanned.segmented))
    _, rebuild, rebuild_cpu = timed(lambda: build_model(thing))
    path = large_project(thing, folder / "large")
    _, listing, listing_cpu = timed(lambda: [each.summary() for each in Project(path).objects()])

    print(f"Table and sensors alone      {bare:6.2f} s")
    print(f"The scan                     {scan:6.2f} s  {scan_cpu:5.2f} s of CPU  {scan / bare - 1:+.1%}")
    print(f"Then the model               {wait:6.2f} s  {wait_cpu:5.2f} s of CPU  {wait / rebuild:.2f} of a rebuild")
    print(f"A rebuild from the disk      {rebuild:6.2f} s  {rebuild_cpu:5.2f} s of CPU")
    print(f"Listing {OBJECTS} objects          {listing:6.2f} s  {listing_cpu:5.2f} s of CPU")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
