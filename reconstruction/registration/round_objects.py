"""The angles of an object whose shape is the same all round, so that only its print tells them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reconstruction.cutout import Cutout
from reconstruction.registration.matching import Matcher
from reconstruction.registration.revolution import ALL_GAPS, Revolution, shape_costs
from reconstruction.registration.steps import radius_of
from reconstruction.registration.unrolled import Unrolled

SMALLEST_RADIUS = 15
"""Depth pixels. On less, uneven steps smear nothing, and print is too coarse to tell more than the direction."""
UNLIKE = 0.08
"""Two views whose prints are less alike share none."""
WORST_SMEAR = 2.3
"""Depth pixels by which an unknown step may move the print."""


@dataclass(frozen=True, eq=False)
class PrintFit:
    angles: np.ndarray | None = None
    """Those at which the print lines up, if it does not at the angles found."""
    turns: bool = False
    """Whether a print is seen to go round."""
    smeared: bool = False


def fit_print(
    cutouts: Sequence[Cutout], matcher: Matcher, found: Revolution, nominal: np.ndarray, *, trusted: bool
) -> PrintFit:
    """Angles that are `trusted`, being from a motor or from marks, give way only to a large gain."""
    if not _is_round(matcher, found):
        return PrintFit()
    unrolled = Unrolled.of(cutouts, found.table_from_camera)
    radius = unrolled.radius / matcher.pixel
    small = radius < SMALLEST_RADIUS
    angles = _likeliest(unrolled, found, [-found.angles, nominal, -nominal]) if small else _matched(unrolled, found)
    tried = replace(found, angles=angles)
    best = tried if _is_better(tried, found, unrolled, matcher, margin=0.04 if trusted or small else 0.005) else found
    links = unrolled.agreement(best.angles, best.neighbors)
    at_best = unrolled.likeness(best.neighbors).max(1).mean()
    steps_off = radius * (np.abs(np.diff(best.angles)) - np.abs(np.diff(nominal)))
    return PrintFit(
        angles=angles if best is tried else None,
        turns=links.mean() > 2 * UNLIKE,
        smeared=not trusted and at_best > UNLIKE and _is_smeared(links, at_best, steps_off),
    )


def _is_round(matcher: Matcher, revolution: Revolution) -> bool:
    """Whether the shape fits about as well with every angle wrong."""
    shake = max(np.radians(4), 3 * matcher.pixel / radius_of(matcher, revolution)) * (-1) ** np.arange(matcher.views)
    shaken = replace(revolution, angles=revolution.angles + shake)
    right, wrong = (shape_costs(matcher, each, revolution.neighbors).mean() for each in (revolution, shaken))
    return wrong < right + 0.25


def _likeliest(unrolled: Unrolled, found: Revolution, tried: list[np.ndarray]) -> np.ndarray:
    pairs = found.pairs(ALL_GAPS[:3])
    return max(tried, key=lambda angles: unrolled.agreement(angles, pairs).mean())


def _matched(unrolled: Unrolled, found: Revolution) -> np.ndarray:
    reach = np.clip(np.median(np.abs(np.diff(found.angles))), np.radians(10), np.radians(25))
    either_way = (unrolled.matched(way * found.angles, found.neighbors, reach) for way in (1, -1))
    angles = max(either_way, key=lambda angles: unrolled.agreement(angles, found.neighbors).mean())
    return unrolled.matched(angles, replace(found, angles=angles).pairs(ALL_GAPS), np.radians(5))


def _is_better(tried: Revolution, found: Revolution, unrolled: Unrolled, matcher: Matcher, margin: float) -> bool:
    pairs = tried.pairs(ALL_GAPS)
    so_far = unrolled.agreement(found.angles, pairs)
    gains = unrolled.agreement(tried.angles, pairs) - so_far
    if gains.mean() < margin or np.quantile(gains, 0.95) < 0.06:
        return False
    before, after = (shape_costs(matcher, each, pairs).mean() for each in (found, tried))
    # What lined up may be the light. But the axis was fitted to the old angles, which flatters them.
    return after < before * (1.5 if so_far.mean() < UNLIKE < gains.mean() else 1.05)


def _is_smeared(links: np.ndarray, at_best: float, steps_off: np.ndarray) -> bool:
    """Whether the print of neighbouring views does not line up, or leaves uneven steps (in pixels) to chance."""
    told = links[:-1] > UNLIKE
    if links.mean() < 0.35 * at_best or not told.any():
        return True
    return bool(np.count_nonzero(links < UNLIKE) > 1 and steps_off[told].std() > WORST_SMEAR)
