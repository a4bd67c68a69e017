"""A view's colour image, cut down to the object, and how far to trust each of its pixels."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import cv2
import numpy as np

from geometry.camera import Camera
from geometry.frame import Frame
from geometry.rendering import render
from geometry.textured import TexturedMesh
from geometry.transforms import inverse, transform_points

MARGIN = 12
"""Pixels kept around the object."""
LONGEST_SIDE = 900
"""Pixels. A larger picture of the object holds more than the atlas can."""
MIXED, FADE = 1.0, 5.0
"""Pixels from an outline: within the first they mix two surfaces, and within the second they may."""
STEP = 8
"""A step in depth of this many pixels' widths is an outline."""


@dataclass(frozen=True, eq=False)
class Photo:
    image: np.ndarray
    """RGB, uint8."""
    camera: Camera
    camera_from_object: np.ndarray
    pixel_size: float
    """On the object."""

    @classmethod
    def of(cls, frame: Frame, object_from_camera: np.ndarray, bounds: np.ndarray) -> Self:
        """`object_from_camera` is the depth camera's, and `bounds` are the mesh's."""
        whole = frame.calibration.color
        camera_from_object = frame.calibration.color_from_depth @ inverse(object_from_camera)
        corners = transform_points(camera_from_object, np.array(list(product(*bounds.T))))
        box = whole.box_around(corners, MARGIN)
        image, camera = frame.color[box.slices].copy(), whole.cropped(box)
        if (scale := LONGEST_SIDE / max(camera.shape)) < 1:
            camera = camera.resized(*(max(round(scale * side), 2) for side in camera.shape[::-1]))
            image = cv2.resize(image, camera.shape[::-1], interpolation=cv2.INTER_AREA)
        return cls(image, camera, camera_from_object, float(corners[:, 2].mean() / camera.fx))


@dataclass(frozen=True, eq=False)
class Sight:
    """A photo with the mesh drawn into it."""

    photo: Photo
    places: np.ndarray
    """Each pixel's place in the atlas."""
    farthest: np.ndarray
    """A point that lies deeper than this is hidden."""
    trust: np.ndarray
    """From 0 to 1."""
    flow: np.ndarray
    """How far from each pixel of the drawing the photo shows the same point."""

    @classmethod
    def of(cls, photo: Photo, flat: TexturedMesh) -> Self:
        drawn, step = render(flat.mesh, photo.camera, photo.camera_from_object), np.float32(STEP * photo.pixel_size)
        outline = cv2.morphologyEx(drawn.depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 2 * step
        inside = cv2.distanceTransform(np.pad(drawn.mask & ~outline, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        trust = ((inside + 0.5 - MIXED) / FADE).clip(0, 1) ** 2 * ~_like_background(photo.image, drawn.mask)
        flow = np.zeros((*photo.camera.shape, 2), np.float32)
        return cls(photo, drawn.blend(flat.mesh, flat.places), drawn.depth + step / 2, trust, flow)

    def aligned(self, zoom: int = 1) -> np.ndarray:
        """The photo as float32, bent to lie on the drawing."""
        height, width = self.trust.shape
        size, interpolation = (zoom * width, zoom * height), cv2.INTER_CUBIC if zoom == 1 else cv2.INTER_LANCZOS4
        pixels = np.dstack(np.meshgrid(*((np.arange(side, dtype=np.float32) + 0.5) / zoom - 0.5 for side in size)))
        image, pixels = self.photo.image.astype(np.float32), pixels + cv2.resize(self.flow, size)
        return cv2.remap(image, pixels, None, interpolation, borderMode=cv2.BORDER_REPLICATE)


def local_mean(image: np.ndarray, weight: np.ndarray, sigma: float, otherwise: float = 0) -> np.ndarray:
    """The weighted mean about each pixel of an image (height, width, channels)."""
    weight = weight.astype(np.float32)
    total = widely_blurred(weight, sigma)[..., None] + np.float32(1e-6)
    return (widely_blurred(image * weight[..., None], sigma) + np.float32(1e-6 * otherwise)) / total


def widely_blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur, worked out on a smaller image."""
    height, width = image.shape[:2]
    small = tuple(max(round(1.5 * side / sigma), 1) for side in (width, height))
    blurred = cv2.GaussianBlur(cv2.resize(image, small, interpolation=cv2.INTER_AREA), None, 1.4)
    return cv2.resize(blurred, (width, height))


def _like_background(image: np.ndarray, silhouette: np.ndarray) -> np.ndarray:
    """Pixels just inside the silhouette that look more like the table beside them than like the object further in.

    They are there wherever the mesh is a little too large, or the calibration a little off.
    """
    within = cv2.distanceTransform(silhouette.view(np.uint8), cv2.DIST_L2, 3)
    beyond = cv2.distanceTransform((~silhouette).view(np.uint8), cv2.DIST_L2, 3)
    behind = local_mean(image, (beyond > 1) & (beyond < FADE), FADE)
    own = local_mean(image, (within > FADE) & (within < 2 * FADE), FADE)
    apart, ones = behind - own, np.ones(3, np.float32)
    contrast, off = apart**2 @ ones, (image - behind) ** 2 @ ones
    like = (within <= FADE) & (contrast > 30**2) & (off < contrast / 4)
    return cv2.dilate((like & silhouette).view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
