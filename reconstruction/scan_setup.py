"""What the per-view stages must know of a rig."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from geometry.camera import Box, Calibration
from geometry.color_mapping import color_on_depth
from geometry.frame import Frame
from geometry.planes import Plane, coarse_step
from geometry.table import Table
from geometry.transforms import inverse, transform_points
from reconstruction.segmentation.gaps import WIDEST_BASELINES

RINGS, SECTORS = 16, 360
TALLEST_OBJECT = 0.7
OVERHANG = 0.2
"""How far past the table's rim an object may reach."""


@dataclass(frozen=True, eq=False)
class Setup:
    calibration: Calibration
    table: Table
    """Whatever has a part within its radius is the object."""
    has_plate: bool = True
    """Without one, the table's origin is the middle of the object, and its axes mean nothing."""
    is_disc: bool = True
    """Whether the table's origin is the centre of a round plate, and not a guess from where the object went."""
    axis_known: bool = False
    """Whether the table comes from a calibration."""
    seen_turning: bool = False
    """Whether the survey saw the things on the table change from view to view."""
    noise: float = 0.002
    """Standard deviation of one depth reading."""
    roughness: float = 0.001
    """Standard deviation of the bare plate's smoothed height."""
    baselines: tuple[float, float] = WIDEST_BASELINES
    """How wide the projector's shadows are; see `reconstruction.segmentation.gaps`."""
    surely_read: np.ndarray | None = None
    """The pixels that have a reading when the object is not in their way."""
    empty: Frame | None = None
    backdrop: np.ndarray | None = None
    """For want of an empty frame: the colour behind the object in the thinned depth image; black if never seen."""

    @property
    def radius(self) -> float:
        assert self.table.radius
        return self.table.radius

    @property
    def table_guessed(self) -> bool:
        """Whether its plane may be the desk's, with the turntable hidden under the object."""
        return self.has_plate and not (self.is_disc or self.empty)

    @cached_property
    def distance(self) -> float:
        """From the camera to the table, along the camera's z."""
        return float(inverse(self.table.table_from_camera)[2, 3])

    @property
    def pixel(self) -> float:
        """The width of a depth pixel at the table."""
        return self.distance / self.calibration.depth.fx

    @cached_property
    def plate_box(self) -> Box:
        return self.calibration.depth.box_around(self._circles(np.ones(1), 32)[0], margin=2)

    @cached_property
    def coarse_plate(self) -> tuple[np.ndarray, np.ndarray]:
        """The numbers and rays of some pixels of the thinned depth image that look at the plate."""
        rays = self.calibration.depth.strided(coarse_step(self.calibration.depth)).rays
        pixels = np.flatnonzero(self.over_plate(rays, 0.85))
        pixels = pixels[:: len(pixels) // 1000 + 1]
        return pixels, rays.reshape(-1, 3)[pixels]

    @cached_property
    def ring_pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """The depth pixels (rings, sectors, 2) of circles on the plate, counterclockwise, and their depths."""
        points = self._circles(np.linspace(0.35, 0.97, RINGS), SECTORS)
        return np.nan_to_num(self.calibration.depth.project(points)).astype(np.float32), points[..., 2]

    @cached_property
    def empty_colors(self) -> np.ndarray | None:
        """The bare table's colour on each depth pixel."""
        return color_on_depth(self.empty)[0] if self.empty else None

    def _circles(self, shares: np.ndarray, count: int) -> np.ndarray:
        around = np.linspace(0, 2 * np.pi, count, endpoint=False)
        circle = self.radius * np.column_stack([np.cos(around), np.sin(around), 0 * around])
        return transform_points(inverse(self.table.table_from_camera), np.multiply.outer(shares, circle))

    def over_plate(self, rays: np.ndarray, share: float) -> np.ndarray:
        """Which rays meet the table's plane within this share of its radius."""
        plane = Plane.of(self.table.table_from_camera)
        with np.errstate(divide="ignore", invalid="ignore"):
            hits = plane.hits(rays)
            on_table = transform_points(self.table.table_from_camera, hits)
        return (hits[..., 2] > 0) & (np.hypot(on_table[..., 0], on_table[..., 1]) < share * self.radius)


def smoothed_heights(heights: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """The mean of the usable heights about each pixel."""
    weights = usable.astype(np.float32)
    return cv2.blur(heights * weights, (5, 5)) / np.maximum(cv2.blur(weights, (5, 5)), np.float32(1e-3))
