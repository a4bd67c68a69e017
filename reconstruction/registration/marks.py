"""Marks on the plate, which tell how far it turned even when the object looks the same all round."""

from collections.abc import Sequence

import cv2
import numpy as np

from reconstruction.scan_setup import SECTORS, Setup
from reconstruction.segmentation.prints import LOGARITHMS
from reconstruction.segmentation.region import Region

FAINTEST_MARK = 0.1
"""In log colour."""


def rings(region: Region, mask: np.ndarray, setup: Setup) -> np.ndarray:
    """The plate's log brightness (rings, sectors); 0 where it is hidden."""
    pixels, expected = setup.ring_pixels
    pixels = pixels - np.array(region.box[:2], np.float32)
    red, green, blue = cv2.split(cv2.remap(region.colors, pixels, None, cv2.INTER_LINEAR))
    depth = cv2.remap(region.frame.depth, pixels, None, cv2.INTER_NEAREST)
    in_front = (depth > 0) & (depth < expected - 6 * setup.noise - 4 * setup.pixel)
    in_front |= cv2.remap(mask.view(np.uint8), pixels, None, cv2.INTER_NEAREST).view(bool)
    hidden = cv2.dilate((in_front | (red | green | blue == 0)).view(np.uint8), np.ones((3, 9), np.uint8))
    return (LOGARITHMS.take(red) + LOGARITHMS.take(green) + LOGARITHMS.take(blue)) / 3 * (hidden == 0)


def angles_from_marks(marks: Sequence[np.ndarray | None], nominal: np.ndarray) -> np.ndarray | None:
    """Each view's counterclockwise angle, if one pattern goes about once round the plate. A shadow does not."""
    if marks[0] is None:
        return None
    pictures = np.array(marks)
    seen = pictures > 0
    moving = (pictures - pictures.sum(0) / np.maximum(seen.sum(0, dtype=np.float32), 1)) * seen
    moving -= moving.mean((1, 2), keepdims=True)
    moving *= np.abs(moving) > FAINTEST_MARK
    if np.count_nonzero(moving.any((1, 2))) < 0.9 * len(marks):
        return None
    harmonics = np.arange(SECTORS // 4)
    spectra = np.fft.rfft(moving)[..., harmonics] * np.exp(-((harmonics / 50) ** 2) / 2).astype(np.float32)
    steps = np.abs(np.diff(nominal, append=np.copysign(2 * np.pi, nominal[-1] - nominal[0]) + nominal[0]))
    either_way = [_turns(np.roll(spectra, -1, 0), spectra, way * steps, 3 * np.median(steps)) for way in (1, -1)]
    turns, _ = max(either_way, key=lambda found: found[1])
    angles = np.cumsum([0, *turns[:-1]])
    if not 0.75 < abs(angles[-1] / (nominal[-1] - nominal[0])) < 1.3:
        return None
    if abs((scale := abs(turns.sum()) / (2 * np.pi)) - 1) < 0.07:  # a centre that is a little off scales every turn
        angles /= scale
    for _ in range(6):
        undone = spectra * np.exp(1j * np.multiply.outer(angles, harmonics)).astype(np.complex64)[:, None]
        pattern = undone.mean(0)
        angles, _ = _turns(spectra, pattern - undone / len(marks), angles, np.radians(10))  # no view matches itself
    explained = (np.abs(pattern) ** 2).sum() / (np.abs(undone) ** 2).sum((1, 2)).mean()
    onward = np.diff(angles) * np.sign(angles[-1] - angles[0]) > -np.radians(3)
    return angles - angles[0] if explained > 0.35 and onward.all() else None


def _turns(spectra: np.ndarray, before: np.ndarray, about: np.ndarray, reach: float) -> tuple[np.ndarray, float]:
    """The turns that best carry each picture before onto the one after, and how well. Of repeats, the near win."""
    fine = 8 * SECTORS
    likeness = np.fft.irfft((spectra * before.conj()).sum(-2), fine)
    offsets = (2 * np.pi * np.arange(fine) / fine - about[:, None] + np.pi) % (2 * np.pi) - np.pi
    likeness *= (likeness >= np.roll(likeness, 1, 1)) & (likeness >= np.roll(likeness, -1, 1))  # only peaks
    likeness *= 0.7 / (1 + np.abs(offsets / reach)) + 0.3 / (1 + np.abs(offsets / reach * 6))
    best = np.where(np.abs(offsets) < np.radians(44), likeness, -np.inf).argmax(1)
    rows = np.arange(len(about))
    peaks = likeness[rows, best]
    return about + offsets[rows, best] * (peaks > 0.2 * np.median(peaks)), float(peaks.sum())  # a mark may be hidden
