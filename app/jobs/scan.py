"""Scanning an object into a project. `app.jobs.rebuild` then makes its model."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from uuid import uuid4

from app.jobs.background import Background
from app.jobs.rebuild import Segmented
from capture.rig import OpenRig, RigSensor
from capture.scanning import (
    Control,
    Plan,
    exposure_locked,
    looks_the_same,
    return_to,
    revolution,
    starting_angle,
    turntable_of,
)
from capture.turntables.turntable import PositionLostError
from dataset.project.objects import ProjectObject
from dataset.project.scans import Scan, ScanRecord
from dataset.scan_folder import MOST_VIEWS
from geometry.errors import InputError, ScanError
from geometry.frame import View
from geometry.progress import Progress, silent
from reconstruction.cutout import Cutout
from reconstruction.recipe import Recipe
from reconstruction.segment import cut_out
from reconstruction.survey import measured_setup
from reconstruction.verdict import FEWEST_VIEWS

DEFAULT_PLAN = Plan()


@dataclass(frozen=True, eq=False)
class StoredView:
    """A view that is on disk."""

    sensor: int
    index: int
    view: View
    cutout: Cutout | None
    """None if the rig is not calibrated or has no motor, since the table is then found from the whole scan."""


OnView = Callable[[StoredView], object]
"""Called on a worker thread, in order for each sensor."""


@dataclass(frozen=True, eq=False)
class Scanned:
    scans: list[Scan]
    """One for each sensor."""
    finished: bool
    """False if it was stopped."""
    segmented: dict[int, Segmented]
    """By the scan's id, for `build_model`."""


def take_scan(
    thing: ProjectObject,
    rig: OpenRig,
    plan: Plan = DEFAULT_PLAN,
    control: Control | None = None,
    progress: Progress = silent,
    on_view: OnView | None = None,
) -> Scanned:
    """One revolution, with every sensor of the rig."""
    check_plan(plan)
    table = turntable_of(rig)
    with thing.claimed():
        check_rig(rig, progress)
        datum, start, name = table.datum(), starting_angle(table, plan), uuid4().hex
        shared = {"revolution": name, "planned": plan.views, "averaged": plan.averaged, "settle": plan.settle}
        shared |= {"datum": datum, "first_angle": start}
        scans = [
            thing.start_scan(
                ScanRecord(sensor=known.info, depth_verified=known.depth_verified, views=[], **shared),
                known.calibration,
                known.table,
                known.empty,
            )
            for known in rig.rig.sensors
        ]
        return _record(scans, thing.recipe(), rig, plan, start, control or Control(), progress, on_view)


def resume_scan(
    thing: ProjectObject,
    rig: OpenRig,
    control: Control | None = None,
    progress: Progress = silent,
    on_view: OnView | None = None,
) -> Scanned:
    """Finish the object's interrupted scan, or say why its views cannot be continued."""
    with thing.claimed():
        scans = thing.interrupted_scans()
        _check_resumable(thing.record().name, scans, rig)
        check_rig(rig, progress)
        for scan in scans:
            scan.drop_uncounted()
        record = scans[0].record()
        plan, start = Plan(record.planned, record.averaged, record.settle), record.first_angle
        last = min(len(scan.record().views) for scan in scans) - 1
        progress("Returning to the last view", 0, 1)
        start += return_to(turntable_of(rig), start + last * plan.step)
        known = rig.rig.sensors[0]
        if last >= 0 and not looks_the_same(scans[0].views()[last].frame, rig.take(0, plan.averaged), known.table):
            raise ScanError("The object or the plate has moved since the scan was interrupted: scan it afresh.")
        return _record(scans, thing.recipe(), rig, plan, start, control or Control(), progress, on_view)


def check_plan(plan: Plan) -> None:
    if not FEWEST_VIEWS <= plan.views <= MOST_VIEWS:
        raise InputError(f"A revolution cannot have {plan.views} views: ask for {FEWEST_VIEWS} to {MOST_VIEWS}.")
    if plan.averaged < 1:
        raise InputError(f"A view cannot be the mean of {plan.averaged} frames: ask for one or more.")


def check_rig(rig: OpenRig, progress: Progress) -> None:
    if any(known.table for known in rig.rig.sensors):
        progress("Checking that nothing has moved", 0, 1)
        rig.check_unmoved()


def _check_resumable(name: str, scans: list[Scan], rig: OpenRig) -> None:
    if not scans:
        raise InputError(f'"{name}" has no interrupted scan: scan it afresh.')
    datum, sensors = scans[0].record().datum, rig.rig.sensors
    if datum is None or datum != turntable_of(rig).datum():
        why = "it has no motor" if datum is None else "it was reset, and has no home switch to find its place by"
        raise PositionLostError(f'The table\'s position in the scan of "{name}" is lost, since {why}: scan it afresh.')
    if len(scans) != len(sensors) or not all(
        scan.record().sensor == known.info and scan.taken_with(known.calibration, known.table)
        for scan, known in zip(scans, sensors, strict=True)
    ):
        raise InputError(f'The rig\'s sensors or calibration have changed since "{name}" was begun: scan it afresh.')


class _Recorder:
    """Stores one sensor's views, and cuts the object out of each."""

    def __init__(self, scan: Scan, number: int, known: RigSensor, recipe: Recipe, on_view: OnView | None) -> None:
        self.scan, self._number, self._on_view = scan, number, on_view
        record = scan.record()
        self.stored = len(record.views)
        self.segmented: Segmented | None = None
        self._recipe, self._empty = recipe, known.empty
        self._table = known.table if known.empty and record.datum and not recipe.registration.centre_mm else None

    def keep(self, index: int, view: View) -> None:
        if index < self.stored:  # this sensor was ahead of the others when the scan was interrupted
            return
        self.scan.add_view(view)
        self.stored += 1
        cutout = self.cut(view)
        if self._on_view:
            self._on_view(StoredView(self._number, index, view, cutout))

    def cut(self, view: View) -> Cutout | None:
        """The first view gives the noise."""
        if not self._table:
            return None
        if not self.segmented:
            setup = measured_setup([view.frame], self._empty, self._table, axis_known=True)
            self.segmented = Segmented(setup, self._recipe, [])
        self.segmented.cutouts.append(cutout := cut_out(view, self.segmented.setup, self._recipe))
        return cutout


def _record(
    scans: list[Scan],
    recipe: Recipe,
    rig: OpenRig,
    plan: Plan,
    start: float,
    control: Control,
    progress: Progress,
    on_view: OnView | None,
) -> Scanned:
    recorders = [_Recorder(scan, number, rig.rig.sensors[number], recipe, on_view) for number, scan in enumerate(scans)]

    def stored() -> int:
        return min(recorder.stored for recorder in recorders)

    first = stored()
    progress("Scanning", first, plan.views)
    with exposure_locked(rig), ExitStack() as stack:
        threads = [stack.enter_context(Background()) for _ in recorders]
        for index, views in enumerate(revolution(rig, plan, start, control, first), first):
            for thread, recorder, view in zip(threads, recorders, views, strict=True):
                thread.run(partial(recorder.keep, index, view))
            progress("Scanning", stored(), plan.views)
    progress("Scanning", stored(), plan.views)
    whole = {each.scan.id: live for each in recorders if (live := each.segmented) and len(live.cutouts) == plan.views}
    return Scanned(scans, stored() == plan.views, whole)
