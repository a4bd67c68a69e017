"""How well pairs of views agree in shape and colour, and how their poses should change to agree better."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geometry.camera import Box
from geometry.kernels import kernel, motion_row, moved, projected, turned
from geometry.threads import in_parallel, in_shares
from reconstruction.cutout import Cutout
from reconstruction.segmentation.prints import DARK

SAMPLES, FEW_SAMPLES, FEWEST_SAMPLES = 600, 200, 120
FAINTEST_PRINT = 0.015
"""A smaller difference in log colour is lighting, not print."""
FAINTEST_HUE = 0.01
DEPTH, NORMAL, PRINT, HUE, TRUST, CHANNELS = 0, 1, 4, 7, 9, 10
TRIED, MATCHED, SHAPE_COST, PRINT_UNLIKE, PRINTS, HUE_UNLIKE, HUES, TOTALS = range(8)


@dataclass(frozen=True)
class Scales:
    """The differences that still count as agreement."""

    shape: float
    color: float


@dataclass(frozen=True, eq=False)
class Agreement:
    """For each pair. Shape and colour each give equations for a twist of the first view in the second's camera."""

    hessian: np.ndarray
    gradient: np.ndarray
    totals: np.ndarray

    @property
    def shape_costs(self) -> np.ndarray:
        """0 is perfect; 1 is no agreement among the points that the second view should see."""
        tried, matched = self.totals[:, TRIED], self.totals[:, MATCHED]
        return (self.totals[:, SHAPE_COST] + tried - matched + 1) / (tried + 1)

    @property
    def color_costs(self) -> np.ndarray:
        """0 is the same print and hues; 1 is unrelated ones, or none."""
        totals, plain = self.totals, 0.1 * self.totals[:, MATCHED] + 1
        of_print, of_hue = (
            (totals[:, part] + plain) / (totals[:, part + 1] + plain) for part in (PRINT_UNLIKE, HUE_UNLIKE)
        )
        return (of_print + of_hue) / 2

    @property
    def costs(self) -> np.ndarray:
        return 2 * self.shape_costs + self.color_costs


class Matcher:
    """The views of a scan, packed so that one call compares many pairs of them."""

    def __init__(self, cutouts: Sequence[Cutout], *, up_known: bool) -> None:
        self.views, self._up_known = len(cutouts), up_known
        boxes = [Box.of(cutout.mask) for cutout in cutouts]
        cameras = [cutout.camera.cropped(box) for cutout, box in zip(cutouts, boxes, strict=True)]
        sizes = [camera.width * camera.height for camera in cameras]
        self._layout = np.column_stack([np.cumsum([0, *sizes[:-1]]), [camera.shape for camera in cameras]])
        self._lenses = np.array([cutout.camera.lens for cutout in cutouts])
        self._lenses[:, 2:4] -= [box[:2] for box in boxes]
        self._maps = np.zeros((sum(sizes), CHANNELS), np.float32)
        self._samples = np.zeros((len(cutouts), SAMPLES, CHANNELS + 2), np.float32)
        colors = np.vstack([each.colors.reshape(-1, 3)[each.pixels(200)] for each in cutouts[:: len(cutouts) // 8 + 1]])
        self._usual_hue = ((colors + DARK) / (colors + DARK).sum(1, keepdims=True)).mean(0)
        list(in_parallel(lambda view: self._pack(cutouts[view], boxes[view], view), range(len(cutouts))))
        samples = self._samples[self._samples[..., TRUST] > 0]
        self.points = np.column_stack([samples[:, CHANNELS:], samples[:, DEPTH]])[:: len(samples) // 4000 + 1]
        """Some of the object's points (n, 3) from all views, in the camera's frame."""
        sums = self._samples[..., [CHANNELS, CHANNELS + 1, DEPTH]].sum(1)
        self.sights = sums / sums[:, 2:]
        """The ray (views, 3) to the middle of the object."""
        details = samples[::7, PRINT : PRINT + 3]
        self.contrast = max(0.5 * float(np.sqrt(np.nansum(details**2) / details.size)), FAINTEST_PRINT)
        self.noise = cutouts[0].noise
        self.pixel = float(np.median(self.points[:, 2])) / cutouts[0].camera.fx

    def _pack(self, cutout: Cutout, box: Box, view: int) -> None:
        start, height, width = self._layout[view]
        surface, maps = cutout.surface, self._maps[start : start + height * width]
        images = surface.depth, surface.normals, cutout.print, cutout.colors, surface.trust
        _pack(*images, self._usual_hue, *box, maps)
        good = np.flatnonzero(surface.trust[box.slices] > 0.3)
        good = good if len(good) > FEWEST_SAMPLES else np.flatnonzero(cutout.mask[box.slices])
        # Print comes early in the order, since a few letters on a plain can are all that tells its angle.
        printed = np.nan_to_num(np.abs(maps[good, PRINT + 1])).clip(0, 0.15)
        # So do the walls, which tell a box's angle though a raised sensor sees mostly its top.
        walls = np.abs(maps[good, NORMAL : NORMAL + 3] @ cutout.table_from_camera[2, :3]) < 0.7
        favor = np.where(walls & self._up_known, 1 / np.clip(2 * walls.mean(), 0.2, 1), 1)
        order = np.random.default_rng(view).exponential(size=len(good)) / (favor * (printed + 0.02))
        tiers = np.split(good[np.argsort(order)[:SAMPLES]], [FEWEST_SAMPLES, FEW_SAMPLES])
        pixels = np.concatenate([np.sort(tier) for tier in tiers])  # neighbours in memory are quicker to read
        rays = cutout.rays[box.slices][np.unravel_index(pixels, (height, width))]
        self._samples[view, : len(pixels)] = np.hstack([maps[pixels], rays[:, :2] * maps[pixels, DEPTH, None]])

    def scales(self, looseness: float = 1) -> Scales:
        return Scales(looseness * max(self.noise, 0.8 * self.pixel), np.sqrt(looseness) * self.contrast)

    def compare(
        self, pairs: np.ndarray, second_from_first: np.ndarray, scales: Scales, samples: int, *, solve: bool = False
    ) -> Agreement:
        """Compare pairs (n, 2) of views under transforms (n, 4, 4), at the first view's first `samples` samples."""
        equations, totals = np.zeros((len(pairs), 2, 7, 7)), np.zeros((len(pairs), TOTALS))
        pairs, transforms = np.ascontiguousarray(pairs, np.int64), np.ascontiguousarray(second_from_first)

        def work(start: int, stop: int) -> None:
            rows = np.empty((2, 7, 3 * samples), np.float32)
            views = self._maps, self._layout, self._lenses, self._samples
            share = pairs[start:stop], transforms[start:stop], equations[start:stop], totals[start:stop]
            _compare(*views, *share, rows, scales.shape, scales.color, solve)

        in_shares(work, len(pairs))
        return Agreement(equations[..., :6, :6], equations[..., :6, 6], totals)


@kernel
def _pack(
    depth: np.ndarray,
    normals: np.ndarray,
    details: np.ndarray,
    colors: np.ndarray,
    trust: np.ndarray,
    usual_hue: np.ndarray,
    left: int,
    top: int,
    right: int,
    bottom: int,
    maps: np.ndarray,
) -> None:
    for v in range(top, bottom):
        for u in range(left, right):
            if depth[v, u] > 0:
                pixel = (v - top) * (right - left) + u - left
                maps[pixel, DEPTH], maps[pixel, TRUST] = depth[v, u], trust[v, u]
                for axis in range(3):
                    maps[pixel, NORMAL + axis], maps[pixel, PRINT + axis] = normals[v, u, axis], details[v, u, axis]
                brightness = 3 * DARK + colors[v, u, 0] + colors[v, u, 1] + colors[v, u, 2]
                for channel in range(2):
                    maps[pixel, HUE + channel] = (colors[v, u, 2 * channel] + DARK) / brightness - usual_hue[
                        2 * channel
                    ]


@kernel
def _compare(
    maps: np.ndarray,
    layout: np.ndarray,
    lenses: np.ndarray,
    samples: np.ndarray,
    pairs: np.ndarray,
    transforms: np.ndarray,
    equations: np.ndarray,
    totals: np.ndarray,
    rows: np.ndarray,
    shape_scale: float,
    color_scale: float,
    solve: bool,
) -> None:
    """Project each sample into the second view. Its point-to-plane and colour differences are weighted rows."""
    seen, across, down = np.empty(CHANNELS, np.float32), np.empty(CHANNELS, np.float32), np.empty(CHANNELS, np.float32)
    for pair in range(len(pairs)):
        first, second, transform, total = pairs[pair, 0], pairs[pair, 1], transforms[pair], totals[pair]
        start, height, width, lens = layout[second, 0], layout[second, 1], layout[second, 2], lenses[second]
        shapes = colors = 0
        for index in range(rows.shape[2] // 3):
            sample = samples[first, index]
            if sample[TRUST] == 0:
                break
            x, y, z = moved(transform, sample[CHANNELS], sample[CHANNELS + 1], sample[DEPTH])
            nx, ny, nz = turned(transform, sample[NORMAL], sample[NORMAL + 1], sample[NORMAL + 2])
            if z < 0.01 or nx * x + ny * y + nz * z > -0.25 * z:
                continue
            total[TRIED] += 1
            u, v = projected(lens, x, y, z)
            if not (0 <= u < width - 1 and 0 <= v < height - 1):
                continue
            a = start + int(v) * width + int(u)
            b, c, d = a + 1, a + width, a + width + 1
            trust = min(maps[a, TRUST], maps[b, TRUST], maps[c, TRUST], maps[d, TRUST]) * sample[TRUST]
            if trust == 0:
                continue
            right, lower = np.float32(u - int(u)), np.float32(v - int(v))
            for channel in range(CHANNELS):
                upper_step, lower_step = maps[b, channel] - maps[a, channel], maps[d, channel] - maps[c, channel]
                above, below = maps[a, channel] + right * upper_step, maps[c, channel] + right * lower_step
                seen[channel], down[channel] = above + lower * (below - above), below - above
                across[channel] = upper_step + lower * (lower_step - upper_step)
            if nx * seen[NORMAL] + ny * seen[NORMAL + 1] + nz * seen[NORMAL + 2] < 0.6:
                continue
            nx, ny, nz = (nx + seen[NORMAL]) / 2, (ny + seen[NORMAL + 1]) / 2, (nz + seen[NORMAL + 2]) / 2
            gap = (nx * x + ny * y + nz * z) * (1 - seen[DEPTH] / z)
            near = 1 / (1 + (gap / shape_scale) ** 2)
            if near < 0.05:
                continue
            total[MATCHED] += 1
            total[SHAPE_COST] += 1 - near
            if solve:
                _row(rows[0], shapes, x, y, z, nx, ny, nz, gap, np.sqrt(trust) * near / shape_scale)
                shapes += 1
            hue_difference, hue_strength = _differences(seen, sample, HUE, 2)
            total[HUE_UNLIKE] += hue_difference / (hue_strength + 16 * FAINTEST_HUE**2)
            total[HUES] += hue_strength / (hue_strength + 16 * FAINTEST_HUE**2)
            difference, strength = _differences(seen, sample, PRINT, 3)
            if np.isnan(difference):
                continue
            total[PRINT_UNLIKE] += difference / (strength + 4 * color_scale**2)
            total[PRINTS] += strength / (strength + 4 * color_scale**2)
            alike = 1 / (1 + difference / color_scale**2)
            for channel in range(PRINT, PRINT + 3 * solve):
                gx, gy = across[channel] * lens[0] / z, down[channel] * lens[1] / z
                weight = np.sqrt(trust * near / 3) * alike / color_scale
                _row(rows[1], colors, x, y, z, gx, gy, -(gx * x + gy * y) / z, seen[channel] - sample[channel], weight)
                colors += 1
        if solve:
            _square(rows[0], shapes, equations[pair, 0])
            _square(rows[1], colors, equations[pair, 1])


@kernel
def _differences(one: np.ndarray, other: np.ndarray, first: int, count: int) -> tuple[float, float]:
    """The mean squared difference of some channels, and what it would be if they were unrelated."""
    difference = unrelated = 0.0
    for channel in range(first, first + count):
        difference += (one[channel] - other[channel]) ** 2
        unrelated += one[channel] ** 2 + other[channel] ** 2
    return difference / count, unrelated / count


@kernel
def _square(rows: np.ndarray, count: int, products: np.ndarray) -> None:
    for one in range(7):
        for other in range(one + 1):
            product = np.float32(0)
            for index in range(count):
                product += rows[one, index] * rows[other, index]
            products[one, other] = products[other, one] = product


@kernel
def _row(
    rows: np.ndarray,
    at: int,
    x: float,
    y: float,
    z: float,
    gx: float,
    gy: float,
    gz: float,
    error: float,
    weight: float,
) -> None:
    """The row of an error that grows along g as its point moves."""
    rows[0, at], rows[1, at], rows[2, at], rows[3, at], rows[4, at], rows[5, at] = motion_row(
        x, y, z, gx * weight, gy * weight, gz * weight
    )
    rows[6, at] = error * weight
