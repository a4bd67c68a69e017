"""Poisson reconstruction on a dense grid: a smooth guess at what is inside, also where no view looked."""

import numpy as np

from geometry.grid import Grid, along_axes, blurred
from reconstruction.meshing.samples import Samples

NODES = 56
"""Along the object's longest side."""
BLUR = 0.8


def insideness(samples: Samples, onto: Grid, *, on_table: bool) -> np.ndarray:
    """About 1 inside the object, 0.5 at its surface and 0 outside. A table is a mirror, so walls run down to it."""
    size = float((samples.high - samples.low).max())
    spacing = max(size / NODES, 1.2 * onto.spacing)
    low, high = samples.low - size / 6, samples.high + size / 6
    if on_table:
        low[2] = spacing / 2
    grid = Grid.covering(low, high, spacing)

    density = blurred(grid.splat(samples.points, samples.trust[:, None])[..., 0], BLUR)
    around = grid.sample(density, samples.points) * np.float32(np.sqrt(2 * np.pi * (BLUR**2 + 1 / 3)))
    areas = samples.trust / np.maximum(around, np.median(around) / 20)  # so that a much seen face does not outweigh
    normals = grid.splat(samples.points, samples.normals * areas[:, None])

    divergence = np.zeros(grid.shape, np.float32)
    for axis in range(3):
        along, into = np.moveaxis(normals[..., axis], axis, 0), np.moveaxis(divergence, axis, 0)
        flow = (along[1:] + along[:-1]) / 2
        into[:-1] += flow
        into[1:] -= flow
    modes = [_modes(count, mirrored=on_table and axis == 2) for axis, count in enumerate(grid.shape)]
    spectrum = along_axes(divergence, [vectors.T for _, vectors in modes])
    spectrum /= np.add.outer(np.add.outer(modes[0][0], modes[1][0]), modes[2][0])
    inside = along_axes(spectrum, [vectors for _, vectors in modes])
    level = float(np.median(grid.sample(inside, samples.points[::8])))
    return grid.resampled(inside * np.float32(0.5 / np.clip(level, 0.25, 0.75)), onto)


def _modes(count: int, *, mirrored: bool) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues and vectors of the Laplacian along one axis: zero past both ends, or mirrored at the first."""
    laplacian = 2 * np.eye(count) - np.eye(count, k=1) - np.eye(count, k=-1)
    laplacian[0, 0] -= mirrored
    values, vectors = np.linalg.eigh(laplacian)
    return values.astype(np.float32), vectors
