"""Pictures of a mesh."""

import cv2
import numpy as np

from geometry.camera import Camera
from geometry.mesh import Mesh
from geometry.rendering import render
from geometry.threads import in_parallel
from geometry.transforms import inverse, looking_at, unit

BACKGROUND = (226, 229, 234)
CLAY = (190, 193, 200)
LIGHT = unit(np.array([-0.45, -0.6, -0.65]))
"""Towards the lamp, in the camera's frame."""
SIDES = ((-90, 25), (30, 25), (150, 25), (-60, 65))
"""Azimuth and elevation in degrees."""


def picture(mesh: Mesh, azimuth: float, elevation: float, size: int, *, colored: bool = True) -> np.ndarray:
    """RGBA (size, size, 4) of the whole mesh from one side, on a clear background."""
    low, high = mesh.bounds
    middle = (low + high) / 2
    distance = 5 * float(np.linalg.norm(mesh.vertices[::5] - middle.astype(np.float32), axis=1).max())
    towards = np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
    mesh_from_camera = looking_at(middle + max(distance, 0.02) * towards, middle)
    focal = 2.25 * size * max(distance, 0.02) / distance
    rendering = render(
        mesh, Camera(size, size, focal, focal, (size - 1) / 2, (size - 1) / 2), inverse(mesh_from_camera)
    )
    lit = (mesh.vertex_normals @ (mesh_from_camera[:3, :3] @ LIGHT).astype(np.float32)).clip(0)[:, None]
    colors = mesh.colors * (0.8 + 0.3 * lit) if colored and mesh.colors is not None else (0.35 + 0.75 * lit) * CLAY
    solid = rendering.blend(mesh, np.hstack([colors, np.full(lit.shape, 255)]))
    return cv2.cvtColor(cv2.convertScaleAbs(_soft_outline(solid)), cv2.COLOR_mRGBA2RGBA)


def preview(mesh: Mesh, size: int = 320) -> np.ndarray:
    """RGB of the mesh from several sides: in colour above, and its bare shape below."""

    def tile(choice: tuple[tuple[int, int], bool]) -> np.ndarray:
        azimuth, elevation = np.radians(choice[0])
        image = picture(mesh, azimuth, elevation, size, colored=choice[1])
        cover = image[..., 3] / np.float32(255)
        return cv2.blendLinear(image[..., :3], np.full((size, size, 3), BACKGROUND, np.uint8), cover, 1 - cover)

    tiles = list(in_parallel(tile, [(side, colored) for colored in (True, False) for side in SIDES]))
    return np.vstack([np.hstack(tiles[: len(SIDES)]), np.hstack(tiles[len(SIDES) :])])


def _soft_outline(image: np.ndarray) -> np.ndarray:
    soft = cv2.GaussianBlur(image, (3, 3), 0.6)
    return cv2.copyTo(soft, (soft[..., 3] < 254).view(np.uint8), image)
