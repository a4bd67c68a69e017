"""turnscan doctor."""

from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.commands.calibrate import Ruler
from app.commands.options import RigFolder, Virtual
from app.console import AsJson, print_json, progress_shown
from geometry.errors import DeviceError, InputError

if TYPE_CHECKING:
    from app.jobs.doctor import Finding

MARKS = {"ok": "ok", "absent": "--", "broken": "!!"}


def doctor(
    hardware: Annotated[bool, typer.Option("--hardware", help="Check each sensor with the printed board.")] = False,
    ruler: Ruler = None,
    virtual: Virtual = False,
    rig_folder: RigFolder = None,
    as_json: AsJson = False,
) -> None:
    """Check libraries, ports, SDKs, sensors and calibration.

    \b
    Example:
      turnscan doctor --hardware
    """
    from app.jobs.doctor import examine

    if hardware:
        findings = _check_hardware(rig_folder, virtual, ruler)
    elif virtual or ruler is not None:
        raise InputError("--virtual and --ruler are for the check with the board: add --hardware.")
    else:
        with progress_shown() as progress:
            findings = examine(rig_folder, progress)
    if as_json:
        print_json([asdict(finding) for finding in findings])
    else:
        for section, group in groupby(findings, lambda finding: finding.section):
            print(section, *(f"  {MARKS[each.state]} {each.subject}: {each.text}" for each in group), sep="\n")
    if any(finding.state == "broken" for finding in findings):
        raise typer.Exit(1)


def _check_hardware(chosen: Path | None, virtual: bool, ruler: float | None) -> list["Finding"]:
    """The sensors of the saved rig, or before there is one, all that are plugged in."""
    from app.guidance import Guide
    from app.jobs.calibrate import assemble_rig, printed_board
    from app.jobs.doctor import Finding
    from app.jobs.hardware_check import check_sensor
    from app.jobs.virtual import check_virtual
    from capture.calibration.operator import Chore
    from capture.rig import Rig, open_rig
    from capture.sensors.discovery import find_sensors
    from capture.virtual.rig import VirtualRig
    from dataset.rig_store import has_rig, load_rig, rig_folder, save_picture

    board, folder, findings = printed_board(ruler), rig_folder(chosen, virtual=virtual), []
    if has_rig(folder):
        rig = load_rig(folder)
        check_virtual(rig, folder, virtual)
    elif not (rig := Rig.of(VirtualRig()) if virtual else assemble_rig(find_sensors(), None)).sensors:
        raise DeviceError("No sensor was found: run `turnscan doctor` to see why.")
    with Guide() as guide, open_rig(rig, turntable=False) as opened:
        operator = guide.operator(opened)
        operator.do(Chore.FETCH_BOARD)
        for number in range(len(rig.sensors)):
            check = check_sensor(opened, number, operator, board, guide.watch)
            name, picture = check.info.name, save_picture(check.picture, f"check-{number + 1}", folder)
            findings += [Finding(name, v.subject, "ok" if v.passed else "broken", v.text) for v in check.verdicts]
            findings.append(Finding(name, "Picture", "ok", str(picture)))
    return findings
