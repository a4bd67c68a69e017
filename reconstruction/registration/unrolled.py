"""The angles of a round object's views, from its print unrolled about the axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from geometry.threads import in_parallel
from geometry.transforms import transform_points
from reconstruction.cutout import Cutout
from reconstruction.segmentation.prints import LOGARITHMS

SECTORS, FINE = 256, 2048
"""Round a ring: as it is stored, and as its turns are tried."""
RINGS_ACROSS, MOST_RINGS = 20, 96
MOST_PIXELS = 12_000
FAINTEST = 0.02
"""In log colour."""
HANDLE = 0.2
"""The contrast of a print that counts as much as a part that stands out."""
CHANCE = 0.15
"""Unrelated prints can be this alike."""
SURE = np.radians(0.3)
"""How far off the turn between two views is when their prints match."""


@dataclass(frozen=True, eq=False)
class Unrolled:
    """Each view's print on rings about the axis, along which a turn only slides it. All are spectra of the rings."""

    print: np.ndarray
    """(views, harmonics, rings x colours)."""
    power: np.ndarray
    seen: np.ndarray
    radius: float
    """Of the widest ring."""

    @classmethod
    def of(cls, cutouts: Sequence[Cutout], table_from_camera: np.ndarray) -> Self:
        sums, radii = _ring_sums(cutouts, table_from_camera)
        radius = float(radii.max())
        blur = max(1.2, 0.7 * SECTORS * cutouts[0].pixel / (2 * np.pi * radius))  # or the pixels' own grid would show
        sums = _blurred(sums, blur)
        seen = np.minimum(2 * sums[..., 3:], 1)
        colors = sums[..., :3] / np.maximum(sums[..., 3:], 1e-3)
        # The light stays put, so on a round object it is what all the views have in common.
        colors -= (colors * seen).sum(0) / np.maximum(seen.sum(0), 1e-3)
        colors -= _blurred(colors * seen, 4 * blur) / np.maximum(_blurred(seen, 4 * blur), 1e-3)
        colors = 0.2 * np.tanh(colors / 0.2)
        power = (np.square(colors).sum(-1, keepdims=True) + 3 * FAINTEST**2) * seen
        rings = [each.reshape(len(each), SECTORS, -1) for each in (colors * seen, power, seen)]
        handle = _handle(seen[..., 0], radii)
        rings = [np.dstack(pair) for pair in zip(rings, (handle, handle**2, np.ones_like(handle)), strict=True)]
        colored, powered, weighted = (np.fft.rfft(each, axis=1) for each in rings)
        return cls(colored, powered, weighted, radius)

    def likeness(self, pairs: np.ndarray) -> np.ndarray:
        """For each pair and each counterclockwise turn (pairs, FINE): 1 for the same print, 0 for another or none."""

        def slid(one: np.ndarray, other: np.ndarray) -> np.ndarray:
            return np.fft.irfft([np.vecdot(one[first], other[second]) for first, second in pairs], FINE)

        power = slid(self.power, self.seen) + slid(self.seen, self.power)
        return 2 * slid(self.print, self.print) / (power + 0.1 * power.max(1, keepdims=True) + 1e-9)

    def agreement(self, angles: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """The likeness of each pair at these angles."""
        turns = np.rint(np.diff(angles[pairs]) * FINE / (2 * np.pi)).astype(int) % FINE
        return np.take_along_axis(self.likeness(pairs), turns, 1)[:, 0]

    def matched(self, angles: np.ndarray, pairs: np.ndarray, reach: np.ndarray | float) -> np.ndarray:
        """The angles that best fit each pair's likeliest turn within reach. Without print, the steps stay."""
        tried, turns = _wrapped(2 * np.pi * np.arange(FINE) / FINE), _wrapped(np.diff(angles[pairs]))
        offsets = _wrapped(tried - turns)
        likeness, far = self.likeness(pairs), np.abs(offsets) / np.reshape(reach, (-1, 1))
        peaks = (likeness >= np.roll(likeness, 1, 1)) & (likeness >= np.roll(likeness, -1, 1)) & (far < 1)
        peaks &= tried * turns > 0.3 * turns**2  # highlights match where nothing turns
        scores = likeness * peaks * (1 - 0.2 * far)  # of a pattern's repeats, the near one wins
        best = np.arange(len(pairs)), scores.argmax(1)
        return _consistent(angles, pairs, offsets[best], np.maximum(scores[best] - CHANCE, 0))


def _handle(seen: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The rings outside the body, which are mostly empty wherever one looks. What is in them goes round like print."""
    usual = seen.mean(0)
    return HANDLE * (seen - usual)[..., radii > 1.2 * radii[usual.max(0) > 0.35].max(initial=0)]


def _ring_sums(cutouts: Sequence[Cutout], table_from_camera: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log colour and the count of pixels (views, sectors, rings, 4), and the rings' radii."""

    def cylindrical(view: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        cutout = cutouts[view]
        inside = cv2.erode((cutout.mask & cutout.has_color).view(np.uint8), np.ones((3, 3), np.uint8))
        pixels = np.flatnonzero(inside if inside.any() else cutout.mask)  # a rod is all outline
        pixels = pixels[:: len(pixels) // MOST_PIXELS + 1]
        x, y, z = transform_points(table_from_camera[view], cutout.points(pixels)).T
        sectors = np.floor(np.arctan2(y, x) * (SECTORS / (2 * np.pi))).astype(int) % SECTORS
        return np.stack([np.hypot(x, y), z]), sectors, LOGARITHMS[cutout.colors.reshape(-1, 3)[pixels]]

    views = list(in_parallel(cylindrical, range(len(cutouts))))
    some = np.hstack([places[:, ::16] for places, _, _ in views])
    low, high = np.quantile(some, (0.002, 0.998), axis=1, keepdims=True)
    width = max(float((high - low).max()) / RINGS_ACROSS, 3 * cutouts[0].pixel)

    def cells_of(places: np.ndarray) -> np.ndarray:
        radius, height = ((places - low) / width).clip(0, RINGS_ACROSS - 1).astype(int)
        return radius * RINGS_ACROSS + height

    crowds = np.bincount(cells_of(some), minlength=RINGS_ACROSS**2)
    count = min(MOST_RINGS, int(np.count_nonzero(crowds > some.shape[1] / 1000)))
    ring_of_cell = np.minimum(np.argsort(np.argsort(-crowds)), count)
    sums = np.empty((len(views), SECTORS, count, 4), np.float32)
    for view, (places, sectors, logs) in enumerate(views):
        bins = sectors * (count + 1) + ring_of_cell[cells_of(places)]
        for channel, values in enumerate([*logs.T, None]):
            sums[view, ..., channel] = np.bincount(bins, values, SECTORS * (count + 1)).reshape(SECTORS, -1)[:, :-1]
    cells = np.argsort(-crowds)[:count]
    return sums, np.minimum(low[0] + (cells // RINGS_ACROSS + 1) * width, high[0])


def _blurred(rings: np.ndarray, sigma: float) -> np.ndarray:
    """Along the sectors of (views, sectors, ...)."""
    apart = _wrapped(np.subtract.outer(*[np.arange(SECTORS) * 2 * np.pi / SECTORS] * 2)) * SECTORS / (2 * np.pi)
    bell = np.exp(-0.5 * np.minimum(np.square(apart / sigma), 40)).astype(np.float32)
    return (bell / bell.sum(1) @ rings.reshape(len(rings), SECTORS, -1)).reshape(rings.shape)


def _consistent(angles: np.ndarray, pairs: np.ndarray, offsets: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """The angles that best give the pairs their offsets. A pair that fits no others loses its say.

    The last unknown scales every turn, as an offset in depth does. Only closing the revolution shows it.
    """
    unknowns = np.eye(len(angles) + 1)
    differences = unknowns[pairs[:, 1]] - unknowns[pairs[:, 0]] + _wrapped(np.diff(angles[pairs])) * unknowns[-1]
    steps = np.diff(unknowns[:-1], axis=0)
    held = 1e-4 * steps.T @ steps + 3e-3 * np.diag(unknowns[-1]) + 1e-9 * unknowns
    weights = trust**2
    for _ in range(8):
        changes = np.linalg.solve(differences.T * weights @ differences + held, differences.T @ (weights * offsets))
        weights = trust**2 / (1 + np.square((differences @ changes - offsets) / (3 * SURE)))
    return angles + changes[:-1]


def _wrapped(angles: np.ndarray) -> np.ndarray:
    return (angles + np.pi) % (2 * np.pi) - np.pi
