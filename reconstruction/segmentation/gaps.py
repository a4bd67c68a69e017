"""Why a pixel has no reading: the sensor's projector was shaded there, or a surface returned nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from geometry.frame import Frame
from geometry.kernels import kernel

WIDEST_BASELINES = (0.12, 0.12)
LEEWAY = 1.4
"""A ragged shadow can be this much wider than most."""
CLEAR_STEP = 50
"""In inverse depth times focal length. A baseline of 6 cm makes a shadow of three pixels of it."""
NEAR_EACH_OTHER = 0.15


def baselines_in(frames: Sequence[Frame]) -> tuple[float, float]:
    """What would cast the shadows seen to the left and to the right of things. Time of flight casts next to none.

    A projector lies beside its camera, so its shadows fall along the image's rows.
    """
    depth = np.vstack([frame.depth[::8] for frame in frames])
    read = np.flatnonzero(depth)
    steps, widths = np.diff(1 / depth.take(read)) * frames[0].calibration.depth.fx, np.diff(read) - 1
    steps *= np.diff(read // depth.shape[1]) == 0
    left, right = (
        LEEWAY * float(np.median(widths[edges] / np.abs(steps[edges]))) if edges.sum() > 10 else widest
        for edges, widest in zip((steps > CLEAR_STEP, steps < -CLEAR_STEP), WIDEST_BASELINES, strict=True)
    )
    return left, right


def projector_of(baselines: tuple[float, float]) -> float:
    """How far to the right of the camera the projector is; 0 if it casts no shadows, or none were seen."""
    left, right = baselines
    return 0 if WIDEST_BASELINES[0] in baselines else (left - right) / LEEWAY


def surely_read(frames: Sequence[Frame]) -> np.ndarray:
    """Where some frame has unbroken readings. A wall at the end of the sensor's range has only speckles."""
    return np.any([cv2.erode((frame.depth > 0).view(np.uint8), np.ones((5, 5), np.uint8)) for frame in frames], 0)


@dataclass(frozen=True, eq=False)
class Gaps:
    """The runs without a reading along the rows of a depth image."""

    dropouts: np.ndarray
    """Those too wide to be a shadow, even on the table."""
    bridges: np.ndarray
    """The dropouts between two surfaces that are near each other."""
    shaded: np.ndarray
    """For those that may be a shadow on the farther of their ends, the number of that pixel; or 0."""

    @classmethod
    def of(cls, frame: Frame, rays: np.ndarray, table: np.ndarray, baselines: tuple[float, float]) -> Self:
        """`table` is the coefficients of its plane."""
        left, right = np.multiply(baselines, frame.calibration.depth.fx)
        return cls(*_gaps(frame.depth, rays, table, left, right))

    def shadows_on(self, mask: np.ndarray, where: tuple) -> np.ndarray:
        """For a box or some pixels, whether each is a shadow that falls on the mask."""
        return mask.take(self.shaded[where]) & (self.shaded[where] > 0)


@kernel
def _gaps(
    depth: np.ndarray, rays: np.ndarray, table: np.ndarray, left: float, right: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    dropouts, bridges = np.zeros(depth.shape, np.bool_), np.zeros(depth.shape, np.bool_)
    shaded = np.zeros(depth.shape, np.int32)
    for v in range(depth.shape[0]):
        last = -1
        for u in range(depth.shape[1]):
            if depth[v, u] == 0:
                continue
            if 0 <= last < u - 2:
                before, after, width = 1 / depth[v, last], 1 / depth[v, u], u - last - 2
                behind = max(min(before, after, table[0] * rays[v, u, 0] + table[1] * rays[v, u, 1] + table[2]), 0)
                dropout = width > left * (after - behind) + right * (before - behind)
                on_an_end = width <= max(left * (after - before), right * (before - after))
                for between in range(last + 1, u):
                    dropouts[v, between] = dropout
                    bridges[v, between] = dropout and abs(depth[v, u] - depth[v, last]) < NEAR_EACH_OTHER
                    shaded[v, between] = on_an_end * (v * depth.shape[1] + (u if after < before else last))
            last = u
    return dropouts, bridges, shaded
