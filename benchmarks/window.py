"""How quickly the window starts, previews and opens a project, and how long its event loop ever waits.

    python -m benchmarks.window

The event loop's waits are given in seconds that passed, and in the CPU time of its own thread, which other
programs on the machine do not lengthen. 3D drawing is left out of both.
"""

import os
import subprocess
import sys
import time
from itertools import pairwise
from shutil import copytree, ignore_patterns

os.environ["QT_QPA_PLATFORM"] = "offscreen"

from PySide6.QtCore import Qt, QTimer

from app.window.launch import warm_up
from app.window.rig.state import RigState
from app.window.widgets import view3d
from capture.virtual.settings import KINECT2, RigSettings
from scripts.studio import Studio, open_studio

OBJECTS, FRAMES = 300, 90
STARTING = """
import time, app.cli
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication
from app.window.launch import Child, MainWindow, State
app = QApplication([])
MainWindow(State(QSettings({!r}, QSettings.Format.IniFormat), Child(""), Child(""))).grab()
print(time.process_time())
"""


def starting(studio: Studio) -> str:
    code, start = STARTING.format(str(studio.folder / "fresh.ini")), time.perf_counter()
    cpu = float(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)
    return f"{time.perf_counter() - start:.2f} s, {cpu:.2f} s of CPU"


def preview(studio: Studio) -> str:
    page, times = studio.window.go_to("Rig"), []
    studio.wait(lambda: page.stream.last)
    page.stream.pictured.connect(lambda _: times.append((time.perf_counter(), time.process_time())))
    studio.wait(lambda: len(times) > FRAMES)
    wall, cpu = (times[FRAMES][part] - times[0][part] for part in (0, 1))
    return f"{FRAMES / wall:.1f} frames a second, {1000 * cpu / FRAMES:.0f} ms of the window's CPU for each"


def scanning(studio: Studio) -> str:
    page, ticks = studio.window.go_to("Scan"), []
    studio.pause(0.5)
    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append((time.perf_counter(), time.thread_time())))
    timer.start()
    page.name.setText("mug")
    QTimer.singleShot(20, page.start.trigger)
    studio.wait(page.inspect.isVisible)
    timer.stop()
    wall, cpu = (max(after[part] - before[part] for before, after in pairwise(ticks)) for part in (0, 1))
    return f"{1000 * wall:.0f} ms, {1000 * cpu:.0f} ms of CPU"


def opening(studio: Studio) -> str:
    state, first = studio.state, studio.state.project.object(1).folder
    page = studio.window.go_to("Library")
    studio.settle()
    for id in range(2, OBJECTS + 1):
        copytree(
            first,
            first.with_name(f"{id:06d}"),
            ignore=ignore_patterns("color", "depth", "infrared", "empty", "*.p[lc]?"),
        )
    path = state.project.path
    state.close_project()
    start, cpu = time.perf_counter(), time.process_time()
    state.open_project(path)
    studio.window.go_to("Library")
    studio.wait(lambda: len(page.grid.cards) == OBJECTS)
    studio.window.grab()
    studio.wait(lambda: not state.tasks.running)
    return f"{time.perf_counter() - start:.2f} s, {time.process_time() - cpu:.2f} s of CPU"


def main() -> None:
    view3d.View3D.showEvent = lambda *_: None
    with open_studio() as studio:
        print("From a new process to the first page:", starting(studio))
        warm_up(studio.state)
        studio.settle()
        studio.state.open_project(studio.folder / "project", create=True)
        rig = studio.state.service(RigState)
        rig.virtual_settings = RigSettings(sensors=(KINECT2,))
        rig.connect_virtual()
        studio.wait(lambda: rig.idle and rig.status.calibrated)
        print("Live colour at 1920x1080, with depth, infrared and the table drawn:", preview(studio))
        print("The event loop's longest wait in a scan of 64 views and its reconstruction:", scanning(studio))
        print(f"Opening {OBJECTS} objects, to the library with its pictures:", opening(studio))


if __name__ == "__main__":
    main()
