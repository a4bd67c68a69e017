"""Undoing the camera's blur. One photo is too noisy for that, but a blend of many is not."""

import cv2
import numpy as np

from geometry.kernels import kernel

ROUNDS = 60
CALM = 0.6
"""Levels. What edges cost against fit: it keeps noise down, and halos from forming."""
GRAIN = 0.7
"""Levels a texel. Gentler slopes are smoothed like noise, and never made into steps."""


def sharpened(image: np.ndarray, blur: float) -> np.ndarray:
    """The image of least total variation that a Gaussian of `blur` texels turns into this one."""
    wanted = cv2.GaussianBlur(image, None, blur)
    sharp, ahead, step = image.copy(), image.copy(), 1 / (1 + 4 * CALM / GRAIN)
    for done in range(ROUNDS):
        slope = cv2.GaussianBlur(ahead, None, np.sqrt(2) * blur)
        _add_variation(ahead, CALM, GRAIN, slope)
        _descend(slope, wanted, step, done / (done + 3), sharp, ahead)
    return sharp


@kernel
def _add_variation(image: np.ndarray, weight: float, grain: float, slope: np.ndarray) -> None:
    """The channels share their edges, so that no colour fringes form."""
    for v in range(image.shape[0] - 1):
        for u in range(image.shape[1] - 1):
            steep = np.float32(0)
            for channel in range(3):
                here = image[v, u, channel]
                steep += (image[v, u + 1, channel] - here) ** 2 + (image[v + 1, u, channel] - here) ** 2
            pull = np.float32(weight / np.sqrt(steep / 3 + grain * grain))
            for channel in range(3):
                across = pull * (image[v, u + 1, channel] - image[v, u, channel])
                down = pull * (image[v + 1, u, channel] - image[v, u, channel])
                slope[v, u, channel] -= across + down
                slope[v, u + 1, channel] += across
                slope[v + 1, u, channel] += down


@kernel
def _descend(
    slope: np.ndarray, wanted: np.ndarray, step: float, momentum: float, sharp: np.ndarray, ahead: np.ndarray
) -> None:
    slope, wanted, sharp, ahead = slope.ravel(), wanted.ravel(), sharp.ravel(), ahead.ravel()
    for at in range(len(sharp)):
        value = min(max(ahead[at] - step * (slope[at] - wanted[at]), 0), 255)
        sharp[at], ahead[at] = value, value + momentum * (value - sharp[at])
