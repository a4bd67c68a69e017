"""Turntables that turnscan does not drive. Reconstruction finds their angles."""

import math
from collections.abc import Callable
from threading import Event
from time import monotonic

from capture.turntables.turntable import Turntable, check_pace

Confirm = Callable[[float], None]
"""Asks the operator to turn the plate on by so many radians, and returns when they have. It cancels by raising."""

DEFAULT_REVOLUTION_SECONDS = 30.0


def turn_words(angle: float) -> str:
    """What a `Confirm` says."""
    return f"Turn the plate on by about {math.degrees(angle):.3g} degrees, and let go."


class MotorlessTurntable(Turntable):
    """Wherever the plate is counts as the angle last asked for."""

    def __init__(self) -> None:
        self._asked = 0.0

    def angle(self) -> None:
        return None

    def home(self) -> None:
        self._asked = 0.0

    def datum(self) -> None:
        return None

    def close(self) -> None:
        self.stop()


class ManualTurntable(MotorlessTurntable):
    """The operator turns the plate."""

    def __init__(self, confirm: Confirm) -> None:
        super().__init__()
        self._confirm = confirm

    def go_to(self, angle: float) -> None:
        if angle != self._asked:
            self._confirm(angle - self._asked)
            self._asked = angle

    def stop(self) -> None:
        """Only the operator can end the wait."""

    def set_pace(self, step: float, seconds: float) -> None:
        """The operator sets the pace."""


class FreeTurntable(MotorlessTurntable):
    """The plate spins by itself, at the pace that `set_pace` states."""

    def __init__(self) -> None:
        super().__init__()
        self._seconds_per_radian = DEFAULT_REVOLUTION_SECONDS / math.tau
        self._passed_at = monotonic()
        self._stop_wanted = Event()

    def go_to(self, angle: float) -> None:
        """Wait for the turn's share of a revolution, less the time that has passed since the last."""
        self._stop_wanted.clear()
        now = monotonic()
        due = max(now, self._passed_at + (angle - self._asked) * self._seconds_per_radian)
        stopped = self._stop_wanted.wait(due - now)
        self._asked, self._passed_at = angle, monotonic() if stopped else due

    def stop(self) -> None:
        self._stop_wanted.set()

    def set_pace(self, step: float, seconds: float) -> None:
        check_pace(step, seconds)
        self._seconds_per_radian = seconds / abs(step)
