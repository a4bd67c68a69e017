"""KITTI's object layout as OpenPCDet reads it, with SemanticKITTI's labels for each point."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from dataset.export import kitti_records as records
from dataset.export.coco import distance_of
from dataset.export.datasheet import escaped, table
from dataset.export.format import Format, require, without_split
from dataset.export.kitti_records import KittiInstance, KittiSample, UprightBox
from dataset.export.options import THINNINGS
from dataset.export.release import Release
from dataset.export.shots import Shot
from dataset.export.stage import Made, Piece, Stage
from dataset.export.upright import find_up, levelled_from_camera, upright_box
from dataset.importing.reading import entries, read_as
from dataset.project.annotations import FrameTruth
from dataset.splits import SPLITS
from geometry.camera import Box, Camera
from geometry.color_mapping import color_on_depth
from geometry.errors import InputError
from geometry.formats import images
from geometry.pinhole import pinhole, undistorted
from geometry.transforms import inverse, transform_points
from labeling.derived import Label
from labeling.masks.mask import Mask
from labeling.visibility import DELTA

RANDOM_SCALES = (0.8, 1.2)
OCCLUDED = {"none": 0, "light": 1, "medium": 2, "heavy": 2, "full": 2, "unknown": 3}
GUIDE = """
## Files

`training/` holds the train and val samples and `testing/` the test samples, all with labels.

| | |
|---|---|
| `ImageSets/SPLIT.txt` | the samples of each split |
| `velodyne/ID.bin` | float32 x, y, z and brightness (0 to 1) of each reading; x forward, y left and z up |
| `image_2/ID.png`, `calib/ID.txt` | the undistorted colour image; `P2`, and `Tr_velo_to_cam` into its camera |
| `label_2/ID.txt` | KITTI's 15 columns. An instance without a pose is `DontCare`, as is an empty sample's line |
| `labels/ID.label` | uint32 a point: the class id in the lower 16 bits, the instance id above; 0 is background |
| `samples.json` | each sample's split and sensor, and each line's instance id, visible share and distance |

Boxes are upright in the cloud's frame, and OpenPCDet recovers them exactly. The camera is tilted, unlike KITTI's, and
`Tr_velo_to_cam` holds that tilt. So score boxes in the cloud's frame, as `turnscan evaluate boxes` does: KITTI's own
scorer takes the camera to be level, and knows only its own classes. In OpenPCDet's settings, give these `CLASS_NAMES`,
a range and a voxel size that suit a table, and `USE_ROAD_PLANE: False`.

"""


class _Plan(NamedTuple):
    names: dict[int, tuple[int, str]]
    """Each object's class id and class name."""
    thin: int
    scales: dict[str, list[float]] | int | None
    """For the train split: each class's factors, or the seed of random ones."""


class _Levelled(NamedTuple):
    cloud_from_depth: np.ndarray
    boxes: dict[int, UprightBox]
    """By instance id."""


def write(release: Release, stage: Stage) -> None:
    options, names = release.options, _names(release)
    if options.thin not in THINNINGS:
        raise InputError(f"Depth cannot be thinned to 1/{options.thin} of its rows: choose 2, 4 or 8.")
    if max(names, default=0) > 0xFFFF:
        raise InputError(f"A point's label has no room for object id {max(names)}: choose another format.")
    scales: dict[str, list[float]] | int | None = release.splits.rule.seed if options.scale == "random" else None
    if isinstance(options.scale, Path):
        scales = _scales(release, stage, _mean_sizes(options.scale), options.scale)
    plan = _Plan(names, options.thin, scales)
    pieces = [Piece([shot.inputs, plan], partial(_sample, shot, plan)) for shot in release.shots]
    samples = [json.dumps(sample) for sample in stage.run("Writing the samples", pieces)]
    stage.put(records.INDEX, "[\n" + ",\n".join(samples) + "\n]\n")
    for split in SPLITS:
        stage.put(
            f"ImageSets/{split}.txt", "".join(f"{shot.number}\n" for shot in release.shots if shot.split == split)
        )


def _names(release: Release) -> dict[int, tuple[int, str]]:
    """A name is one ASCII word, since OpenPCDet splits lines at spaces and puts names in paths."""
    classes = set(release.classes.values())
    words = {each: re.sub(r"[^A-Za-z0-9]+", "_", each.name).strip("_")[:40] or "object" for each in classes}
    uses = Counter(word.lower() for word in (*words.values(), records.DONT_CARE))
    unique = {each: word if uses[word.lower()] == 1 else f"{word}-{each.id}" for each, word in words.items()}
    return {id: (each.id, unique[each]) for id, each in release.classes.items()}


def _levelled(shot: Shot, truth: FrameTruth) -> _Levelled:
    posed = [
        (label.id, shot.things[label.object].hull, label.camera_from_object)
        for label in truth.labels
        if label.camera_from_object is not None
    ]
    if (up := shot.up) is None:
        up = find_up(truth.frame, [transform_points(pose, vertices) for _, vertices, pose in posed])
    level = levelled_from_camera(up)
    return _Levelled(level, {id: upright_box(vertices, level @ pose) for id, vertices, pose in posed})


def _sample(shot: Shot, plan: _Plan) -> Made:
    frame, labels = truth = shot.truth()
    (cloud_from_depth, boxes), camera = _levelled(shot, truth), frame.calibration.color
    camera_from_cloud = frame.calibration.color_from_depth @ inverse(cloud_from_depth)
    kept = frame.depth > 0
    kept[np.arange(len(kept)) % plan.thin > 0] = False
    pixels = np.flatnonzero(kept)
    rays = frame.calibration.depth.rays.reshape(-1, 3).take(pixels, 0)
    points = transform_points(cloud_from_depth, rays * frame.depth.take(pixels)[:, None])
    gray = replace(frame, color=cv2.cvtColor(frame.color, cv2.COLOR_RGB2GRAY))
    brightness = color_on_depth(gray)[0].take(pixels) / np.float32(255)
    point_labels = np.zeros(len(points), "<u4")

    shown, lines = [label for label in labels if label.color.visible or label.depth.visible], []
    shown.sort(key=lambda label: label.id not in boxes)  # OpenPCDet expects DontCare last
    for label in shown:
        (class_id, name), own = (
            plan.names[label.object],
            np.flatnonzero(label.depth.visible.image(kept.shape).take(pixels)),
        )
        if box := boxes.get(label.id):
            own = own[box.holds(points[own], DELTA)]  # at an outline, a reading may be of what lies far behind
        point_labels[own] = label.id << 16 | class_id
        outline = _undistorted_box(label.color.full, camera)
        if not box:
            lines.append(records.dont_care_line(outline))
            continue
        if (factors := _factors(plan, shot, label, name)) is not None:
            local = transform_points(inverse(box.cloud_from_box), points[own])
            points[own], box = (
                transform_points(box.cloud_from_box, local * factors),
                replace(box, size=box.size * factors),
            )
        lines.append(
            records.label_line(name, _truncated(label), OCCLUDED[label.occlusion], outline, box, camera_from_cloud)
        )

    instances = [
        KittiInstance(id=each.id, visible_share=each.visible_share, distance=distance_of(each)) for each in shown
    ]
    sample = KittiSample(name=str(shot.number), split=str(shot.split), sensor=shot.sensor, instances=instances)
    color = images.png(undistorted(frame.color, camera)) if any(camera.distortion) else shot.png("color")
    files = {
        sample.file("velodyne", ".bin"): np.column_stack([points, brightness]).astype("<f4", copy=False).tobytes(),
        sample.file("labels", ".label"): point_labels.tobytes(),
        sample.file("image_2", ".png"): color,
        sample.file("calib", ".txt"): records.calibration_text(pinhole(camera), camera_from_cloud).encode(),
        # OpenPCDet fails on a file without lines.
        sample.file("label_2", ".txt"): "".join(lines or records.dont_care_line(Box(0, 0, 1, 1))).encode(),
    }
    return Made(files, sample.model_dump(exclude_none=True))


def _undistorted_box(mask: Mask, camera: Camera) -> Box:
    if not mask:
        return mask.box
    outlines, _ = cv2.findContours(mask.pixels.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    rays = camera.directions(np.concatenate(outlines).reshape(-1, 2) + mask.box[:2])
    pixels = np.rint(rays @ camera.matrix[:2].T).clip(0, (camera.width - 1, camera.height - 1)).astype(int)
    return Box(*pixels.min(0).tolist(), *(pixels.max(0) + 1).tolist())


def _truncated(label: Label) -> float:
    """The share of its silhouette that is outside the image."""
    if not (label.visible_share and label.color.visible):
        return 0.0
    return max(1 - label.color.full.area * label.visible_share / label.color.visible.area, 0)


def _factors(plan: _Plan, shot: Shot, label: Label, name: str) -> np.ndarray | None:
    if plan.scales is None or shot.split != "train":
        return None
    if isinstance(plan.scales, int):
        return np.full(3, np.random.default_rng([plan.scales, shot.number, label.id]).uniform(*RANDOM_SCALES))
    return np.array(plan.scales[name]) if name in plan.scales else None


def _scales(release: Release, stage: Stage, wanted: dict[str, np.ndarray], source: Path) -> dict[str, list[float]]:
    """For each class, what brings its mean length, width and height in the train split to those wanted."""

    def measure(shot: Shot) -> Made:
        boxes = _levelled(shot, truth := shot.truth()).boxes
        shown = (each for each in truth.labels if each.id in boxes and (each.color.visible or each.depth.visible))
        return Made({}, [[each.object, boxes[each.id].size.tolist()] for each in shown])

    pieces = [Piece(["sizes", shot.inputs], partial(measure, shot)) for shot in release.shots if shot.split == "train"]
    names, sizes = _names(release), defaultdict(list)
    for found in stage.run("Measuring the train split", pieces):
        for id, size in found:
            sizes[names[id][1]].append(size)
    if not (shared := sorted(sizes.keys() & wanted.keys())):
        raise InputError(
            f"{source} has none of the train split's classes ({', '.join(sizes)}): name its classes alike."
        )
    return {name: (wanted[name] / np.mean(sizes[name], 0)).tolist() for name in shared}


def _mean_sizes(source: Path) -> dict[str, np.ndarray]:
    """From a JSON file of each class's length, width and height, or from a KITTI dataset's training labels."""
    sizes: dict[str, list] = defaultdict(list)
    if source.is_dir():
        for path in entries(source / "training" / "label_2").values():
            for name, box, _ in records.read_lines(path, np.eye(4)):
                sizes[name] += [box.size] if name != records.DONT_CARE else []
    else:
        sizes = {name: [size] for name, size in read_as(source, dict[str, tuple[float, float, float]]).items()}
    means = {name: np.mean(each, 0) for name, each in sizes.items() if each}
    if not means or not all(0 < size.min() <= size.max() < 30 for size in means.values()):
        raise InputError(f"{source} gives no sizes in metres: give a KITTI dataset, or JSON of [l, w, h] by class.")
    return means


def read_back(release: Release, folder: Path) -> None:
    samples = read_as(folder / records.INDEX, list[KittiSample])
    require([each.name for each in samples] == [str(shot.number) for shot in release.shots], folder, "every sample")
    for sample in samples:
        path = folder / sample.file("label_2", ".txt")
        lines = records.read_lines(path, records.read_camera_from_cloud(folder / sample.file("calib", ".txt")))
        require(len(lines) == max(len(sample.instances), 1), path, "a line for each instance")
        cloud, labels = (folder / sample.file(*kind) for kind in (("velodyne", ".bin"), ("labels", ".label")))
        require(cloud.stat().st_size == 4 * labels.stat().st_size, labels, "a label for each point")


def guide(release: Release) -> str:
    return GUIDE + table(("Class id", "Name"), sorted(set(_names(release).values())))


def changes(release: Release) -> str:
    options, lines = release.options, ["Colour images are undistorted, and clouds are turned so that z is up."]
    if options.thin > 1:
        lines.append(f"Depth is thinned to 1/{options.thin} of its rows, in every split.")
    if options.scale:
        how = "by a random factor from {} to {}".format(*RANDOM_SCALES)
        if isinstance(options.scale, Path):
            how = (
                f"so that each class has the mean size that it has, if any, in {escaped(options.scale.resolve().name)}"
            )
        lines.append(f"In the train split only, each instance's points and box are scaled about its base {how}.")
        lines.append("The images and 2D boxes are not scaled.")
    return "\n".join(f"- {line}" for line in lines)


FORMAT = Format(
    "KITTI clouds, 3D boxes and point labels",
    write,
    read_back,
    guide,
    changes,
    without_split,
    for_training=True,
    options=("classes", "thin", "scale"),
)
