"""The closed surface of the posed views."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geometry.cloud import Cloud
from geometry.errors import ScanError
from geometry.grid import Grid, blurred
from geometry.mesh import Mesh
from geometry.threads import side_by_side
from geometry.topology import pieces
from reconstruction.cutout import PosedView
from reconstruction.meshing.blind_hull import blind_hull
from reconstruction.meshing.cavities import shape_cavities
from reconstruction.meshing.creases import sharpened
from reconstruction.meshing.fusion import BLOCK, fuse
from reconstruction.meshing.poisson import insideness
from reconstruction.meshing.refine import deblurred, measure, moved_onto
from reconstruction.meshing.samples import Samples
from reconstruction.meshing.smoothing import relaxed, smoothed
from reconstruction.meshing.thin_parts import keep_thin_parts
from reconstruction.meshing.unseen import calmed, with_flat_lids
from reconstruction.recipe import Meshing, Recipe
from reconstruction.registered_cloud import registered_cloud

FEWEST_NODES, MOST_NODES, NODE_LIMIT = 48, 130, 400
"""Along the object's longest side: the range when the data decide, and the limit on a recipe."""
MOST_FUSED_VIEWS = 24
"""Of a scan. They settle the shape; all the views then refine it."""
PIXEL_BLUR = 0.5
"""The variance, in squared pixels, of a pixel's width and of interpolating between pixels."""
GUESS = 0.25
"""The weight of Poisson's guess, beside 1 for a view that saw the surface."""
BLIND = 2.5
"""And that of the blind parts' shape."""


@dataclass(frozen=True, eq=False)
class Solid:
    mesh: Mesh
    seen: np.ndarray
    """Whether any view measured each vertex."""
    errors: np.ndarray
    """The root mean square distance of the readings from each vertex."""
    spacing: float
    cloud: Cloud | None = None
    """The cloud that was meshed, if it was made from one."""


@dataclass(frozen=True, eq=False)
class Hollow:
    """Hidden space that is taken to be empty."""

    grid: Grid
    depths: np.ndarray
    """How far each node lies within it."""


def node_spacing(samples: Samples, settings: Meshing) -> float:
    size = float((samples.high - samples.low).max())
    if settings.voxel_mm:
        return max(settings.voxel_mm / 1000, size / NODE_LIMIT)
    fine_enough = max(0.72 * samples.pixel, 0.9 * samples.noise)
    return max(min(fine_enough, size / FEWEST_NODES), size / MOST_NODES, samples.pixel / 4)


def make_solid(views: Sequence[PosedView], recipe: Recipe, *, on_table: bool, hollow: Hollow | None = None) -> Solid:
    """Mesh the views, closed at z = 0 if the object is `on_table`."""
    samples, settings, cloud = Samples.of(views), recipe.meshing, None
    spacing = node_spacing(samples, settings)
    margin = 3 * spacing + 2 * samples.pixel + samples.blind_reach
    low, high = samples.low - margin, samples.high + margin
    if on_table:
        low[2] = spacing / 2
    grid = Grid.covering(low, high, spacing, BLOCK)
    band = max(2.5 * spacing, 1.5 * samples.pixel, 2.2 * samples.noise)

    if settings.method == "poisson":
        from reconstruction.meshing.screened_poisson import signed_distances

        cloud = registered_cloud(views, [view.cutout.mask for view in views], recipe, spacing)
        field = signed_distances(cloud, grid, settings.poisson_depth, on_table=on_table)
    else:
        field = _fused_field(views, samples, grid, band, hollow, on_table=on_table)
    mesh = grid.surface(field)
    if mesh is None:
        raise ScanError("The views agree on no surface: check that the object is opaque, not shiny, and within range.")
    mesh = _without_crumbs(mesh, samples, grid)
    base = mesh.vertices[:, 2] < 1e-3 * spacing if on_table else np.zeros(len(mesh.vertices), bool)
    mesh.vertices[base, 2] = 0
    if settings.method == "poisson":
        measured = measure(mesh, views, band)
    else:
        for rounds, some in ((2, views[:: len(views) // MOST_FUSED_VIEWS or 1]), (1, views)):
            mesh = relaxed(mesh, base, rounds)
            measured = measure(mesh, some, band)
            mesh = moved_onto(mesh, measured, base)
        mesh = with_flat_lids(calmed(mesh, measured.weights, base), (measured.weights < 1) & ~base, samples.pixel)
        mesh = smoothed(mesh, measured.weights, settings.smoothing, base)
        mesh = deblurred(mesh, min(0.5 + PIXEL_BLUR * (samples.pixel / spacing) ** 2, 1.5), measured, base)
        if sharp := sharpened(mesh, (measured.weights > 1) & ~base, views, samples.pixel, spacing):
            sharp.vertices[base, 2] = 0
            mesh = smoothed(sharp, measured.weights, 2, base)
    if on_table:
        np.maximum(mesh.vertices[:, 2], np.float32(0.01 * spacing) * ~base, out=mesh.vertices[:, 2])
    return Solid(mesh, (measured.weights > 0.2) & ~base, measured.errors, spacing, cloud)


def _fused_field(
    views: Sequence[PosedView], samples: Samples, grid: Grid, band: float, hollow: Hollow | None, *, on_table: bool
) -> np.ndarray:
    """Measured distances where there are any, outside where the sensor saw through, and Poisson's guess elsewhere."""
    views = [views[index] for index in np.unique(np.linspace(0, len(views) - 1, MOST_FUSED_VIEWS).round().astype(int))]
    fused, guess = side_by_side(lambda: fuse(views, grid, band), lambda: insideness(samples, grid, on_table=on_table))
    sums, weights, hidden = fused
    if samples.blind_reach:
        unknown = weights < 0.6
        hull = blind_hull(views, grid, unknown, band)
        hidden[unknown] *= ~hull.roof
        sums[unknown] += BLIND * hull.sure * hull.distances
        weights[unknown] += BLIND * hull.sure
    # The two sides of a thin wall cancel in Poisson's sum, which would leave a bowl without its unseen bottom.
    # The emptier Poisson finds the space that every view has hidden, the more of that space counts as solid.
    emptiness = np.clip(1 - 2 * np.vdot(guess, hidden) / max(hidden.sum(), 1), 0, 1)
    np.maximum(guess, hidden * np.float32(0.8 + 2.5 * emptiness), out=guess)
    if hollow:
        np.minimum(guess, 0.5 - hollow.grid.resampled(hollow.depths, grid) * np.float32(0.35 / band), out=guess)
    np.clip(guess, 0.15, 0.85, out=guess)
    sums += (0.5 - guess) * np.float32(GUESS * band / 0.35)
    sums /= weights + np.float32(GUESS)
    shape_cavities(sums, weights, views, band, grid.spacing)
    # Where few views measured the surface, or they disagree, the neighbourhood decides.
    field = sums + (blurred(sums, 1) - sums) / (1 + weights * weights / 8)
    keep_thin_parts(field, grid, samples, band)
    return field


def _without_crumbs(mesh: Mesh, samples: Samples, grid: Grid) -> Mesh:
    """Keep the pieces that a fair share of the points lie on, and no bubbles inside them."""
    piece = pieces(mesh.faces, len(mesh.vertices))
    of_face = piece[mesh.faces[:, 0]]
    if (of_face == of_face[0]).all():
        return mesh
    volumes = np.bincount(
        of_face, np.einsum("ij,ij->i", mesh.vertices[mesh.faces[:, 0]], mesh.face_vectors), len(piece)
    )
    density = grid.splat(samples.points, samples.trust[:, None])[..., 0]
    support = np.bincount(piece, grid.sample(density, mesh.vertices), len(piece)) * (volumes > 0)
    return mesh.with_faces((support >= 0.01 * support.max())[of_face])
