"""A GRBL 1.1 controller on a pty, written from its documented protocol. It moves on with each status report."""

import os
import re
import select
import threading
import tty

DEFAULTS = {3: 0, 10: 1, 13: 0, 20: 0, 22: 0, 23: 0, 27: 1.0, 100: 8.889, 110: 3000.0, 120: 90.0, 130: 200.0}
STEPS_PER_REPORT = 60


class GrblStandIn:
    def __init__(self, settings):
        self.settings = DEFAULTS | settings
        self.plate = 0
        """Steps from the home switch."""
        self.feed = None
        self.homing_hangs = False
        self._cable, self._far_end = os.openpty()
        tty.setraw(self._far_end)
        self.port = os.ttyname(self._far_end)
        self._lock = threading.RLock()
        self._plugged_in = True
        self.reset(greeting=False)
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def reset(self, greeting=True):
        with self._lock:
            self._steps = self._target = 0
            self._line = ""
            self.state = "Alarm" if self.settings[22] else "Idle"
            if greeting:
                self._say("", "Grbl 1.1h ['$' for help]")

    def unplug(self):
        if self._plugged_in:
            self._plugged_in = False
            self._thread.join()
            os.close(self._cable)
            os.close(self._far_end)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.unplug()

    def _say(self, *lines):
        os.write(self._cable, "".join(f"{line}\r\n" for line in lines).encode())

    def _serve(self):
        while self._plugged_in:
            if select.select([self._cable], [], [], 0.01)[0]:
                with self._lock:
                    for character in os.read(self._cable, 256).decode("latin-1"):
                        self._take(character)

    def _take(self, character):
        if character == "?":
            self._report()
        elif character == "\x85":
            self._target = self._steps
        elif character == "\x18":
            self._say("ALARM:6")
            self.reset()
        elif character in "\r\n":
            line, self._line = self._line, ""
            self._say(*self._run(line))
        else:
            self._line += character

    def _report(self):
        steps = max(-STEPS_PER_REPORT, min(STEPS_PER_REPORT, self._target - self._steps))
        self._steps += steps
        self.plate += steps
        if self.state == "Jog" and not steps:
            self.state = "Idle"
        kind = "MPos" if self.settings[10] & 1 else "WPos"
        self._say(f"<{self.state}|{kind}:{self._steps / self.settings[100]:.3f},0.000,0.000|FS:0,0>")

    def _run(self, line):
        if not line:
            return ["ok"]
        if line == "$$":
            return [*(f"${number}={value}" for number, value in self.settings.items()), "ok"]
        if line == "$H":
            return self._home()
        if jog := re.fullmatch(r"\$J=G21G90G53X(-?[\d.]+)F([\d.]+)", line):
            if self.state == "Alarm":
                return ["error:8"]
            self._target, self.feed, self.state = round(float(jog[1]) * self.settings[100]), float(jog[2]), "Jog"
            return ["ok"]
        return ["error:3"]

    def _home(self):
        if not self.settings[22]:
            return ["error:5"]
        if self.homing_hangs:
            self.state = "Home"
            return []
        self.plate, self.state = 0, "Idle"
        self._steps = self._target = round(-self.settings[27] * self.settings[100])
        return ["ok"]
