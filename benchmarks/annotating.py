"""How long the annotator waits in a 1920x1080 window, on 1920x1080 frames of six objects.

Each time runs from the mouse's event until the saved result has been painted.

python -m benchmarks.annotating
"""

import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSettings
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from app.window.annotate.picture import innermost
from app.window.child import Child
from app.window.main_window import MainWindow
from app.window.state import State
from capture.virtual.settings import KINECT2
from labeling.masks.mask import Mask
from tests.labelled_project import project_with_models, virtual_scene
from tests.window.annotator import LEFT, Annotator

THINGS = ("mug", "carton", "robot", "can", "box", "bottle")
VIEWS = 12
AIMING = 1
"""Seconds between gestures."""
BUDGETS = {
    "mask from a click": 0.2,
    "mask from a box": 0.2,
    "pose from a click": 1,
    f"that pose in all {VIEWS} frames": 10,
    "brush move": 0.016,
    "whole stroke saved": 0.2,
}
times: dict[str, list[tuple[float, float]]] = defaultdict(list)


@contextmanager
def timed(name: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    times[name].append((time.perf_counter() - wall, time.process_time() - cpu))


def until_painted(hands: Annotator, before: object) -> None:
    session = hands.session
    hands.wait(lambda: session.picture is not before)
    QApplication.processEvents()


def gesture(hands: Annotator, name: str, *pixels: tuple[int, int]) -> None:
    hands.pause(AIMING)
    before = hands.session.picture
    with timed(name):
        hands.drag(*pixels, wait=False)
        until_painted(hands, before)


def brush(hands: Annotator, u: int, v: int) -> None:
    view, path = hands.page.image, [(u + step, v + 30 * np.sin(step / 25)) for step in range(0, 300, 3)]
    hands.pause(AIMING)
    QTest.mousePress(view, LEFT, pos=hands.place(path[0]))
    for pixel in path:
        with timed("brush move"):
            QTest.mouseMove(view, hands.place(pixel))
            QApplication.processEvents()
    before = hands.session.picture
    with timed("whole stroke saved"):
        QTest.mouseRelease(view, LEFT, pos=hands.place(path[-1]))
        until_painted(hands, before)


def label(hands: Annotator, masks: list[Mask]) -> None:
    for number, mask in enumerate(masks, 1):
        hands.keys(str(number), "C")
        for name, pixels in (("click", [innermost(mask)]), ("box", [mask.box[:2], mask.box[2:]])):
            gesture(hands, f"mask from a {name}", *pixels)
            hands.keys("Ctrl+Z")
        hands.keys("P")
        gesture(hands, "pose from a click", innermost(mask))
        with timed(f"that pose in all {VIEWS} frames"):
            hands.wait()
    hands.keys("B")
    for mask in masks[:3]:
        brush(hands, *innermost(mask))


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        project = project_with_models(Path(folder) / "project", THINGS)
        _, sights = virtual_scene(project, "Clutter", THINGS, VIEWS, resolution=1, sensors=(KINECT2,))
        state = State(QSettings(f"{folder}/settings.ini", QSettings.Format.IniFormat), Child("Worker"), Child("Driver"))
        window = MainWindow(state)
        window.resize(1920, 1080)
        window.show()
        label(Annotator(window, project.path, 1), [Mask.of(sights[1].silhouette(n)) for n in range(len(THINGS))])
        state.tasks.close()
    application.quit()
    print(f"{'ms':28}{'median':>8}{'worst':>8}{'median CPU':>12}{'worst CPU':>11}{'worst of budget':>17}")
    for name, budget in BUDGETS.items():
        wall, cpu = 1000 * np.transpose(times[name])
        figures = f"{np.median(wall):8.1f}{wall.max():8.1f}{np.median(cpu):12.1f}{cpu.max():11.1f}"
        print(f"{name:28}{figures}{wall.max() / 1000 / budget:17.2f}")


if __name__ == "__main__":
    main()
