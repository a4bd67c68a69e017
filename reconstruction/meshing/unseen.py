"""Giving a plain shape to the parts that the sensor only grazed or never saw."""

from dataclasses import replace

import numpy as np

from geometry.mesh import Mesh
from geometry.topology import pieces
from reconstruction.meshing.smoothing import averaged

SMALLEST_LID = 225
"""Vertices."""


def calmed(mesh: Mesh, weights: np.ndarray, fixed: np.ndarray) -> Mesh:
    """Iron out what was hardly measured: a thin rim lightly, and a wide stretch again and again."""
    freedom = (~fixed / (1 + weights * weights)).astype(np.float32)[:, None]
    mesh = _ironed(mesh, freedom)
    if np.count_nonzero(freedom > 0.5) < len(freedom) / 50:
        return mesh
    wide = freedom * averaged(mesh, np.sqrt(freedom).repeat(3, 1), rounds=6)[:, :1] ** 6
    faces = (wide[mesh.faces, 0] > 0.02).any(1)
    part, inner = mesh.with_faces(faces), np.unique(mesh.faces[faces])
    for _ in range(6):
        part = _ironed(part, wide[inner])
    mesh.vertices[inner] = part.vertices
    return mesh


def _ironed(mesh: Mesh, shares: np.ndarray) -> Mesh:
    """Blurring twice and taking the difference back avoids shrinking."""
    once = averaged(mesh, mesh.vertices, rounds=4)
    return replace(mesh, vertices=mesh.vertices + shares * (2 * once - averaged(mesh, once, rounds=4) - mesh.vertices))


def with_flat_lids(mesh: Mesh, unseen: np.ndarray, pixel: float) -> Mesh:
    """A top that is seen too aslant to give depth is level, if its whole outline is and the views leave it no room."""
    if np.count_nonzero(unseen & (mesh.vertices[:, 2] > 0.8 * mesh.vertices[:, 2].max())) < SMALLEST_LID:
        return mesh
    corners = unseen[mesh.faces]
    piece, vertices = pieces(mesh.faces[corners.all(1)], len(unseen)), mesh.vertices.copy()
    on_outline = np.zeros(len(unseen), bool)
    on_outline[mesh.faces[corners.any(1) & ~corners.all(1)]] = True
    for number in np.flatnonzero(np.bincount(piece) > SMALLEST_LID):
        lid = piece == number
        if not (lid & on_outline).any() or mesh.vertex_normals[lid, 2].mean() < 0.8:
            continue
        width, (low, level) = (
            np.ptp(vertices[lid, :2], axis=0).min(),
            np.quantile(vertices[lid & on_outline, 2], (0.2, 0.9)),
        )
        if vertices[:, 2].max() - low < 6 * pixel and np.abs(vertices[lid, 2] - level).mean() < 0.03 * width:
            vertices[lid, 2] = np.where(on_outline[lid], vertices[lid, 2], level)
    return replace(mesh, vertices=vertices)
