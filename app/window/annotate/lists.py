"""The lists beside the picture: objects to choose from, and rows of instances."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPainter
from PySide6.QtWidgets import (
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from app.window.annotate.session import Session
from app.window.theme import color
from app.window.widgets.parts import column
from dataset.project.project import Project
from geometry.errors import InputError

VALUE = Qt.ItemDataRole.UserRole


class Row(NamedTuple):
    title: str
    words: str
    figure: str
    ink: str
    tone: str
    """The theme's colour for the words."""
    open: Callable[[], object]


class Rows(QListWidget):
    """Each has two lines. The list never takes the keys from the picture."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[Row] = []
        _plain(self)
        self.setItemDelegate(_RowPainter(self))
        self.clicked.connect(lambda index: self.rows[index.row()].open())

    def show_rows(self, rows: Sequence[Row], current: int = -1) -> None:
        self.rows = rows
        while self.count() > len(rows):
            self.takeItem(self.count() - 1)
        self.addItems([""] * (len(rows) - self.count()))
        for number, each in enumerate(rows):
            self.item(number).setText(f"{each.title}: {each.words}")  # for screen readers
        self.setCurrentRow(current)
        self.viewport().update()


class _RowPainter(QStyledItemDelegate):
    def __init__(self, owner: Rows) -> None:
        super().__init__(owner)
        self._owner = owner

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:  # noqa: N802
        return QSize(100, 2 * self._owner.fontMetrics().height() + 12)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        each, box, metrics = self._owner.rows[index.row()], option.rect, self._owner.fontMetrics()
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        if index.row() == self._owner.currentRow():
            painter.setBrush(color("wash"))
            painter.drawRoundedRect(box, 5, 5)
        painter.setBrush(QColor(each.ink))
        painter.drawRoundedRect(QRect(box.left() + 6, box.top() + 8, 4, box.height() - 16), 2, 2)
        first = QRect(box.left() + 18, box.top() + 5, box.width() - 26, metrics.height())
        painter.setPen(color("muted"))
        painter.drawText(first, Qt.AlignmentFlag.AlignRight, each.figure)
        lines = (
            (each.title, "text", first.adjusted(0, 0, -36, 0)),
            (each.words, each.tone, first.translated(0, metrics.height() + 1)),
        )
        for text, tone, line in lines:
            painter.setPen(color(tone))
            painter.drawText(line, 0, metrics.elidedText(text, Qt.TextElideMode.ElideRight, line.width()))
        painter.restore()


class Objects(QWidget):
    """A click chooses an object, and a tick has it searched for. The first nine in view have number keys."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._names: dict[int, str] = {}
        self.search, self.list = QLineEdit(placeholderText="Filter by name"), QListWidget()
        _plain(self.list)
        self.list.setIconSize(QSize(22, 22))
        self.setLayout(column(self.search, self.list, spacing=4))
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(lambda: self.choose(1))
        self.list.itemPressed.connect(lambda item: session.choose_object(item.data(VALUE)))
        session.selection_changed.connect(self._follow)

    def name_of(self, id: int) -> str:
        return self._names.get(id, f"Object {id}")

    def load(self, project: Project) -> None:
        """A damaged object is left out. The library reports it."""
        ticked, self._names = self.ticked(), {}
        self.list.clear()
        for thing in project.objects():
            with suppress(InputError):
                self._names[thing.id], model = thing.record().name, thing.model()
                item = QListWidgetItem(QIcon(str(model.thumbnail)) if model else QIcon(), "", self.list)
                item.setData(VALUE, thing.id)
                if model:
                    item.setCheckState(Qt.CheckState.Checked if thing.id in ticked else Qt.CheckState.Unchecked)
        if self._session.object_id not in self._names:
            self._session.object_id = next(iter(self._names), None)
        self._filter()
        self._follow()

    def choose(self, number: int) -> None:
        for item in [item for item in self._items() if not item.isHidden()][number - 1 : number]:
            self._session.choose_object(item.data(VALUE))

    def ticked(self) -> list[int]:
        return [item.data(VALUE) for item in self._items() if item.checkState() == Qt.CheckState.Checked]

    def _items(self) -> list[QListWidgetItem]:
        return [self.list.item(number) for number in range(self.list.count())]

    def _filter(self) -> None:
        number = 0
        for item in self._items():
            name = self.name_of(item.data(VALUE))
            item.setHidden(self.search.text().casefold() not in name.casefold())
            number += not item.isHidden()
            item.setText(f"{number}   {name}" if number < 10 else name)

    def _follow(self) -> None:
        for item in self._items():
            if item.data(VALUE) == self._session.object_id:
                self.list.setCurrentItem(item)


def _plain(view: QListWidget) -> None:
    view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
