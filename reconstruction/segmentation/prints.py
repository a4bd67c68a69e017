"""An object's print, apart from the light that falls on it."""

import cv2
import numpy as np

from geometry.kernels import kernel

DARK = 24.0
"""Added to every colour, so that the noise in dark pixels does not count as print."""
LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + DARK)
WINDOW = 0.012
"""Metres. A wider one covers other parts of a curved surface from view to view, and that moves the axis."""


def print_of(colors: np.ndarray, mask: np.ndarray, facing: np.ndarray, pixel: float) -> np.ndarray:
    """Log colour less its local mean, since the light stays put while the object turns. NaN where it would mislead."""
    inside = cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8))  # edge pixels share the background's colour
    logs, side = _logarithms(colors, inside, LOGARITHMS), int(np.clip(WINDOW / pixel, 5, 15)) | 1
    return _less_means(logs, cv2.blur(logs, (side, side)), facing)


@kernel
def _logarithms(colors: np.ndarray, inside: np.ndarray, table: np.ndarray) -> np.ndarray:
    """With a fourth channel that counts the pixels inside."""
    logs = np.zeros((inside.shape[0], inside.shape[1], 4), np.float32)
    for v in range(inside.shape[0]):
        for u in range(inside.shape[1]):
            if inside[v, u]:
                for channel in range(3):
                    logs[v, u, channel] = table[colors[v, u, channel]]
                logs[v, u, 3] = 1
    return logs


@kernel
def _less_means(logs: np.ndarray, sums: np.ndarray, facing: np.ndarray) -> np.ndarray:
    details = np.full((logs.shape[0], logs.shape[1], 3), np.nan, np.float32)
    for v in range(logs.shape[0]):
        for u in range(logs.shape[1]):
            if logs[v, u, 3] and facing[v, u] > 0.5:
                for channel in range(3):
                    details[v, u, channel] = logs[v, u, channel] - sums[v, u, channel] / sums[v, u, 3]
    return details
