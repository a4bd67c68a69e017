"""Checking a sensor's handedness, depth scale and colour alignment against the printed board."""

from dataclasses import dataclass

import numpy as np

from capture.calibration.alignment import color_misalignment
from capture.calibration.board_view import BoardView
from capture.calibration.guide import CHECK_POSE
from capture.calibration.holding import PATIENCE, MirroredError, Watch, await_pose, unwatched
from capture.calibration.operator import Operator
from capture.calibration.overlay import draw_alignment
from capture.rig import OpenRig
from capture.sensors.sensor import SensorInfo
from geometry.charuco import BOARD, Board
from geometry.frame import Frame

WORST_DEPTH, WORST_ALIGNMENT = 0.005, 0.004
WRONG_UNIT = 0.15
"""A larger share of error is not a sensor's bias."""
RECALIBRATE = "run `turnscan calibrate --board`"


@dataclass(frozen=True)
class Verdict:
    subject: str
    passed: bool
    text: str
    """What was measured and, if it failed, the cure."""
    error: float | None = None
    """In metres."""


@dataclass(frozen=True, eq=False)
class SensorCheck:
    info: SensorInfo
    verdicts: list[Verdict]
    picture: np.ndarray
    """The colour image, with the board's edge as depth has it."""

    @property
    def passed(self) -> bool:
        return all(verdict.passed for verdict in self.verdicts)


def check_sensor(
    opened: OpenRig,
    number: int,
    operator: Operator,
    board: Board = BOARD,
    watch: Watch = unwatched,
    patience: float = PATIENCE,
) -> SensorCheck:
    """Have the board held up to one sensor, and judge its frames as a scan would get them. `watch` may cancel."""
    sensor = opened.alone(number)
    operator.hold_board(sensor.info, CHECK_POSE)
    try:
        held = await_pose(sensor, CHECK_POSE, board, watch, patience)
    except MirroredError as error:
        return SensorCheck(sensor.info, [Verdict("Handedness", False, str(error))], error.frame.color)
    if held.hint or not held.view:
        return SensorCheck(sensor.info, [Verdict("Board", False, str(held.hint))], held.frame.color)
    verdicts = [
        Verdict("Handedness", True, "Neither colour nor depth is mirrored."),
        _scale(held.frame, held.view),
        _alignment(held.frame, held.view, board),
    ]
    return SensorCheck(sensor.info, verdicts, draw_alignment(held.frame, held.view))


def _scale(frame: Frame, view: BoardView) -> Verdict:
    true = view.true_depths(frame.calibration)
    error, distance = float(np.median(view.readings - true)), float(np.median(true))
    measured = f"Depth reads {1000 * error:+z.1f} mm at {distance:.2f} m"
    if abs(error) > WRONG_UNIT * distance:
        cure = "measure the ruler on the print, and reset the depth unit in the SDK's settings"
        return Verdict("Scale", False, f"Depth is {1 + error / distance:.3g} times the true distance: {cure}.", error)
    passed = abs(error) <= WORST_DEPTH
    return Verdict("Scale", passed, f"{measured}." if passed else f"{measured}: {RECALIBRATE}.", error)


def _alignment(frame: Frame, view: BoardView, board: Board) -> Verdict:
    subject, error = "Colour alignment", color_misalignment(frame, view, board)
    if error is None:
        cure = f"hold it by one edge before a darker background, and if that fails {RECALIBRATE}"
        return Verdict(subject, False, f"Colour shows no edge of the board near where depth has it: {cure}.")
    measured, passed = f"Colour lies {1000 * error:.0f} mm from depth", error <= WORST_ALIGNMENT
    cure = "check that its SDK registers depth to colour" if frame.calibration.registered else RECALIBRATE
    return Verdict(subject, passed, f"{measured}." if passed else f"{measured}: {cure}.", error)
