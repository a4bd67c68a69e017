"""Random numbers that repeat, and cost little."""

from functools import lru_cache

import cv2
import numpy as np

_SLACK = 256
"""A stored field is this much wider and higher than an image, so that each frame can take a window of its own."""
_COLOR_NOISE, _GRAY = 1.8, 128


def generator(seed: int, angle: float, *keys: int) -> np.random.Generator:
    """Random numbers that depend on these alone, and not on what was drawn before."""
    return np.random.default_rng([seed, round(angle * 1e9) % 2**64, *keys])


def normal_image(shape: tuple[int, ...], random: np.random.Generator, grain: float = 0) -> np.ndarray:
    """Standard normal values, alike over about `grain` pixels."""
    return _window(_normal_field(shape, grain), random)


def exposed(picture: np.ndarray, flicker: float, random: np.random.Generator) -> np.ndarray:
    """A picture as a colour camera gives it: a little soft and grainy, and off in brightness by about `flicker`."""
    taps = np.array([3, 10, 3], np.float32) / 16
    soft = cv2.sepFilter2D(picture, -1, taps, taps)
    grain = _window(_color_field(picture.shape), random)
    return cv2.addWeighted(soft, random.normal(1, flicker), grain, 1, -_GRAY, dst=soft)


def _window(field: np.ndarray, random: np.random.Generator) -> np.ndarray:
    top, left = random.integers(_SLACK, size=2)
    return field[top : top - _SLACK, left : left - _SLACK]


@lru_cache(maxsize=12)
def _normal_field(shape: tuple[int, int], grain: float) -> np.ndarray:
    field = np.random.default_rng(round(100 * grain)).standard_normal(np.add(shape, _SLACK), np.float32)
    if grain:
        field = cv2.GaussianBlur(field, (0, 0), grain)
    return (field - field.mean()) / field.std()


@lru_cache(maxsize=4)
def _color_field(shape: tuple[int, int, int]) -> np.ndarray:
    tile = np.rint(np.random.default_rng(0).normal(_GRAY, _COLOR_NOISE, (509, 521, 3))).astype(np.uint8)
    height, width = np.add(shape[:2], _SLACK)
    return np.tile(tile, (height // 509 + 1, width // 521 + 1, 1))[:height, :width]
