"""Drawing the images that are printed on things."""

from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from capture.virtual.paint import Color

_FRACTION_BITS = 4


class Canvas:
    """An RGB image, drawn on in millimetres from its top left corner."""

    def __init__(self, width: float, height: float, color: Color, dots_per_mm: float = 4) -> None:
        self._dots_per_mm = dots_per_mm
        self.image = np.tile(np.array(color, np.uint8), (round(height * dots_per_mm), round(width * dots_per_mm), 1))

    def polygon(self, corners: ArrayLike, color: Color) -> Self:
        dots = np.rint((np.asarray(corners) * self._dots_per_mm - 0.5) * 2**_FRACTION_BITS).astype(np.int32)
        cv2.fillPoly(self.image, [dots], color, cv2.LINE_AA, _FRACTION_BITS)
        return self

    def rectangle(self, left: float, top: float, right: float, bottom: float, color: Color) -> Self:
        return self.polygon([(left, top), (right, top), (right, bottom), (left, bottom)], color)

    def disc(self, x: float, y: float, radius: float, color: Color) -> Self:
        return self.oval(x, y, radius, radius, 0, color)

    def oval(self, x: float, y: float, length: float, breadth: float, turn: float, color: Color) -> Self:
        """An ellipse of these two radii, turned clockwise."""
        angles = np.linspace(0, 2 * np.pi, 128)
        outline = (length * np.cos(angles) + 1j * breadth * np.sin(angles)) * np.exp(1j * turn)
        return self.polygon(np.column_stack([x + outline.real, y + outline.imag]), color)

    def wave(self, level: float, swing: float, crests: int, color: Color, phase: float = 0) -> Self:
        """Fill all below a sine wave, which joins up when the image is wrapped."""
        height, width = np.divide(self.image.shape[:2], self._dots_per_mm)
        shares = np.linspace(0, 1, 400)
        crest = np.column_stack([shares * width, level + swing * np.sin(2 * np.pi * crests * shares + phase)])
        return self.polygon([*crest, (width, height), (0, height)], color)

    def text(self, words: str, x: float, y: float, size: float, color: Color, weight: int = 700) -> Self:
        """Write centred on x, with the baseline at y."""
        font, dots = cv2.FontFace("sans"), round(size * self._dots_per_mm)
        width = cv2.getTextSize((0, 0), words, (0, 0), font, dots, weight)[2]
        start = round(x * self._dots_per_mm - width / 2), round(y * self._dots_per_mm)
        cv2.putText(self.image, words, start, color, font, dots, weight)
        return self

    def barcode(self, left: float, top: float, width: float, height: float) -> Self:
        self.rectangle(left, top, left + width, top + height, (245, 245, 240))
        bars = np.cumsum(np.random.default_rng(0).integers(1, 4, (11, 2)))
        for start, end in (left + 2 + (width - 4) * bars / bars[-1]).reshape(-1, 2):
            self.rectangle(start, top + 2, end - 0.2, top + height - 2, (30, 30, 34))
        return self
