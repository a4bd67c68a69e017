"""A scan as it is handed in for merging."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reconstruction.context import ScanContext
from reconstruction.solved import Solved
from reconstruction.stages import Stages
from reconstruction.views import SegmentedView


class Start(NamedTuple):
    """Roughly where a scan lies, as point pairs give it."""

    onto: int
    """Another scan's id."""
    pose: np.ndarray
    """From the depth camera of this scan's first view to that of the other's."""


@dataclass(frozen=True, eq=False)
class Source:
    views: int
    segment: Callable[[Stages], tuple[ScanContext, Sequence[SegmentedView]]]
    revolution: str | None = None
    """Shared by the scans that several sensors took together."""
    start: Start | None = None
    pixel: float = 0
    """The width of a depth pixel at the table. Of the sensors of one revolution, the finest leads."""
    solved: Solved | None = None
    """If that was done while the table turned."""

    def shares_revolution(self, other: "Source") -> bool:
        return self.revolution is not None and self.revolution == other.revolution
