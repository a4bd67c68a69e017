"""From a scan's cutouts to their poses, by the recipe's method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geometry.transforms import turn_about_z
from reconstruction.cutout import Cutout
from reconstruction.recipe import Registration
from reconstruction.registration.chain import chained
from reconstruction.registration.joint import register_jointly
from reconstruction.scan_setup import Setup


@dataclass(frozen=True, eq=False)
class Poses:
    object_from_camera: np.ndarray
    """(views, 4, 4). The axis is z, and the plane that the survey found is z = 0."""
    angles: np.ndarray
    """Counterclockwise from above."""
    table_from_camera: np.ndarray
    """With the axis that the views show."""
    smeared: bool
    """See `Revolution`."""


def register(
    cutouts: Sequence[Cutout], used: list[int], setup: Setup, settings: Registration, *, loosely: bool
) -> Poses:
    """Pose every view. Only those that are `used` have a say; the others get the angles between their neighbours'."""
    nominal = np.arange(len(cutouts)) * 2 * np.pi / len(cutouts)
    if cutouts[0].angle is not None:
        nominal = np.unwrap([cutout.angle or 0 for cutout in cutouts])
        nominal -= nominal[0]
    chosen = [cutouts[index] for index in used]
    revolution = register_jointly(chosen, nominal[used], setup, loosely=loosely)
    table_from_camera = revolution.axis @ setup.table.table_from_camera
    direction = np.sign((revolution.angles[-1] - revolution.angles[0]) * (nominal[-1] - nominal[0])) or 1
    angles, posed = direction * nominal, revolution.object_from_camera
    if settings.method == "joint":
        angles += np.interp(range(len(cutouts)), used, revolution.angles - angles[used])
    else:
        table_from_camera = setup.table.table_from_camera if setup.axis_known else revolution.table_from_camera[0]
        posed = turn_about_z(-angles[used]) @ table_from_camera
        posed = chained(chosen, posed, settings) if settings.method == "chain" else posed
    nearest = np.abs(np.subtract.outer(range(len(cutouts)), used)).argmin(1)
    poses = turn_about_z(angles[used][nearest] - angles) @ posed[nearest]
    return Poses(poses, angles, table_from_camera, revolution.smeared)
