"""Commands as data: one line gives a menu entry, a key, a tooltip and any number of buttons."""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from app.window.state import State
from app.window.theme import set_icon


@dataclass(frozen=True)
class Command:
    title: str
    run: Callable[[], object]
    """A TurnscanError from it is shown as a message. A checkable one reads its action's `isChecked`."""
    key: str | QKeySequence.StandardKey | None = None
    icon: str | None = None
    """A file's name in resources/icons, without .svg."""
    tip: str = ""
    checkable: bool = False
    starts_group: bool = False
    """Whether a menu draws a line above it."""


def action_of(command: Command, state: State, owner: QWidget) -> QAction:
    """Its key works while `owner` is visible, so pages may use the same keys."""
    action = QAction(command.title, owner)
    action.setCheckable(command.checkable)
    action.setProperty("starts_group", command.starts_group)
    if isinstance(command.key, str):
        action.setShortcut(QKeySequence(command.key))
    elif command.key:
        action.setShortcuts(command.key)
    if command.icon:
        set_icon(action, command.icon)
    key = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(f"<span>{escape(command.tip or action.iconText())}{f' ({escape(key)})' if key else ''}</span>")

    def run() -> None:
        with state.reporting():
            command.run()

    action.triggered.connect(run)
    owner.addAction(action)
    return action
