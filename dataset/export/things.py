"""Objects as they are published: in the natural frame that the operator chose, to which exported poses refer too."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from dataset.export.stage import digest
from dataset.project.models import ModelVersion
from dataset.project.objects import ProjectObject
from geometry.mesh import Mesh
from geometry.symmetries import SymmetryGroup


@dataclass(frozen=True, eq=False)
class Thing:
    stored: ProjectObject
    name: str
    category: str | None
    parent: str | None
    model: ModelVersion | None
    natural_from_object: np.ndarray
    stamp: str
    """Changes with its model, and with the files beside object.json."""

    @classmethod
    def of(cls, stored: ProjectObject, parents: dict[str, str | None]) -> Self:
        record, model = stored.record(), stored.model()
        own_files = sorted(path for path in stored.folder.iterdir() if path.is_file())
        stamp = digest([stored.id, own_files, model.folder if model else None])
        parent = parents.get(record.category or "")
        return cls(stored, record.name, record.category, parent, model, stored.natural_from_object(), stamp)

    @property
    def id(self) -> int:
        return self.stored.id

    def mesh(self) -> Mesh:
        return _mesh(self)

    def symmetries(self) -> SymmetryGroup | None:
        group = self.stored.symmetries()
        return group.transformed(self.natural_from_object) if group else None

    @cached_property
    def bounds(self) -> np.ndarray:
        return self.mesh().bounds

    @property
    def centre(self) -> np.ndarray:
        return self.bounds.mean(0)


@lru_cache(maxsize=16)
def _mesh(thing: Thing) -> Mesh:
    """Only about one scene's stay in memory."""
    assert thing.model
    return thing.model.mesh().transformed(thing.natural_from_object)
