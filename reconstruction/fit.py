"""Checking a model against the frames that it came from."""

from dataclasses import dataclass

import cv2
import numpy as np

from geometry.masks import opened
from geometry.mesh import Mesh
from geometry.rendering import render_depth
from geometry.transforms import inverse
from reconstruction.cutout import PosedView

NOTHING = np.float32(100)
NEAR_EDGE = np.ones((5, 5), np.uint8)


@dataclass(frozen=True, eq=False)
class ViewFit:
    drawn: np.ndarray
    """The model's depth in the view's cutout."""
    explained: np.ndarray
    """The object's pixels that lie on the model."""
    residual: float
    """The median gap between the model and the readings."""
    stray: float
    """The share of the readings that lie well in front of the model or beside it."""
    phantom: float
    """The share of the model that the sensor saw through."""
    lost: float
    """The share of the object that gave no depth, and that the model lacks."""

    @property
    def misfit(self) -> float:
        return self.stray + self.phantom


def fit_of(mesh: Mesh, view: PosedView) -> ViewFit:
    """Readings within two pixels of an edge may belong to either side of it, and count against nothing."""
    cutout = view.cutout
    drawn, depth = render_depth(mesh, cutout.camera, inverse(view.object_from_camera)), cutout.frame.depth
    covered = drawn > 0
    tolerance = np.float32(max(3 * cutout.noise, 2 * drawn.max() / cutout.camera.fx))
    endless = np.where(covered, drawn, NOTHING)
    both = covered & (depth > 0)
    nearest = cv2.erode(endless, NEAR_EDGE)
    stray = (cutout.mask | both) & (depth < nearest - tolerance)
    phantom = both & (depth > cv2.dilate(endless, NEAR_EDGE) + tolerance)
    gaps = np.abs(depth - drawn)
    count = max(int(np.count_nonzero(cutout.mask | both)), 1)
    return ViewFit(
        drawn,
        cutout.mask & (gaps < tolerance),
        float(np.median(gaps[both])) if both.any() else 0.0,
        np.count_nonzero(opened(stray)) / count,
        np.count_nonzero(opened(phantom)) / count,
        0 if cutout.blind is None else _lost_area(cutout.blind != 0, nearest < NOTHING) / count,
    )


def _lost_area(blind: np.ndarray, modelled: np.ndarray) -> int:
    """Blind pixels in the rows where the model has none of them. In the others, the rest may be their shadow."""
    return int(np.count_nonzero(blind[~(blind & modelled).any(1)]))
