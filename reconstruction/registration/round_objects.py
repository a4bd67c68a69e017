"""The angles of an object whose shape is the same all round, so that only its print tells them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reconstruction.cutout import Cutout
from reconstruction.registration.matching import Matcher
from reconstruction.registration.revolution import ALL_GAPS, Revolution, shape_costs
from reconstruction.registration.steps import radius_of
from reconstruction.registration.unrolled import Unrolled

SMALLEST_RADIUS = 15
"""Depth pixels. On less, uneven steps smear nothing, and print is too coarse to tell more than the direction."""
PLAIN = 0.08
"""Two views whose prints are less alike share none."""
WORST_SMEAR = 2.3
"""Depth pixels by which an unknown step may move the print."""


def angles_by_print(
    cutouts: Sequence[Cutout], matcher: Matcher, found: Revolution, nominal: np.ndarray, *, trusted: bool
) -> tuple[np.ndarray | None, bool]:
    """The angles at which a round object's print lines up, if it does not at those found, and whether it is smeared.

    Angles that are `trusted`, being from a motor or from marks, give way only to a large gain.
    """
    if not _is_round(matcher, found):
        return None, False
    unrolled = Unrolled.of(cutouts, found.table_from_camera)
    radius = unrolled.radius / matcher.pixel
    if radius < SMALLEST_RADIUS:
        angles = _likeliest(unrolled, found, [-found.angles, nominal, -nominal])
    else:
        angles = _matched(unrolled, found)
    pairs = replace(found, angles=angles).pairs(ALL_GAPS)
    gains = unrolled.agreement(angles, pairs) - unrolled.agreement(found.angles, pairs)
    better = gains.mean() > (0.04 if trusted or radius < SMALLEST_RADIUS else 0.005) and np.quantile(gains, 0.95) > 0.06
    if better:
        before, after = (shape_costs(matcher, each, pairs).mean() for each in (found, replace(found, angles=angles)))
        better = after < 1.05 * before  # or what lined up was the light
    smeared = not trusted and _is_smeared(unrolled, replace(found, angles=angles) if better else found, nominal, radius)
    return angles if better else None, smeared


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


def _is_smeared(unrolled: Unrolled, revolution: Revolution, nominal: np.ndarray, radius: float) -> bool:
    """Whether a print does not line up, or leaves several uneven steps to chance."""
    links = unrolled.agreement(revolution.angles, revolution.neighbors)
    at_best, told = unrolled.likeness(revolution.neighbors).max(1).mean(), links[:-1] > PLAIN
    if at_best < PLAIN:
        return False
    if links.mean() < 0.35 * at_best or not told.any():
        return True
    unevenness = (np.abs(np.diff(revolution.angles)) - np.abs(np.diff(nominal)))[told].std()
    return bool(np.count_nonzero(links < PLAIN) > 1 and unevenness * radius > WORST_SMEAR)
