"""The figures of report.json."""

from collections.abc import Sequence

import numpy as np

from geometry.transforms import inverse, transform_points
from reconstruction.cutout import PosedView
from reconstruction.fit import ViewFit
from reconstruction.meshing.solid import Solid
from reconstruction.model import Fit, LeftOut, Report
from reconstruction.recipe import Recipe


def report_of(
    solid: Solid,
    views: Sequence[PosedView],
    fits: Sequence[ViewFit],
    angles: np.ndarray,
    left_out: dict[int, str],
    recipe: Recipe,
    seconds: dict[str, float],
) -> Report:
    residuals, areas = [fit.residual for fit in fits], solid.mesh.face_areas
    width, depth, height = (round(1000 * side, 1) for side in solid.mesh.size.tolist())
    return Report(
        views=len(angles),
        left_out=[LeftOut(view=view, reason=reason) for view, reason in sorted(left_out.items())],
        size_mm=(width, depth, height),
        fit=Fit(
            residual_mm=_millimetres(np.median(residuals)),
            worst_view_residual_mm=_millimetres(max(residuals)),
            noise_mm=_millimetres(views[0].cutout.noise),
            stray_share=round(float(np.mean([fit.stray for fit in fits])), 4),
            phantom_share=round(float(np.mean([fit.phantom for fit in fits])), 4),
            closing_gap_mm=_gap(views[-1], views[0]),
        ),
        unseen_share=round(float(areas[~solid.seen[solid.mesh.faces[:, 0]]].sum() / areas.sum()), 3),
        angles_deg=np.degrees(angles - angles[0]).round(3).tolist(),
        voxel_mm=_millimetres(solid.spacing),
        recipe=recipe,
        seconds=seconds,
    )


def _gap(one: PosedView, other: PosedView) -> float | None:
    """The median distance in millimetres from one view's surface to the other's, if they overlap."""
    other_from_one = inverse(other.object_from_camera) @ one.object_from_camera
    points = transform_points(other_from_one, one.cutout.points(one.cutout.pixels(2000)))
    height, width = other.cutout.mask.shape
    u, v = np.nan_to_num(other.cutout.camera.project(points)).round().astype(int).clip(0, (width - 1, height - 1)).T
    surface, shared = other.cutout.surface, other.cutout.mask[v, u]
    gaps = np.abs(surface.depth[v, u] - points[:, 2]) * surface.facing[v, u]
    return _millimetres(np.median(gaps[shared])) if shared.any() else None


def _millimetres(metres: float | np.floating) -> float:
    return round(1000 * float(metres), 3)
