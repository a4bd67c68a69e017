"""One view, cut down to the object."""

from dataclasses import dataclass, replace

import numpy as np

from geometry.camera import Camera
from geometry.cloud import Cloud
from geometry.frame import Frame
from geometry.surface import Surface
from geometry.transforms import inverse, rigid, transform_points


@dataclass(frozen=True, eq=False)
class Cutout:
    """The object and a margin of what lies around it. Every image here has the shape of the frame's depth."""

    frame: Frame
    rays: np.ndarray
    mask: np.ndarray
    surface: Surface
    colors: np.ndarray
    """The colour on each depth pixel; black where the colour camera cannot see it."""
    has_color: np.ndarray
    print: np.ndarray
    """Those colours less the slow changes that lighting makes, for matching views."""
    noise: float
    pixel: float
    """The width of a depth pixel at the table."""
    angle: float | None
    table_from_camera: np.ndarray
    """The setup's, unless this view shows the table somewhere else."""
    marks: np.ndarray | None
    """The plate from above, in rings about its centre; see `reconstruction.registration.marks`."""
    projector: float
    """How far to the right of the camera it is; 0 if it casts no shadows."""
    shaded: np.ndarray
    """The patches without readings that the object itself hides from the projector."""
    blind: np.ndarray | None
    """The parts that give no depth, if there are any; see `reconstruction.segmentation.blind_parts`."""
    blind_reach: float
    """How far they stand out from the rest."""
    clipped: bool
    """Whether the object runs off the edge of the picture."""

    @property
    def camera(self) -> Camera:
        return self.frame.calibration.depth

    def cloud(self) -> Cloud:
        """The object's organized cloud in the depth camera's frame; a removed point is NaN."""
        depth = np.where(self.mask, self.frame.depth, np.float32("nan"))
        return Cloud(self.rays * depth[..., None], self.colors, self.surface.normals)

    def pixels(self, most: int | None = None) -> np.ndarray:
        """The numbers of the object's pixels, thinned evenly to at most `most`."""
        pixels = np.flatnonzero(self.mask)
        return pixels[np.linspace(0, len(pixels) - 1, most).astype(int)] if most and len(pixels) > most else pixels

    def points(self, pixels: np.ndarray) -> np.ndarray:
        """The smoothed points (n, 3) of some pixels."""
        return self.rays[np.unravel_index(pixels, self.mask.shape)] * self.surface.depth.take(pixels)[:, None]

    def normals(self, pixels: np.ndarray) -> np.ndarray:
        return self.surface.normals.reshape(-1, 3).take(pixels, 0)


@dataclass(frozen=True, eq=False)
class PosedView:
    """What meshing takes, from any number of scans."""

    cutout: Cutout
    object_from_camera: np.ndarray

    def as_seen_by(self, other: "PosedView", pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where some of its pixels fall in the other's cutout, as pixel numbers, and at what depths."""
        other_from_self = inverse(other.object_from_camera) @ self.object_from_camera
        points = transform_points(other_from_self, self.cutout.points(pixels))
        return other.cutout.camera.nearest_pixels(points), points[:, 2]

    def heights(self, depth: np.ndarray) -> np.ndarray:
        """The z of each pixel of a depth image of the cutout."""
        return depth * (self.cutout.rays @ self.object_from_camera[2, :3]) + self.object_from_camera[2, 3]

    def stood_on(self, height: float) -> "PosedView":
        """The view with z = 0 at this height, and without the turntable that lies below it."""
        cutout, pose = self.cutout, rigid(translation=(0, 0, -height)) @ self.object_from_camera
        kept = cutout.mask & (self.heights(cutout.surface.depth) > height + 2 * cutout.noise)
        surface = replace(cutout.surface, depth=cutout.surface.depth * kept, trust=cutout.surface.trust * kept)
        return PosedView(replace(cutout, mask=kept, surface=surface), pose)
