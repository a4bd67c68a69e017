"""Label images, and carrying them between a sensor's two cameras."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from geometry.color_mapping import color_pixels
from geometry.frame import Frame
from labeling.masks.mask import Mask


class InstanceMask(NamedTuple):
    object_id: int
    """Positive, and the same in all scenes."""
    instance_id: int
    """Positive, and its own within a scene."""
    mask: Mask


@dataclass(frozen=True, eq=False)
class Labels:
    """Each pixel's object id and instance id, uint32; 0 is none."""

    objects: np.ndarray
    instances: np.ndarray

    @classmethod
    def of(cls, masks: Iterable[InstanceMask], shape: tuple[int, ...]) -> Self:
        """The labels of a colour image. Where masks overlap, the later one holds."""
        objects, instances = np.zeros((2, *shape[:2]), np.uint32)
        for object_id, instance_id, mask in masks:
            objects[mask.box.slices][mask.pixels] = object_id
            instances[mask.box.slices][mask.pixels] = instance_id
        return cls(objects, instances)

    def on_depth(self, frame: Frame) -> Self:
        """The labels of the depth image, and so of `frame.points()`. What the colour camera cannot see has none."""
        seen, rows, columns = _places_in_color(frame)
        objects, instances = np.zeros((2, *seen.shape), np.uint32)
        objects[seen], instances[seen] = self.objects[rows, columns], self.instances[rows, columns]
        return type(self)(objects, instances)


def on_color(image: np.ndarray, frame: Frame) -> np.ndarray:
    """Labels of the depth image as the colour camera sees them; 0 where it sees something that has no reading."""
    calibration = frame.calibration
    if calibration.registered:
        return image * (frame.depth > 0)
    seen, rows, columns = _places_in_color(frame)
    spots, blank = np.zeros(calibration.color.shape, image.dtype), np.ones(calibration.color.shape, np.uint8)
    spots[rows, columns], blank[rows, columns] = image[seen], 0
    distances, nearest = cv2.distanceTransformWithLabels(blank, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    spacing = calibration.color.fx / calibration.depth.fx
    return np.append(image.dtype.type(0), spots[blank == 0])[nearest * (distances <= max(0.8 * spacing, 1))]


def _places_in_color(frame: Frame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The depth pixels that the colour camera sees, and the row and column at which it sees each."""
    if frame.calibration.registered:
        seen = frame.depth > 0
        rows, columns = np.nonzero(seen)
    else:
        pixels = color_pixels(frame.depth, frame.calibration)
        seen = pixels[..., 0] >= 0
        columns, rows = np.rint(pixels[seen]).astype(int).T
    return seen, rows, columns
