"""Meshes as loose triangles: cutting them smaller, and joining them again."""

import numpy as np

from geometry.mesh import Mesh


def subdivided(corners: np.ndarray, longest: float) -> np.ndarray:
    """Halve triangles (m, 3, 3 + more) until no edge is over `longest`. What follows x, y and z is interpolated."""
    finished = []
    while len(corners):
        edges = np.linalg.norm(corners[:, [1, 2, 0], :3] - corners[..., :3], axis=2)
        long = edges.max(1) > longest
        finished.append(corners[~long])
        order = (edges[long].argmax(1)[:, None] + np.arange(3)) % 3
        start, end, apex = np.take_along_axis(corners[long], order[..., None], 1).swapaxes(0, 1)
        middle = (start + end) / 2
        corners = np.concatenate([np.stack([start, middle, apex], 1), np.stack([middle, end, apex], 1)])
    return np.concatenate(finished)


def welded(corners: np.ndarray, colors: np.ndarray | None = None) -> Mesh:
    """The mesh of triangles (m, 3, 3), in which corners at one place are one vertex."""
    points = np.ascontiguousarray(corners.reshape(-1, 3), np.float32) + np.float32(0)  # -0 and 0 are one place
    _, first, faces = np.unique(points.view("V12").ravel(), return_index=True, return_inverse=True)
    kept_colors = None if colors is None else np.rint(colors.reshape(-1, 3)[first]).astype(np.uint8)
    return Mesh(points[first], faces.reshape(-1, 3).astype(np.int32), kept_colors)
