"""The poses of a scan's views as a turntable gives them, and solving for all of them together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from geometry.transforms import cross_matrix, inverse, rigid, turn_about_z
from reconstruction.registration.matching import FEW_SAMPLES, Agreement, Matcher, Scales

NEAR_GAPS = np.radians([0, 12, 25])
ALL_GAPS = np.radians([0, 12, 28, 50])
"""Between the views that are compared."""
INDEPENDENT_SAMPLES = 200
"""A sensor's errors are alike from pixel to pixel, so a pair of views is worth only this many readings."""
AXIS = [0, 1, 3, 4]
"""The parts of a twist (turn, move) that change the axis."""
TURN = 2
COLOR_AXIS, OFFSET, SHARED = [4, 5], 6, 7
DEPTH_OFFSET = 0.01
"""How far off an uncalibrated sensor's depth may be. It shows when the object crosses the picture."""
COLOR_OFFSET = 0.001
"""Colour is a little off depth and partly lighting, so it turns about a centre of its own. The model is depth's."""


@dataclass(frozen=True, eq=False)
class Revolution:
    tables: np.ndarray
    """table_from_camera (views, 4, 4), as segmentation had it."""
    angles: np.ndarray
    """How far the table has turned, counterclockwise from above."""
    axis: np.ndarray
    """The true table from that of segmentation."""
    shifts: np.ndarray
    """A small twist (views, 6) about `pivot` for each view, for what a turntable does not explain."""
    pivot: np.ndarray
    sights: np.ndarray
    """The ray (views, 3) to the object in the table's frame, less its mean over the views."""
    depth_offset: float = 0.0
    smeared: bool = False
    """Whether the object has a print that neither it nor the shape can line up."""

    @cached_property
    def table_from_camera(self) -> np.ndarray:
        shift = rigid(self.shifts[:, :3], self.shifts[:, 3:] + self.pivot + self.depth_offset * self.sights) @ rigid(
            translation=-self.pivot
        )
        return shift @ self.axis @ self.tables

    @property
    def object_from_camera(self) -> np.ndarray:
        return turn_about_z(-self.angles) @ self.table_from_camera

    @property
    def neighbors(self) -> np.ndarray:
        """Each view with the next, and the last with the first."""
        views = np.arange(len(self.angles))
        return np.column_stack([views, np.roll(views, -1)])

    def second_from_first(self, pairs: np.ndarray) -> np.ndarray:
        poses = self.object_from_camera
        return inverse(poses)[pairs[:, 1]] @ poses[pairs[:, 0]]

    def pairs(self, gaps: np.ndarray) -> np.ndarray:
        """Each view with the later one that is nearest to each gap in angle, every other pair reversed."""
        views, direction = np.arange(len(self.angles)), np.sign(self.angles[-1] - self.angles[0]) or 1
        ahead = (direction * (self.angles - self.angles[:, None])) % (2 * np.pi) + 10 * np.eye(len(views))
        pairs = np.vstack([np.column_stack([views, np.abs(ahead - gap).argmin(1)]) for gap in gaps])
        pairs = np.unique(pairs[ahead[pairs[:, 0], pairs[:, 1]] < np.pi / 2], axis=0)
        pairs[1::2] = pairs[1::2, ::-1]
        return pairs


@dataclass(frozen=True, eq=False)
class Prior:
    """What is believed before the views are compared. Every figure but `angles` is a standard deviation."""

    angles: np.ndarray
    angle: float
    step: float
    centre: float
    tilt: float
    shift: np.ndarray | None = None
    """Of each part of a view's twist. Without it, the views stay on the turntable."""


def shape_costs(matcher: Matcher, revolution: Revolution, pairs: np.ndarray) -> np.ndarray:
    return matcher.compare(pairs, revolution.second_from_first(pairs), matcher.scales(), FEW_SAMPLES).shape_costs


def solve(
    matcher: Matcher, start: Revolution, prior: Prior, pairs: np.ndarray, schedule: Sequence[Scales], samples: int
) -> Revolution:
    """One Gauss-Newton step at each of the scales."""
    revolution = start
    for scales in schedule:
        agreement = matcher.compare(pairs, revolution.second_from_first(pairs), scales, samples, solve=True)
        revolution = _stepped(revolution, prior, pairs, agreement, INDEPENDENT_SAMPLES / samples)
    return revolution


def _stepped(
    revolution: Revolution, prior: Prior, pairs: np.ndarray, agreement: Agreement, weight: float
) -> Revolution:
    """The unknowns are the axis, the colour's centre, the depth offset, and each view's angle or whole twist."""
    views, parts = len(revolution.angles), [TURN] if prior.shift is None else list(range(6))
    own = SHARED + np.arange(views * len(parts)).reshape(views, -1)
    size = SHARED + own.size

    about_pivot = _adjoint(rigid(translation=revolution.pivot))[:, parts]
    camera_from_table = inverse(revolution.table_from_camera)[pairs[:, 1]]
    turned = turn_about_z(revolution.angles[pairs[:, 1]] - revolution.angles[pairs[:, 0]])
    of_first, of_second = _adjoint(camera_from_table @ turned), -_adjoint(camera_from_table)
    first_sight, second_sight = revolution.sights[pairs.T, :, None]
    of_offset = of_first[..., 3:] @ first_sight + of_second[..., 3:] @ second_sight
    of_shared = np.concatenate([(of_first + of_second)[..., AXIS + AXIS[2:]], of_offset], -1)
    jacobian = np.concatenate([of_shared, of_first @ about_pivot, of_second @ about_pivot], -1)[:, None].repeat(2, 1)
    jacobian[:, 0, :, COLOR_AXIS] = 0
    columns = np.hstack([np.tile(np.arange(SHARED), (len(pairs), 1)), own[pairs[:, 0]], own[pairs[:, 1]]])
    blocks = (jacobian.mT @ agreement.hessian @ jacobian).sum(1)
    slopes = (jacobian.mT @ agreement.gradient[..., None]).sum(1)
    cells = columns[:, :, None] * size + columns[:, None, :]
    hessian: np.ndarray = np.bincount(cells.ravel(), weight * blocks.ravel(), size * size).reshape(size, size)
    gradient = np.bincount(columns.ravel(), weight * slopes.ravel(), size)

    def hold(unknowns: np.ndarray, errors: np.ndarray, deviations: np.ndarray | float) -> None:
        hessian[unknowns, unknowns] += 1 / np.square(deviations)
        gradient[unknowns] += errors / np.square(deviations)

    axis = revolution.axis
    hold(np.arange(2), np.array([axis[2, 1], -axis[2, 0]]), prior.tilt)
    hold(np.arange(2, 4), axis[:2, 3], prior.centre)
    hold(np.array(COLOR_AXIS), np.zeros(2), COLOR_OFFSET)
    hold(np.array([OFFSET]), np.array([revolution.depth_offset]), DEPTH_OFFSET)
    turns, behind = own[:, parts.index(TURN)], prior.angles - revolution.angles  # a view's turn undoes the table's
    hold(turns, behind, prior.angle)
    for these, those in ((turns, np.roll(turns, 1)), (np.roll(turns, 1), turns)):
        hessian[these, those] -= 1 / prior.step**2
    hold(turns, behind - (np.roll(behind, 1) + np.roll(behind, -1)) / 2, prior.step / np.sqrt(2))
    if prior.shift is not None:
        hold(np.delete(own, TURN, 1), np.delete(revolution.shifts, TURN, 1), np.delete(prior.shift, TURN))

    change = -np.linalg.solve(hessian, gradient)
    twists = np.zeros((views, 6))
    twists[:, parts] = change[own]
    angles = revolution.angles - twists[:, TURN]
    twists[:, TURN] = 0
    axis = rigid([*change[:2], 0], [*change[2:4], 0]) @ axis
    offset = revolution.depth_offset + change[OFFSET]
    return replace(revolution, angles=angles, axis=axis, shifts=revolution.shifts + twists, depth_offset=offset)


def _adjoint(a_from_b: np.ndarray) -> np.ndarray:
    """The matrices (..., 6, 6) that carry a twist (turn, move) from frame b to frame a."""
    rotation, adjoint = a_from_b[..., :3, :3], np.zeros((*a_from_b.shape[:-2], 6, 6))
    adjoint[..., :3, :3] = adjoint[..., 3:, 3:] = rotation
    adjoint[..., 3:, :3] = cross_matrix(a_from_b[..., :3, 3]) @ rotation
    return adjoint
