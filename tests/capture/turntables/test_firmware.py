"""The compiled firmware, as seen from a serial terminal."""

import random
import re
from contextlib import closing

import numpy as np
import pytest

from capture.flashing import SKETCH
from capture.turntables.protocol import LONGEST_LINE, Fault, checksum
from capture.turntables.serial_line import SerialLine


class Terminal:
    def __init__(self, board):
        self.line = SerialLine(board.port)
        while not any(line.startswith("ok") for line in self.line.lines(0.02)):
            self.line.write(b"\nID\n")
        self.line.write(b"STATUS\n")
        while "angle" not in self.next_line():
            pass

    def next_line(self):
        return next(filter(None, self.line.lines(20)))

    def say(self, text):
        self.line.write(text.encode("latin-1") + b"\n")
        return self.next_line()

    def move(self, text):
        assert self.say(text).startswith("ok")
        return self.next_line()

    def close(self):
        self.line.close()


@pytest.fixture
def board(new_board):
    return new_board(switch_at=700, resets_on_open=False)


@pytest.fixture
def terminal(board, held):
    return held(closing(Terminal(board)))


def tagged(tag, request):
    return f"#{tag} {request}*{checksum(f'#{tag} {request}')}"


def test_it_greets_and_identifies_itself_with_a_version(board, terminal):
    board.reset()
    assert terminal.next_line() == "reset turnscan-turntable version=1"
    assert terminal.say("id\r") == terminal.say("?") == "ok turnscan-turntable version=1"


def test_steps_that_are_not_whole_motor_steps_close_exactly(board, terminal):
    terminal.say("REVOLUTION 1001")
    assert terminal.say("PACE 5.625 0.1") == "ok step=5.625 time=0.1 revolution=1001 switch=0"
    ends = [terminal.move("STEP") for _ in range(64)]
    assert ends[-1] == "done angle=360 moving=0 homed=0 fault=0 mark=0"
    assert board.pulses() == board.position() == 1001


@pytest.mark.parametrize("seconds", [0.4, 6])
def test_a_step_takes_its_time_at_an_even_acceleration(board, terminal, seconds):
    terminal.say(f"PACE 5.625 {seconds}")
    terminal.move("STEP")
    times = np.array(board.step_times())
    # Half the 50 steps lie on a parabola from rest, and the other half mirror them.
    rising = seconds / 2 * np.sqrt(np.arange(1, 26) / 25)
    expected = np.concatenate([rising, seconds - rising[-2::-1], [seconds]])
    assert times - times[0] == pytest.approx(expected - expected[0], abs=seconds / 500)
    assert board.shortest_pulse() > 1.9e-6


def test_a_hasty_pace_is_held_to_what_motor_and_object_bear(board, terminal):
    terminal.say("REVOLUTION 20000")
    terminal.say("PACE 60 0.01")
    terminal.move("STEP")
    gaps = np.diff(board.step_times())
    assert board.position() == 3333
    assert gaps[1:-2].max() < gaps[0]  # no hitch at speed
    assert 1 / gaps.min() == pytest.approx(4000, rel=0.1)
    assert 2 * (2**0.5 - 1) ** 2 / gaps[0] ** 2 * 360 / 20000 == pytest.approx(360, rel=0.05)


def test_a_backward_move_ends_turning_forward(board, terminal):
    assert terminal.move("GOTO -90").startswith("done angle=-90 ")
    assert (board.position(), board.pulses()) == (-800, 800 + 2 * 9)


def test_while_it_turns_it_answers_refuses_moves_and_brakes_on_a_ramp(board, terminal):
    terminal.say("GOTO 100000")
    while board.position() < 200:
        assert "moving=1" in terminal.say("STATUS")
    assert terminal.say("HOME") == terminal.say("PACE 1 1") == "error 6 busy"
    board.step_times()
    angle = re.fullmatch(r"done angle=(\S+) moving=0 homed=0 fault=8 mark=0", terminal.move("STOP"))[1]
    assert float(angle) == pytest.approx(board.position() * 360 / 3200)
    gaps = np.diff(board.step_times())
    assert gaps[-1] > 10 * gaps.min()


def test_settings_outlast_a_reset(board, terminal):
    terminal.say("PACE 10 2")
    terminal.move("CALIBRATE")
    board.reset()
    assert terminal.next_line().startswith("reset")
    assert terminal.say("SETTINGS") == "ok step=10 time=2 revolution=3200 switch=1"


def test_a_repeated_request_moves_once(board, terminal):
    assert terminal.say(tagged(1, "STEP")) == tagged(1, "error 7 unmarked")
    terminal.say(tagged(2, "MARK 5"))
    terminal.say(tagged(3, "STEP"))
    assert terminal.next_line() == tagged(3, "done angle=5.625 moving=0 homed=0 fault=0 mark=5")
    assert terminal.say(tagged(3, "STEP")) == tagged(3, "ok angle=5.625 moving=0 homed=0 fault=0 mark=5")
    assert board.pulses() == 50


def test_bad_lines_get_numbered_errors_and_move_nothing(board, terminal):
    for text, answer in {
        "GOTO 90" + " " * 500: "error 1 line too long",
        "GOTO 90".ljust(LONGEST_LINE + 1): "error 1 line too long",
        "GOTO 9\x000": "error 2 damaged line",
        "#1 GOTO 90": "error 2 damaged line",
        tagged(1, "GOTO 90").replace("90", "80", 1): "error 2 damaged line",
        "SPIN": "error 3 unknown command",
        "GOTO": "error 4 bad arguments",
        "GOTO 1e3": "error 4 bad arguments",
        "GOTO 1 2 3 4": "error 4 bad arguments",
        "STEP 1.5": "error 4 bad arguments",
        "GOTO " + "9" * 40: "error 5 out of range",
        "PACE 5 0": "error 5 out of range",
    }.items():
        assert terminal.say(text) == answer
    assert terminal.say("STATUS".ljust(LONGEST_LINE)).startswith("ok angle=0 ")
    assert board.pulses() == 0


def test_fuzzed_lines_get_one_answer_each_and_change_nothing(board, terminal):
    chance = random.Random(1)
    alphabet = [chr(code) for code in range(256) if chr(code) not in "\r\n"]
    pieces = ["#", "*", " ", " ", "-", ".", "0", "7", "65536", "9" * 12, "ID", "STATUS", "MARK", "FFFF"]

    def noise():
        return "".join(chance.choices(alphabet, k=chance.choice([1, 5, 47, 48, 49, 200])))

    def jumble():
        return "".join(chance.choices(pieces, k=chance.randint(1, 12)))

    def checksummed_jumble():
        text = f"#{jumble()}"
        return f"{text}*{checksum(text)}"

    def damaged_move():
        text = tagged(chance.randint(1, 0xFFFF), f"GOTO {chance.uniform(1, 360):.4f}")
        at = chance.randrange(len(text) - 4)
        return text[:at] + chance.choice([other for other in alphabet if other != text[at]]) + text[at + 1 :]

    terminal.say("MARK 1")
    settings = terminal.say("SETTINGS")
    for _ in range(1200):
        text = chance.choice([noise, jumble, checksummed_jumble, damaged_move])()
        answer = terminal.say(text)
        assert re.fullmatch(r"(#\d+ )?(ok|error [1-5]) [ -~]+", answer), text
        assert (answer == "error 1 line too long") == (len(text) > LONGEST_LINE), text
    assert terminal.say("SETTINGS") == settings
    assert board.pulses() == 0


def test_firmware_driver_and_manual_agree_on_the_errors():
    numbered = {fault.name: str(fault.value) for fault in Fault}
    assert dict(re.findall(r"(\w+) = (\d+),", SKETCH.with_name("errors.h").read_text())) == numbered
    manual = (SKETCH.parents[2] / "docs" / "turntable.md").read_text(encoding="utf-8")
    for fault in list(Fault)[1:]:
        assert f"| {fault.value} | {fault.name.lower().replace('_', ' ')} |" in manual
