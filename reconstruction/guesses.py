"""How much of what the sensor faced is a mere guess in the model."""

from collections.abc import Sequence

import numpy as np

from geometry.grid import Grid, blurred
from geometry.surface import fit_surface
from geometry.transforms import transform_points, unit
from reconstruction.cutout import PosedView
from reconstruction.fit import ViewFit
from reconstruction.meshing.solid import Solid

JUDGED_VIEWS = 12
SAFE_REACH = 5
"""Depth pixels. So near to a measured surface, a guess cannot be far off."""
AT_REACH = 0.04
"""What the blur leaves of the measured vertices' density, that far from the edge of a hole."""
LEVEL = 0.95
"""The upward part of a normal."""
GRAZING = np.sin(np.radians(18))
"""A sensor may read nothing of a surface that it sees this aslant."""


def guessed_share(solid: Solid, views: Sequence[PosedView], fits: Sequence[ViewFit]) -> float:
    """Of the model's pixels in the views: those far from every reading, whose depth nothing else bears out."""
    some = list(zip(views, fits, strict=True))[:: len(views) // JUDGED_VIEWS or 1]
    (low, high), reach = solid.mesh.bounds, SAFE_REACH * views[0].cutout.pixel
    points = np.vstack([_unconfirmed(view, fit.drawn, high[2]) for view, fit in some])
    grid = Grid.covering(low - reach, high + reach, reach / 2)
    if not len(measured := solid.mesh.vertices[solid.seen]):
        return 1
    density = blurred(grid.splat(measured, np.ones((len(measured), 1)))[..., 0], 1)
    far = grid.sample(density, points) < AT_REACH * np.median(grid.sample(density, measured[::16]))
    return np.count_nonzero(far) / sum(np.count_nonzero(fit.drawn) for _, fit in some)


def _unconfirmed(view: PosedView, drawn: np.ndarray, top: float) -> np.ndarray:
    """The model's points where a view has no reading, but for spanned holes, outlined walls and lids."""
    cutout = view.cutout
    unread = (drawn > 0) & (cutout.frame.depth == 0)
    if cutout.blind is not None:
        unread &= np.abs(cutout.blind - drawn) > 3 * cutout.pixel
        unread &= ~_outlined(view, drawn, cutout.blind != 0)
    points = transform_points(view.object_from_camera, cutout.rays[unread] * drawn[unread][:, None])
    if lit_from_below(view):
        return points
    # An opening would show its far wall, so a top without readings is a lid, which may lie a little below a rim.
    sights = unit(view.object_from_camera[:3, 3] - points)
    return points[(sights[:, 2] > GRAZING) | (points[:, 2] < top - 2 * SAFE_REACH * cutout.pixel)]


def _outlined(view: PosedView, drawn: np.ndarray, blind: np.ndarray) -> np.ndarray:
    """The blind pixels whose place the outlines fix: walls that pass through them in turning, and a level top."""
    cutout, up = view.cutout, view.object_from_camera[2, :3]
    upward = fit_surface(drawn, drawn > 0, cutout.camera, cutout.rays, 6 * cutout.pixel).normals @ up
    walls, top = blind & (upward < 0.7 * np.sqrt(1 - up[2] ** 2)), blind & (upward > LEVEL)
    if not top.any():
        return walls
    heights = view.heights(drawn) / cutout.pixel
    below = np.median(heights[top]) - heights[cutout.mask & (upward > LEVEL)]
    is_sunken = np.count_nonzero((below > 2) & (below < 4 * SAFE_REACH)) > np.count_nonzero(top) / 4
    return walls if is_sunken else walls | top  # the outline of a lid that is sunken is only that of its rim


def lit_from_below(view: PosedView) -> bool:
    """A sensor on its side may look into an opening that its projector's light does not reach."""
    return view.cutout.projector * view.object_from_camera[2, 0] < -0.02
