"""Registering all the views together, with the turntable in the model, so that a round object cannot slide."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from geometry.errors import ScanError
from geometry.threads import side_by_side
from geometry.transforms import inverse, looking_at, rigid, transform_points, unit
from reconstruction.cutout import Cutout
from reconstruction.registration.marks import angles_from_marks
from reconstruction.registration.matching import FEW_SAMPLES, SAMPLES, Matcher
from reconstruction.registration.revolution import ALL_GAPS, NEAR_GAPS, Prior, Revolution, shape_costs, solve
from reconstruction.registration.round_objects import fit_print
from reconstruction.registration.steps import searched_angles
from reconstruction.scan_setup import Setup
from reconstruction.verdict import NOTHING_TURNS

REPORTED, MARKED, UNKNOWN = np.radians([0.5, 1.5, 45])
"""How far off an angle may be, by where it comes from."""
MOTOR_SCATTER = np.radians(0.35)
WOBBLING = np.array([*np.radians([0.3, 0.3, 1]), 0.001, 0.001, 0.001])
WANDERING = np.array([*np.radians([1.5, 1.5, 1]), 0.02, 0.02, 0.004])
NOISE_ALONE = 0.3
"""The disagreement of views that differ by nothing but noise."""
WORTH_FREEDOM = 0.95
"""Views leave the turntable's model only if that cuts their disagreement to this share; noise alone gains less."""


def register_jointly(
    cutouts: Sequence[Cutout], nominal: np.ndarray, setup: Setup, *, loosely: bool = False
) -> Revolution:
    """`nominal` is each view's reported or evenly spaced angle, in either direction.

    `loosely` lets each view stray far from the turntable, for a bumped sensor or an object turned by hand.
    """
    marks, reported = [cutout.marks for cutout in cutouts], cutouts[0].angle is not None
    matcher, marked = side_by_side(
        lambda: Matcher(cutouts, up_known=setup.has_plate), lambda: angles_from_marks(marks, nominal)
    )
    start, doubt = _first_guess(matcher, _tables(cutouts, setup), nominal, marked, setup, reported=reported)
    if loosely:
        return _wandering(matcher, start, setup)
    revolution, prior = _with_found_steps(matcher, start, _prior(start.angles, setup, doubt))
    printed = fit_print(cutouts, matcher, revolution, nominal, trusted=prior.angle < UNKNOWN)
    if printed.angles is not None:
        revolution = replace(revolution, angles=printed.angles)
        prior = replace(prior, angles=printed.angles, angle=MARKED, step=REPORTED)
    revolution = _polished(matcher, revolution, prior, steps=1 if setup.has_plate else 10)  # a free tilt settles slowly
    if not (setup.seen_turning or printed.turns):
        _check_turning(matcher, revolution, setup, reported=reported)
    prior = _as_firm_as_deserved(prior, revolution)
    revolution = _polished(matcher, revolution, prior, steps=2)
    return replace(_wobbling(matcher, revolution, prior), smeared=printed.smeared and not reported)


def _first_guess(
    matcher: Matcher,
    tables: list[np.ndarray],
    nominal: np.ndarray,
    marked: np.ndarray | None,
    setup: Setup,
    *,
    reported: bool,
) -> tuple[Revolution, float]:
    """The direction and the axis, and how far off the angles may be."""
    if marked is None:
        tried = [nominal, -nominal]
    else:  # what went round the plate may be the object's shadow, which still tells the direction
        tried = [marked] * (not reported) + [np.copysign(nominal, marked[-1] - marked[0])]
    starts = [_start(matcher, table, angles) for table in tables for angles in tried]
    if setup.has_plate and not (setup.is_disc or setup.axis_known):
        starts += [replace(start, axis=_swept_axis(matcher, tables[0][0])) for start in starts]
    starts = [_fit_axis(matcher, start, setup) for start in starts]
    start = _best(matcher, starts, np.radians([10, 22]), margin=0.003 if marked is None else 0.05)
    return start, REPORTED if reported else MARKED if marked is not None and start is starts[0] else UNKNOWN


def _with_found_steps(matcher: Matcher, start: Revolution, prior: Prior) -> tuple[Revolution, Prior]:
    """The fit from the start's angles, or from searched ones if that is better, and the prior that it had."""
    guesses = [(start, prior)]
    if prior.angle != MARKED and (searched := searched_angles(matcher, start)) is not None:
        guesses.append((replace(start, angles=searched), replace(prior, angles=searched, angle=UNKNOWN)))
    fits = [_tightened(matcher, *guess, loosest=3) for guess in guesses]
    best = _best(matcher, fits, ALL_GAPS, margin=0.2 if prior.angle == REPORTED else 0.02)  # a motor seldom errs
    return best, guesses[fits.index(best)][1]


def _wobbling(matcher: Matcher, revolution: Revolution, prior: Prior) -> Revolution:
    """A small free correction of each view, if the turntable leaves a disagreement that it clearly mends."""
    pairs = revolution.pairs(ALL_GAPS[1:])
    before = shape_costs(matcher, revolution, pairs)
    if before.mean() < NOISE_ALONE and np.quantile(before, 0.97) < 2 * np.median(before):
        return revolution
    prior = replace(prior, shift=WOBBLING)
    freed = _polished(matcher, revolution, prior, steps=1)
    if shape_costs(matcher, freed, pairs).mean() > WORTH_FREEDOM * before.mean():
        return revolution
    return _polished(matcher, freed, prior)


def _wandering(matcher: Matcher, start: Revolution, setup: Setup) -> Revolution:
    """Neighbours first, since only they are sure to start near each other."""
    prior = replace(_prior(start.angles, setup, UNKNOWN), shift=WANDERING)
    prior = replace(prior, step=2 * prior.step)
    neighbors = start.neighbors[:-1]
    schedule = [matcher.scales(each) for each in np.geomspace(24, 1.5, 20)]
    chained = solve(matcher, start, prior, np.vstack([neighbors, neighbors[:, ::-1]]), schedule, FEW_SAMPLES)
    return _polished(matcher, _tightened(matcher, chained, prior, 12), prior, steps=5)


def _tables(cutouts: Sequence[Cutout], setup: Setup) -> list[np.ndarray]:
    """Guesses at table_from_camera for each view. Without a plate, the sensor may be upright or on its side."""
    if setup.has_plate:
        return [np.array([cutout.table_from_camera for cutout in cutouts])]
    middle = inverse(setup.table.table_from_camera)[:3, 3]
    guesses = []
    for up in ((0, -1, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0)):
        tilted = np.subtract(up, (0, 0, 0.7))
        guesses.append(np.tile(inverse(looking_at(middle, middle + tilted, up=-middle)), (len(cutouts), 1, 1)))
    return guesses


def _start(matcher: Matcher, tables: np.ndarray, angles: np.ndarray) -> Revolution:
    pivot = np.array([0, 0, np.median(transform_points(tables[0], matcher.points)[:, 2])])
    sights = (tables[:, :3, :3] @ matcher.sights[..., None])[..., 0]
    return Revolution(tables, angles, np.eye(4), np.zeros((len(angles), 6)), pivot, sights - sights.mean(0))


def _swept_axis(matcher: Matcher, table_from_camera: np.ndarray) -> np.ndarray:
    """What turns comes as far towards the camera as it goes to either side, though its back is never seen."""
    away = unit(-table_from_camera[:2, 3])
    axes = np.array([[away[1], -away[0]], away])
    flat = transform_points(table_from_camera, matcher.points)[:, :2] @ axes.T
    (left, front), (right, _) = np.quantile(flat, (0.003, 0.997), axis=0)
    return rigid(translation=[*-np.array([(left + right) / 2, front + (right - left) / 2]) @ axes, 0])


def _prior(angles: np.ndarray, setup: Setup, angle: float) -> Prior:
    step = float(np.median(np.abs(np.diff(angles))))
    return Prior(
        angles,
        angle=angle,
        step=max(step / 4, np.radians(0.5)),
        centre=0.003 if setup.axis_known else 0.01 if setup.is_disc else 0.1,
        tilt=np.radians(0.03 if setup.has_plate else 45),
    )


def _as_firm_as_deserved(prior: Prior, revolution: Revolution) -> Prior:
    """A motor's steps are more even than the views can tell. The scatter that is left is mostly theirs."""
    scatter = float(np.diff(revolution.angles - prior.angles).std())
    return replace(prior, step=min(prior.step, 0.7 * scatter + 1e-4)) if scatter < MOTOR_SCATTER else prior


def _fit_axis(matcher: Matcher, start: Revolution, setup: Setup) -> Revolution:
    """Near views differ little even about a wrong axis, so they find it from far off."""
    pairs = start.pairs(np.radians([10]))
    prior = _prior(start.angles, setup, angle=1e-5)
    looseness = (4, 2, 1.5) if setup.is_disc else (12, 12, 8, 8, 6, 4, 3, 2, 1.5)
    schedule = [matcher.scales(each) for each in looseness]
    return solve(matcher, start, prior, pairs[:: len(pairs) // 24 | 1], schedule, FEW_SAMPLES)


def _tightened(matcher: Matcher, start: Revolution, prior: Prior, loosest: float) -> Revolution:
    """From loose agreement between near views to close agreement between far ones."""
    schedule = [matcher.scales(each) for each in np.geomspace(loosest, 1.5, round(1.5 * loosest))]
    near = solve(matcher, start, prior, start.pairs(NEAR_GAPS), schedule, FEW_SAMPLES)
    return solve(matcher, near, prior, near.pairs(ALL_GAPS), schedule[len(schedule) // 2 :], FEW_SAMPLES)


def _polished(matcher: Matcher, start: Revolution, prior: Prior, steps: int = 3) -> Revolution:
    return solve(matcher, start, prior, start.pairs(ALL_GAPS), [matcher.scales()] * steps, SAMPLES)


def _check_turning(matcher: Matcher, revolution: Revolution, setup: Setup, *, reported: bool) -> None:
    """Views that are all alike are right only of a plain round thing in the middle of the table."""
    pairs = revolution.pairs(ALL_GAPS[-2:])
    turned, still = (
        matcher.compare(pairs, transforms, matcher.scales(), FEW_SAMPLES).costs.mean() if len(pairs) else 0
        for transforms in (revolution.second_from_first(pairs), np.tile(np.eye(4), (len(pairs), 1, 1)))
    )
    centred = np.hypot(*revolution.axis[:2, 3]) < 0.01 if setup.is_disc else reported
    if still < 0.5 * turned or not centred:
        raise ScanError(NOTHING_TURNS)


def _best(matcher: Matcher, revolutions: list[Revolution], gaps: np.ndarray, margin: float = 0.003) -> Revolution:
    """The first, unless another is better by the margin. All are judged on the same pairs."""
    if len(revolutions) == 1:
        return revolutions[0]
    pairs, scales = revolutions[0].pairs(gaps), matcher.scales(1.5)
    costs = [
        matcher.compare(pairs, each.second_from_first(pairs), scales, FEW_SAMPLES).costs.mean() for each in revolutions
    ]
    costs[0] -= margin
    return revolutions[int(np.argmin(costs))]
