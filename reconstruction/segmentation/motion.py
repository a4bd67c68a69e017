"""What stands still in a scan, and what changes from view to view."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from geometry.camera import Calibration, Camera
from geometry.errors import ScanError
from geometry.frame import Frame
from geometry.planes import coarse_step, flatness
from geometry.threads import in_parallel
from geometry.transforms import transform_points

FARTHEST = 3.0
SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Motion:
    calibration: Calibration
    camera: Camera
    """The thinned depth camera of `background`."""
    background: np.ndarray
    """Depth of the still scene, with as little of the object in it as the views allow."""
    farthest_colors: np.ndarray
    """The colour of each of its pixels in the view that saw farthest there, and `farthest` that depth."""
    farthest: np.ndarray
    steady: np.ndarray
    """Where nearly every view shows that background."""
    points: np.ndarray
    """(n, 3) in the camera's frame: wherever a view differs from the others, or from the bare table."""
    view_of_point: np.ndarray
    moving: np.ndarray
    """Which of the points differ from the other views."""
    views: int
    empty_fits: bool
    """Whether there is a frame of the bare table, taken from where the views were."""

    def typical_count(self, chosen: np.ndarray) -> float:
        """How many of the chosen points most views have. Somebody who walks past is in too few to count."""
        return float(np.median(self._counts(chosen)))

    def in_quieter_views(self, chosen: np.ndarray) -> np.ndarray:
        """The chosen points, but for those of the fifth of the views that have most. A hand may be in these."""
        busiest_first = np.argsort(-self._counts(chosen))
        return chosen & np.isin(self.view_of_point, busiest_first[self.views // 5 :])

    def _counts(self, chosen: np.ndarray) -> np.ndarray:
        return np.bincount(self.view_of_point[chosen], minlength=self.views)


def observe(frames: Sequence[Frame], empty: Frame | None) -> Motion:
    calibration = frames[0].calibration
    step = coarse_step(calibration.depth)
    camera = calibration.depth.strided(step)
    depths = np.stack([frame.depth[::step, ::step] for frame in frames])
    depths *= depths < FARTHEST
    if not depths.any():
        raise ScanError(f"The depth images show nothing within {FARTHEST:g} m: check the sensor's range and unit_mm.")
    background = _background(depths)
    colors, deepest = _colors(frames, background, camera), depths.argmax(0)
    changed = moving = _nearer(depths, background) | _recolored(colors)
    bare = _bare_depth(empty, background, step) if empty else None
    steady = (np.abs(depths - background) < 2.5 * flatness(background)).mean(0) > 0.8
    if bare is not None:
        background, steady = bare, bare > 0
        changed = moving | _nearer(depths, bare)
    view, row, column = np.nonzero(changed & (depths > 0))
    points = camera.rays[row, column] * depths[view, row, column, None]
    farthest = np.take_along_axis(colors, deepest[None, ..., None], 0)[0], depths.max(0)
    changes = points, view, moving[view, row, column]
    return Motion(calibration, camera, background, *farthest, steady, *changes, len(frames), bare is not None)


def _background(depths: np.ndarray) -> np.ndarray:
    """The mean of the readings about each pixel's third farthest, which one or two stray ones do not move."""
    far = np.sort(depths, axis=0)[-min(3, len(depths))]
    near_it = (np.abs(depths - far) < 2.5 * flatness(far)) & (depths > 0)
    return (depths * near_it).sum(0) / np.maximum(near_it.sum(0, dtype=np.float32), 1)


def _bare_depth(empty: Frame, background: np.ndarray, step: int) -> np.ndarray | None:
    """The bare table's depth, unless the sensor has moved since it was taken."""
    bare = cv2.medianBlur(empty.depth, 3)[::step, ::step]
    bare = bare * (bare < FARTHEST)
    both = (bare > 0) & (background > 0)
    beyond = ((background - bare) / (2 * flatness(bare)))[both]
    fits = both.any() and (np.abs(beyond) < 1).mean() > 0.5 and (beyond > 2).mean() < 0.04
    return bare if fits else None


def _nearer(depths: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Readings in front of all the background around them. Edges flicker by a pixel even when nothing moves."""
    nearest = cv2.erode(np.where(background > 0, background, np.float32(FARTHEST)), SQUARE)
    return (depths < nearest - 2.5 * flatness(nearest)) & (background > 0)


def _colors(frames: Sequence[Frame], background: np.ndarray, camera: Camera) -> np.ndarray:
    """Colour (views, height, width, 3) at the same pixels in every view, so that what stands still repeats."""
    calibration = frames[0].calibration
    points = camera.rays * np.where(background > 0, background, 1)[..., None]
    pixels = calibration.color.project(transform_points(calibration.color_from_depth, points)).astype(np.float32)
    pixels = np.nan_to_num(pixels)
    return np.stack(list(in_parallel(lambda frame: cv2.remap(frame.color, pixels, None, cv2.INTER_LINEAR), frames)))


def _recolored(colors: np.ndarray) -> np.ndarray:
    """Pixels unlike their usual colour, by more than exposure, noise or a slightly shaken edge explains."""
    usual = np.median(colors[:: max(len(colors) // 5, 1)], axis=0).astype(np.uint8)
    some = np.s_[::4, ::4]
    differences = []
    for color in colors:
        gain = np.median((usual[some] + np.float32(4)) / (color[some] + np.float32(4)), axis=(0, 1))
        differences.append(_largest_channel(cv2.absdiff(cv2.multiply(color, (*gain.tolist(), 0)), usual)))
    difference = np.stack(differences)
    contrast = _largest_channel(cv2.morphologyEx(usual, cv2.MORPH_GRADIENT, SQUARE))
    changed = difference > 6 + 3 * float(np.median(difference[:, ::4, ::4])) + contrast * np.float32(0.25)
    return np.stack([each & (cv2.blur(each * np.uint8(9), (3, 3)) >= 3) for each in changed])


def _largest_channel(image: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2])
