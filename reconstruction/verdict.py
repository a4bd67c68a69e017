"""Deciding which views to leave out, and whether a scan can give a right model at all."""

from collections.abc import Sequence

import numpy as np

from geometry.errors import ScanError
from geometry.mesh import Mesh
from geometry.topology import pieces
from reconstruction.base import HIDDEN_TABLE
from reconstruction.cutout import Cutout, PosedView
from reconstruction.fit import ViewFit
from reconstruction.guesses import GRAZING, guessed_share, lit_from_below
from reconstruction.meshing.solid import Solid
from reconstruction.recipe import Recipe
from reconstruction.scan_setup import Setup

FEWEST_VIEWS = 8
FEWEST_PIXELS = 25
WIDEST_GAP = np.radians(100)
WORST_MISFIT = 0.04
"""Of a typical view. Real scans of shiny and ragged things reach about a quarter of this."""
HOPELESS_MISFIT = 0.5
MOST_MISSING = 0.03
"""The share of a model that may hang in the air, or of the object that may be blind and not in the model."""
MOST_GUESSED = 0.02
MOST_LEFT_OUT = 1 / 3

NOTHING_TURNS = (
    "Nothing turns in this scan: check that the table turned and that the sensor saw the object; "
    "if the object looks the same all round, set it off centre or put a mark on the table."
)
_NO_DEPTH = (
    "Part of the object gave no depth, and its shape cannot be told: "
    "dull black, clear or shiny parts with matt spray or tape, and scan again."
)
_SHADED = (
    "The top or the inside of the object lay in the sensor's own shadow, so its shape cannot be told: "
    "raise the sensor, or turn it upright or onto its other side, and scan again."
)
_TOO_LOW = "The sensor is too low to read the top of the object: raise it, and scan again."
_STEADY = "keep the sensor and the object still, keep hands out of the picture, and scan again"


def check_view_count(count: int) -> None:
    if count < FEWEST_VIEWS:
        raise ScanError(f"The scan has {count} views, too few to go round an object: take at least {FEWEST_VIEWS}.")


def views_to_leave_out(recipe: Recipe, count: int) -> tuple[int, ...]:
    if beyond := [view for view in recipe.views.leave_out if not 0 <= view < count]:
        raise ScanError(f"The recipe leaves out view {beyond[0]}, but the views are 0 to {count - 1}: correct it.")
    if recipe.views.leave_out and count - len(set(recipe.views.leave_out)) < FEWEST_VIEWS <= count:
        raise ScanError(f"The recipe leaves fewer than {FEWEST_VIEWS} of the {count} views: leave fewer out.")
    return recipe.views.leave_out


def unusable_views(cutouts: Sequence[Cutout]) -> dict[int, str]:
    """The views in which there is no object to speak of."""
    sizes = np.array([np.count_nonzero(cutout.mask) for cutout in cutouts])
    if np.median(sizes) < FEWEST_PIXELS:
        raise ScanError(
            "Nothing was found on the table: check that the object is on it, within the sensor's range, "
            "neither clear nor mirror-like, and not removed by a filter of the recipe."
        )
    if np.median([np.count_nonzero(cutout.mask & cutout.has_color) for cutout in cutouts]) < np.median(sizes) / 2:
        raise ScanError("Most of the object is outside the colour image: aim the sensor at it, or correct camera.json.")
    return dict.fromkeys(np.flatnonzero(sizes < FEWEST_PIXELS).tolist(), "the object is not in its depth image")


def misfit_views(fits: dict[int, ViewFit]) -> dict[int, str]:
    """The views that fit much worse than the others, each with what is wrong."""
    misfit, residual = (np.median([getattr(fit, name) for fit in fits.values()]) for name in ("misfit", "residual"))
    reasons = {}
    for index, fit in fits.items():
        if fit.misfit > 0.03 + 4 * misfit and fit.stray > 3 * fit.phantom:
            reasons[index] = f"{fit.stray:.0%} of it shows something else, such as a hand"
        elif fit.misfit > 0.03 + 4 * misfit or fit.residual > 3 * residual + 0.001:
            reasons[index] = "it does not line up with the others"
    return reasons


def doubtful(fits: dict[int, ViewFit]) -> bool:
    """Whether looser poses might mend the fit. One that is far off has another cause, which they would only hide."""
    return WORST_MISFIT / 3 < _usual_misfit(fits) < HOPELESS_MISFIT


def fit_well(fits: dict[int, ViewFit]) -> bool:
    return _usual_misfit(fits) <= WORST_MISFIT / 3 and not misfit_views(fits)


def clearly_better(fits: dict[int, ViewFit], than: dict[int, ViewFit]) -> bool:
    return _usual_misfit(fits) < _usual_misfit(than) / 2


def _usual_misfit(fits: dict[int, ViewFit]) -> float:
    """Not the median, since a lost handle shows in only some of the views."""
    return float(np.quantile([fit.misfit for fit in fits.values()], 0.7))


def check_model(
    solid: Solid,
    fits: dict[int, ViewFit],
    views: Sequence[PosedView],
    angles: np.ndarray,
    setup: Setup,
    *,
    base_guessed: bool,
) -> None:
    """Refuse a model that its own views contradict, or that they do not go round. `fits` are of the views in it."""
    if setup.has_plate and not (setup.empty or setup.axis_known):
        uneven = not setup.is_disc and setup.roughness > max(0.75 * setup.noise, 0.0015)  # so it was no one plane
        if uneven or _is_a_brim(solid.mesh, setup):
            raise ScanError(HIDDEN_TABLE)
    misfit, residual = _usual_misfit(fits), np.median([fit.residual for fit in fits.values()])
    if misfit > WORST_MISFIT or residual > 1.5 * setup.noise + setup.pixel:
        if solid.spacing > 3 * setup.pixel + solid.mesh.size.max() / 100:
            raise ScanError(f"A mesh of {1000 * solid.spacing:.0f} mm is too coarse to fit the views: lower voxel_mm.")
        raise ScanError(
            f"The views do not agree on one shape ({misfit:.0%} of a typical view contradicts it, "
            f"and the rest lies {1000 * residual:.1f} mm off): {_STEADY}."
        )
    if base_guessed and doubtful(fits):
        raise ScanError(HIDDEN_TABLE)
    _check_complete(solid, list(fits.values()), views, setup)
    around = np.sort(angles[list(fits)] % (2 * np.pi))
    gap = np.diff(around, append=around[0] + 2 * np.pi).max()
    if gap > WIDEST_GAP:
        cure = "scan a whole revolution" + ", and give angles.txt in degrees" * (views[0].cutout.angle is not None)
        raise ScanError(f"No usable view covers {np.degrees(gap):.0f} degrees of the object: {cure}.")
    if np.mean([view.cutout.clipped for view in views]) > 0.5:
        raise ScanError(
            "The object runs off the edge of the depth image: move the sensor back or aim it at the object."
        )


def _check_complete(solid: Solid, fits: list[ViewFit], views: Sequence[PosedView], setup: Setup) -> None:
    """Refuse a model that lacks a part, or of which much is a mere guess though it faced the sensor."""
    if max(_floating_share(solid.mesh, 5 * setup.pixel), np.quantile([fit.lost for fit in fits], 0.3)) > MOST_MISSING:
        raise ScanError(_NO_DEPTH)
    if setup.has_plate and guessed_share(solid, views, fits) > MOST_GUESSED:
        is_low = views[0].object_from_camera[2, 2] > -GRAZING / 2
        raise ScanError(_SHADED if lit_from_below(views[0]) else _TOO_LOW if is_low else _NO_DEPTH)


def _is_a_brim(mesh: Mesh, setup: Setup) -> bool:
    """A ring about the axis with no plate seen around it: a dish's floor was taken for the plate."""
    x, y = mesh.vertices[:, :2].T
    off_axis = np.hypot(x, y) / (setup.radius if setup.is_disc else np.hypot(x, y).max())
    return bool(off_axis.min() > 0.3 and len(np.unique(np.floor(np.arctan2(y, x)[off_axis > 0.8] * 2))) >= 12)


def _floating_share(mesh: Mesh, clearance: float) -> float:
    piece = pieces(mesh.faces, len(mesh.vertices))
    return float(1 - np.isin(piece, np.unique(piece[mesh.vertices[:, 2] < clearance])).mean())


def check_print(*, smeared: bool) -> None:
    if smeared:
        raise ScanError(
            "The object is round, and its print does not tell how far it turned between the views: "
            "put a mark near the table's rim, lower the sensor, or give angles.txt."
        )


def check_enough_left(misfits: int, views: int) -> None:
    if misfits > MOST_LEFT_OUT * views:
        raise ScanError(f"{misfits} of the {views} views do not fit the others: {_STEADY}.")
