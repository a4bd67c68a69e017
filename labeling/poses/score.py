"""How well a posed model explains a frame: its drawing against the depth, the outline and the colour."""

from dataclasses import dataclass

import cv2
import numpy as np

from geometry.icp import shades
from geometry.kernels import kernel, moved, projected, turned
from geometry.pose_search import part
from geometry.rendering import render
from geometry.transforms import transform_directions, transform_points, unit
from labeling.poses.model import PoseModel
from labeling.poses.observation import Ground, Observation, tolerance
from labeling.poses.outline import rim

SURE, DOUBTFUL = 0.6, 0.3
"""A pose that scores below the first needs review; below the second it is not worth one."""
LARGEST = 110
"""Pixels across the drawing that is compared."""
MATCH, IN_FRONT = 2.5, 5
"""In tolerances: a reading this near is on the model, and one this far before it is on something that hides it."""
ENOUGH_SEEN = 0.45
PROBES_IN_ALL = 400_000
LIGHT = np.array([4.0, 1.2, 1.2])
"""In shades: how far exposure and white balance can change all of an object's colours."""


@dataclass(frozen=True)
class Fit:
    """Shares, from 0 to 1, unless they have a unit."""

    depth: float = 0.0
    """How well the readings match, where nothing hides the model."""
    outline: float = 0.0
    """Of the seen outline, that at which the scene has an edge."""
    color: float = 0.0
    """How well the colours match, allowing for the light; 1 for a model without colours."""
    seen: float = 0.0
    """Of the model's silhouette, that which readings confirm."""
    unhidden: float = 0.0
    """Of the silhouette, that whose readings could confirm or refute the pose."""
    area: float = 0.0
    """Square metres that readings confirm, as the camera sees them."""
    residual: float = 0.0
    """The root mean square distance of those readings from the model, in metres."""

    @property
    def score(self) -> float:
        """From 0 to 1. Each kind of evidence can veto a pose, and none can make up for another."""
        ramps = (
            (self.depth, 0.3, 0.85),
            (self.outline, 0.35, 0.9),
            (self.color, 0.15, 0.65),
            (self.seen, 0, ENOUGH_SEEN),
        )
        return float(np.prod([np.clip((value - none) / (full - none), 0, 1) for value, none, full in ramps]))

    @property
    def evidence(self) -> float:
        """Ranks poses of one model in one frame. Unlike the score, it has no ceiling at which good poses tie."""
        return float(np.sqrt(self.area) * self.depth**2 * (0.2 + self.outline) * (0.1 + self.color))


@dataclass(frozen=True, eq=False)
class Candidate:
    camera_from_model: np.ndarray
    fit: Fit
    score: float
    """The fit's score, less if a different pose fits about as well."""


def assess(model: PoseModel, seen: Observation, camera_from_model: np.ndarray) -> Fit:
    centre = transform_points(camera_from_model, model.shape.centre)
    if not centre[2] > 0:
        return Fit()
    box = seen.camera.box_around((model.shape.extremes @ camera_from_model.T)[:, :3], margin=12)
    step = max(box.right - box.left, box.bottom - box.top) // (LARGEST + 24) + 1
    window = np.s_[box.top : box.bottom : step, box.left : box.right : step]
    camera, allowed = seen.camera.cropped(box).strided(step), tolerance(centre[2], model.diameter)
    drawn = render(model.mesh, camera, camera_from_model)
    mask, measured, scene_normals = drawn.mask, seen.image.surface.depth[window], seen.image.surface.normals[window]
    normals = np.zeros((*mask.shape, 3), np.float32)
    normals[mask] = unit(transform_directions(camera_from_model, model.mesh.face_vectors[drawn.face[mask]]))
    facing = np.abs(np.einsum("ijk,ijk->ij", normals, seen.camera.rays[window]))
    behind = (measured - drawn.depth) / allowed
    gaps = behind * np.maximum(facing, 0.4)
    read, inner = mask & (measured > 0), _eroded(mask)
    matching = read & (np.abs(gaps) < MATCH)
    ground = seen.ground_under(centre, model.diameter)
    hidden = (behind < -IN_FRONT) & ~(
        ground.mask[window] if ground else np.zeros_like(mask)
    )  # nothing sinks in a table
    expected = max((read | (inner & (facing > 0.5))).sum(), 1) / _share_in_view(model, seen, camera_from_model)
    unhidden = float((read & ~hidden).sum() / expected)
    if matching.sum() < 12:
        return Fit(unhidden=unhidden)
    # At a step in the model's own depth, a pixel may fall on either side.
    steady = inner & (cv2.morphologyEx(drawn.depth, cv2.MORPH_GRADIENT, np.ones((3, 3))) < 2 * IN_FRONT * allowed)
    against = (read & steady & ~matching & ~hidden) * np.where(gaps > 0, 2, 1)
    aligned = np.clip((np.einsum("ijk,ijk->ij", normals, scene_normals) - 0.3) / 0.5, 0, 1)
    closeness = (1 - (gaps / MATCH) ** 2) * np.where(steady, aligned, 1)
    color = 1.0
    if model.mesh.colors is not None:
        painted = drawn.blend(model.mesh, model.mesh.colors)
        color = _color_match(painted, seen.shades[window], normals, mask, matching & inner)
    return Fit(
        depth=float(closeness[matching].sum() / (matching.sum() + against.sum())),
        outline=_outline_match(model, seen, window, mask, matching, allowed),
        color=color,
        seen=float(matching.sum() / expected),
        unhidden=unhidden,
        area=float(matching.sum() * centre[2] ** 2 / (camera.fx * camera.fy)),
        residual=float(np.sqrt((gaps[matching] ** 2).mean()) * allowed),
    )


def rough_evidence(
    model: PoseModel, seen: Observation, poses: np.ndarray, ground: Ground | None, by_color: bool
) -> np.ndarray:
    """A quick likeness of `Fit.evidence` for very many poses (k, 4, 4), from a few points and with no drawing."""
    some = part(model.probes, np.s_[: max(PROBES_IN_ALL // max(len(poses), 1), 300)])
    probes = np.hstack([some.points, some.normals, shades(some.colors)], dtype=np.float32)
    allowed = tolerance(float(np.median(poses[:, 2] @ (*model.shape.centre, 1))), model.diameter) if len(poses) else 1
    surface, floor = seen.image.surface, ground.mask if ground else np.zeros(seen.camera.shape, bool)
    images = surface.depth, surface.normals, seen.shades, floor
    return _probed(probes, np.ascontiguousarray(poses), seen.camera.lens, *images, allowed, by_color and model.colored)


def _eroded(mask: np.ndarray) -> np.ndarray:
    return cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)


def _share_in_view(model: PoseModel, seen: Observation, camera_from_model: np.ndarray) -> float:
    pixels = seen.camera.project(transform_points(camera_from_model, model.probes.points[:500]))
    return max(float(((pixels >= 0) & (pixels < seen.camera.shape[::-1])).all(1).mean()), 0.01)


def _color_match(
    painted: np.ndarray, found: np.ndarray, normals: np.ndarray, mask: np.ndarray, where: np.ndarray
) -> float:
    known = mask & np.isfinite(found[..., 0])
    if (where := where & known).sum() < 12:
        return 0.5
    difference = np.where(known[..., None], found - shades(painted), np.float32(0))
    difference = cv2.blur(difference, (3, 3))[where] / cv2.blur(known.astype(np.float32), (3, 3))[where, None]
    difference -= np.median(difference, axis=0).clip(-LIGHT, LIGHT)
    slants = normals[where] - normals[where].mean(0)
    light = np.linalg.solve(slants.T @ slants + 0.03 * len(slants) * np.eye(3), slants.T @ difference[:, 0].clip(-3, 3))
    difference[:, 0] -= slants @ light
    return float((1 / (1 + (difference**2).sum(1) / 2)).mean())


def _outline_match(
    model: PoseModel,
    seen: Observation,
    window: tuple[slice, ...],
    mask: np.ndarray,
    matching: np.ndarray,
    allowed: float,
) -> float:
    """A surface that runs on smoothly past the outline belongs to something else."""
    pixels, outward = rim(mask)
    last = np.array(mask.shape[::-1]) - 1
    inside, outside = (tuple(np.rint(pixels + way * outward).clip(0, last).astype(int).T[::-1]) for way in (-2, 3))
    points, normals, found = seen.image.points[window], seen.image.surface.normals[window], seen.shades[window]
    step = np.abs(((points[outside] - points[inside]) * normals[outside]).sum(1)) / allowed
    crease = (1 - (normals[inside] * normals[outside]).sum(1)) / (1 - np.cos(np.radians(35)))
    edge = np.maximum(np.maximum(step - 0.5, crease), points[outside][:, 2] == 0)
    contrast = np.nan_to_num(np.linalg.norm(found[outside] - found[inside], axis=1)) / 1.5
    edge = np.maximum(edge, np.minimum(contrast, 1 if len(model.flat_poses) else 0.4)).clip(0, 1)
    counted = matching[inside] & ~mask[outside]
    return float(edge[counted].sum() / (counted.sum() + 1))


@kernel
def _probed(
    probes: np.ndarray,
    poses: np.ndarray,
    lens: np.ndarray,
    depth: np.ndarray,
    normals: np.ndarray,
    found: np.ndarray,
    floor: np.ndarray,
    allowed: float,
    by_color: bool,
) -> np.ndarray:
    evidence, differences = np.zeros(len(poses)), np.empty((len(probes), 3))
    for number in range(len(poses)):
        pose, matched, against, colored = poses[number], 0.0, 0.0, 0
        for probe in probes:
            x, y, z = moved(pose, probe[0], probe[1], probe[2])
            nx, ny, nz = turned(pose, probe[3], probe[4], probe[5])
            facing = -(x * nx + y * ny + z * nz) / z
            if facing < 0.15 or z <= 0:
                continue
            across, down = projected(lens, x, y, z)
            if not (0 <= across < depth.shape[1] - 1 and 0 <= down < depth.shape[0] - 1):
                continue
            v, u = int(down + 0.5), int(across + 0.5)
            if depth[v, u] == 0:
                continue
            gap = (depth[v, u] - z) * max(facing, 0.4) / allowed
            if abs(gap) < MATCH:
                aligned = nx * normals[v, u, 0] + ny * normals[v, u, 1] + nz * normals[v, u, 2]
                matched += facing * (1 - (gap / MATCH) ** 2) * max(aligned, 0) * (not floor[v, u])
                if by_color and np.isfinite(found[v, u, 0]):
                    for shade in range(3):
                        differences[colored, shade] = found[v, u, shade] - probe[6 + shade]
                    colored += 1
            elif gap > 0 or floor[v, u]:
                against += facing
        evidence[number] = matched * (matched / (matched + 2 * against + 1e-9)) ** 2
        if by_color:
            evidence[number] *= 0.1 + _likeness(differences[:colored])
    return evidence


@kernel
def _likeness(differences: np.ndarray) -> float:
    light, total = np.zeros(3), 0.0
    for shade in range(3):
        light[shade] = min(max(differences[:, shade].sum() / max(len(differences), 1), -LIGHT[shade]), LIGHT[shade])
    for each in differences:
        total += 1 / (1 + ((each[0] - light[0]) ** 2 / 2 + (each[1] - light[1]) ** 2 + (each[2] - light[2]) ** 2) / 2)
    return total / max(len(differences), 1)
