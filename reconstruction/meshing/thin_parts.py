"""Keeping walls and limbs that are thinner than the sensor can tell, whose two sides cancel in fusion."""

import numpy as np

from geometry.grid import Grid, blurred
from reconstruction.meshing.samples import Samples

FEWEST_LOST = 0.015
"""Of the points. Fewer are the fringes that every sensor makes."""
SHEET = 0.4
"""Of the density of points on the surface. Stray points are spread thinner."""


def keep_thin_parts(field: np.ndarray, grid: Grid, samples: Samples, band: float) -> None:
    """Put a shell about the points that lie close together with no solid near them."""
    some = np.s_[:: len(samples.points) // 5000 + 1]
    doubt = max(samples.pixel, 2 * samples.noise)
    if _lost(field, grid, samples.points[some], doubt * samples.normals[some]).mean() < FEWEST_LOST:
        return
    lost = _lost(field, grid, samples.points, doubt * samples.normals)
    blur = max(0.6 * samples.pixel / grid.spacing, 0.8)
    counts = grid.splat(samples.points, np.column_stack([np.ones(len(lost)), lost]))
    density, of_lost = blurred(counts[..., 0], blur), blurred(counts[..., 1], 2 * blur)
    shell = band * (SHEET - density / np.median(grid.sample(density, samples.points[some])))
    np.minimum(field, shell, out=field, where=of_lost > 0.1 * blurred(counts[..., 0], 2 * blur) + 1e-6)


def _lost(field: np.ndarray, grid: Grid, points: np.ndarray, outward: np.ndarray) -> np.ndarray:
    """Which points have no solid just before or behind them."""
    return np.min([grid.sample(field, points - depth * outward) for depth in (-0.7, 0, 0.7, 1.4, 2.1)], 0) > 0
