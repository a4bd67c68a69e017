"""Searching for the steps between views, which may be too uneven for small corrections to reach."""

import numpy as np

from geometry.transforms import inverse, transform_points, turn_about_z
from reconstruction.registration.matching import FEWEST_SAMPLES, Matcher
from reconstruction.registration.revolution import Revolution


def searched_angles(matcher: Matcher, start: Revolution) -> np.ndarray | None:
    """Angles from trying every step between neighbouring views, or None if the steps are as they were taken to be."""
    views, direction = np.arange(matcher.views), np.sign(start.angles[-1] - start.angles[0])
    pairs = start.neighbors
    steps = np.diff(start.angles, append=start.angles[0] + direction * 2 * np.pi)
    reach = np.clip(1.2 * np.median(np.abs(steps)), np.radians(8), np.radians(30))
    radius = radius_of(matcher, start)
    offsets = np.linspace(-reach, reach, 2 * int(np.clip(reach * radius / (1.5 * matcher.pixel), 6, 40)) + 1)
    tables = start.table_from_camera
    tried = inverse(tables)[pairs[:, 1], None] @ turn_about_z(steps[:, None] + offsets) @ tables[:, None]
    agreement = matcher.compare(
        pairs.repeat(len(offsets), 0), tried.reshape(-1, 4, 4), matcher.scales(1.5), FEWEST_SAMPLES
    )
    costs = agreement.costs.reshape(len(views), -1)
    standing = np.abs(steps[:, None] + offsets) < 0.4 * np.abs(steps[:, None])  # shadows and highlights match there
    standing[-1] = False
    best = (costs + 0.15 * (offsets / reach) ** 2 + 0.4 * standing).argmin(1)
    found = steps + offsets[best] * (costs[views, best] < costs[:, len(offsets) // 2] - 0.08)
    if np.abs(found - steps).max() * radius < 2 * matcher.pixel or direction * found[:-1].sum() < 1.3 * np.pi:
        return None
    if abs(found.sum() - steps.sum()) < 0.5 and costs[-1, best[-1]] < 1.5 * np.median(costs[views, best]):
        found -= (found.sum() - steps.sum()) / len(found)  # the last view meets the first
    return start.angles[0] + np.cumsum([0, *found[:-1]])


def radius_of(matcher: Matcher, revolution: Revolution) -> float:
    x, y, _ = transform_points(revolution.table_from_camera[0], matcher.points).T
    return float(np.quantile(np.hypot(x, y), 0.9))
