"""Bringing scan folders and meshes into the open project."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog

from app.window import work
from app.window.objects import Objects
from app.window.state import State

MESHES = "Meshes (*.ply *.obj *.stl *.glb)"


class Importer:
    def __init__(self, state: State) -> None:
        self._state = state

    def ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(
            QApplication.activeWindow(), "Import a scan folder, or a folder of them"
        ):
            self.bring(Path(name))

    def ask_for_mesh(self) -> None:
        if name := QFileDialog.getOpenFileName(QApplication.activeWindow(), "Import a mesh", "", MESHES)[0]:
            self.bring(Path(name))

    def bring(self, source: Path) -> None:
        state, project, title = self._state, self._state.project, f"Importing {source.name}"
        assert project

        def imported(id: int) -> None:
            if state.project is project:
                state.service(Objects).build(id)
                state.select_object(id)
                state.objects_changed.emit()

        def ask_for_unit(sizes: dict[str, str]) -> None:
            units = {f"{size}, if its unit is {unit}": unit for unit, size in sizes.items()}
            asked = QInputDialog.getItem(
                QApplication.activeWindow(), title, "How large is it?", list(units), editable=False
            )
            if asked[1]:
                job = partial(work.import_mesh, project.path, source, units[asked[0]])
                state.tasks.run(title, job, child=state.worker, on_end=state.objects_changed.emit)

        if source.is_file():
            state.tasks.run(title, partial(work.mesh_sizes, source), ask_for_unit, child=state.worker)
        else:
            job = partial(work.import_folder, project.path, source)
            state.tasks.run(title, job, child=state.worker, on_event=imported, on_end=state.objects_changed.emit)
        state.page_wanted.emit("Library")
