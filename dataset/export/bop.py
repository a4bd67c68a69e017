"""The BOP benchmark's layout, in millimetres."""

import json
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from dataset.evaluation.scores import LEAST_VISIBLE
from dataset.export.bop_image import FINE_DEPTH, image_piece
from dataset.export.format import Format, require, without_split
from dataset.export.release import Release
from dataset.export.shots import FrameShot, Shot
from dataset.export.stage import Made, Piece, Stage
from dataset.export.things import Thing
from dataset.importing.bop_folder import BopFolder
from geometry.formats.ply import mesh_ply
from geometry.formats.textured import obj_files
from geometry.mesh import Mesh
from geometry.parts import Parts
from geometry.subdivision import subdivided, welded
from geometry.symmetries import MM, SymmetryGroup
from geometry.transforms import rigid

DIFFERENCES = "mask_differences.csv"
EVAL_STEPS = 40
"""Errors are taken at vertices, so at least so many edges span a model in models_eval."""
GUIDE = """
## Files

This is the BOP format: lengths are in **millimetres**, a model's origin is the centre of its bounding box, and depth in
millimetres is the stored value times the image's `depth_scale`. Colour is undistorted, and depth is registered to it.

| | |
|---|---|
| `models/`, `models_eval/` | PLY meshes and `models_info.json`, with the confirmed symmetries |
| `textured/` | OBJ meshes of the models that have a texture, in the same frame and unit |
| `train*/` | turntable views; the scene id is the object's id |
| `train*scenes/`, `val*/`, `test*/` | cluttered scenes. With several sensors, each has its own folders |
| `*_targets_bop19*.json`, `*_targets_bop24*.json` | for each sensor; those that name no sensor are the first one's |
| `mask/`, `mask_visib/` | by BOP's rule, from the models and the measured depth (delta = 15 mm) |
| `mask_label/` | the dataset's own visible masks, which noisy depth does not fray and which annotators can correct |
| `mask_part/` | `mask_label` with each pixel's part, numbered as in the PLY's `part` and in `models_info.json` |
| `mask_differences.csv` | how well `mask_visib` and `mask_label` agree, worst first |
| `mask_difference/` | those that agree badly: red is only in `mask_visib`, and green only in `mask_label` |

## bop_toolkit

Its loaders read these files as they are. Its scripts take only datasets that they know by name, so put this folder
among your BOP datasets as `turnscan`, and add these to `dataset_params.py`, and a `vsd_deltas` of 15 to the
script that you run. `turnscan evaluate poses` needs none of that.

```python
# get_model_params: in obj_ids, and in symmetric_obj_ids
"turnscan": {objects},
"turnscan": {symmetric},
# get_split_params
elif dataset_name == "turnscan":
    split_type = split_type or {default!r}
    folder = split + "_" + split_type if split_type else split
    p["scene_ids"], p["im_size"] = {folders}[folder]
```
"""


def write(release: Release, stage: Stage) -> None:
    pieces = [Piece(thing.stamp, partial(_model, thing)) for thing in release.models]
    infos = dict(stage.run("Writing the models", pieces))
    for folder in ("models", "models_eval"):
        stage.put(f"{folder}/models_info.json", _json(infos))

    def place(shot: Shot) -> str:
        return f"{split_folder(release, shot)}/{shot.group:06d}"

    shots, targets, differences = sorted(release.shots, key=place), defaultdict[tuple, list](list), []
    facts = stage.run("Writing the images", [image_piece(shot, place(shot)) for shot in shots])
    for folder, pairs in groupby(zip(shots, facts, strict=True), lambda pair: place(pair[0])):
        members, images = zip(*pairs, strict=True)
        _put_scene(release, stage, folder, {shot.id: image for shot, image in zip(members, images, strict=True)})
        for shot, image in zip(members, images, strict=True):
            shown = zip(image["gt"], image["gt_info"], strict=True)
            counts = Counter(pose["obj_id"] for pose, info in shown if info["visib_fract"] >= LEAST_VISIBLE)
            targets[shot.split, shot.sensor] += [(shot.group, shot.id, *each) for each in sorted(counts.items())]
            differences += [(iou, folder, shot.id, number) for number, iou in enumerate(image["ious"])]
    _put_sensors(release, stage, targets)
    rows = (f"{folder},{image},{number},{iou:.3f}\n" for iou, folder, image, number in sorted(differences))
    stage.put(DIFFERENCES, "folder,im_id,gt_id,iou\n" + "".join(rows))


def split_folder(release: Release, shot: Shot) -> str:
    """Scenes and objects share ids, so scenes in the train split have a folder apart from the turntable views."""
    kind = shot.sensor * (len(release.sensors) > 1) + "scenes" * (shot.split == "train" and isinstance(shot, FrameShot))
    return f"{shot.split}_{kind}".rstrip("_")


def _model(thing: Thing) -> Made:
    from dataset.evaluation.pose_errors import diameter  # SciPy, which most other formats need not wait for

    centred = rigid(translation=-thing.centre)
    mesh = thing.mesh().transformed(centred)
    mesh = replace(mesh, vertices=mesh.vertices * np.float32(MM))
    info: dict[str, object] = {"diameter": (size := diameter(mesh.vertices.astype(float)))}
    for name, values in (("min", mesh.bounds[0]), ("size", mesh.size)):
        info |= {f"{name}_{axis}": value for axis, value in zip("xyz", values.tolist(), strict=True)}
    info |= (thing.symmetries() or SymmetryGroup()).transformed(centred).as_bop()
    corners = subdivided(mesh.vertices[mesh.faces], size / EVAL_STEPS)
    even = welded(corners) if len(corners) > len(mesh.faces) else replace(mesh, colors=None)
    name = f"obj_{thing.id:06d}.ply"
    files = {f"models/{name}": _ply(mesh, thing.parts), f"models_eval/{name}": _ply(even)}
    if thing.parts:
        info["parts"] = dict(enumerate(thing.parts.names, 1))
    if textured := thing.textured():
        textured = textured.transformed(np.diag([MM, MM, MM, 1]) @ centred)
        written = obj_files(textured, name.removesuffix(".ply"))
        files |= {f"textured/{file}": content for file, content in written.items()}
    return Made(files, [thing.id, info])


def _ply(mesh: Mesh, parts: Parts | None = None) -> bytes:
    normals = dict(zip(("nx", "ny", "nz"), mesh.vertex_normals.T, strict=True))
    return mesh_ply(mesh, normals | ({"part": parts.labels} if parts else {}))


def _put_scene(release: Release, stage: Stage, folder: str, images: dict[int, dict]) -> None:
    for kind in ("camera", "gt", "gt_info"):
        stage.put(f"{folder}/scene_{kind}.json", _json({id: image[kind] for id, image in images.items()}))
    found = [annotation for image in images.values() for annotation in image["annotations"]]
    categories = [{"id": each.id, "name": each.name, "supercategory": each.category or ""} for each in release.models]
    coco = {
        "info": {},
        "licenses": [],
        "categories": categories,
        "images": [image["image"] for image in images.values()],
        "annotations": [annotation | {"id": id} for id, annotation in enumerate(found, 1)],
    }
    stage.put(f"{folder}/scene_gt_coco.json", json.dumps(coco))


def _put_sensors(release: Release, stage: Stage, targets: dict[tuple, list[tuple]]) -> None:
    """Each sensor's camera and lists of targets."""
    for number, sensor in enumerate(_sensors(release)):
        camera = next(shot for shot in release.shots if shot.sensor == sensor).calibration.color
        files = {"camera": {name: getattr(camera, name) for name in ("width", "height", "fx", "fy", "cx", "cy")}}
        files["camera"]["depth_scale"] = FINE_DEPTH
        lists: dict[str, object] = dict(files)
        for split in ("val", "test"):
            rows = targets[split, sensor]
            keys = "scene_id", "im_id", "obj_id", "inst_count"
            lists[f"{split}_targets_bop19"] = [dict(zip(keys, row, strict=True)) for row in rows]
            images = dict.fromkeys(row[:2] for row in rows)
            lists[f"{split}_targets_bop24"] = [dict(zip(keys[:2], image, strict=True)) for image in images]
        for name, content in lists.items():
            for suffix in [""] * (number == 0) + [f"_{sensor}"] * (len(release.sensors) > 1):
                stage.put(f"{name}{suffix}.json", json.dumps(content))


def _sensors(release: Release) -> list[str]:
    """The first has test frames, if any has."""
    return sorted(
        release.sensors, key=lambda key: not any((s.sensor, s.split) == (key, "test") for s in release.frames)
    )


def _json(entries: dict[int, object]) -> str:
    """One entry a line."""
    return "{\n" + ",\n".join(f'  "{id}": {json.dumps(entry)}' for id, entry in entries.items()) + "\n}\n"


def refusal(shot: Shot) -> str | None:
    if isinstance(shot, FrameShot) and shot.has_unposed:
        return "with an instance that has no pose, which BOP would take for background"
    return without_split(shot)


def read_back(release: Release, folder: Path) -> None:
    dataset, found = BopFolder(folder), set()
    infos = dataset.models_info() if release.models else {}
    for thing in release.models:
        sound = thing.id in infos and np.allclose(dataset.mesh(thing.id).bounds, thing.bounds - thing.centre, atol=1e-5)
        require(sound, dataset.model_files()[thing.id], "the model's size and origin")
    scenes = dataset.scenes()
    while scenes:
        scene = scenes.pop()  # and with it goes what it has read
        for image, poses in scene.poses.items():
            found.add((scene.split, scene.id, image))
            files = [scene.image_file(kind, image) for kind in ("rgb", "depth")]
            files += [scene.image_file(kind, image, n) for kind in ("mask", "mask_visib") for n in range(len(poses))]
            described = len(scene.visibilities[image]) == len(poses) and all(pose.obj_id in infos for pose in poses)
            require(all(files) and described, scene.folder, f"all that image {image} needs")
    require(
        found == {(split_folder(release, shot), shot.group, shot.id) for shot in release.shots}, folder, "its images"
    )


def guide(release: Release) -> str:
    folders: dict[str, tuple[list[int], tuple[int, int]]] = {}
    for shot in release.shots:
        if (name := split_folder(release, shot)) not in folders:
            folders[name] = [], shot.calibration.color.shape[::-1]
        if shot.group not in folders[name][0]:
            folders[name][0].append(shot.group)
    return GUIDE.format(
        objects=[thing.id for thing in release.models],
        symmetric=[thing.id for thing in release.models if (group := thing.symmetries()) and not group.trivial],
        default=_sensors(release)[0] if len(release.sensors) > 1 else None,
        folders=folders,
    )


def changes(release: Release) -> str:
    lines = ["Colour is undistorted, and depth is corrected and drawn anew in the colour camera."]
    if unknown := [str(thing.id) for thing in release.models if thing.symmetries() is None]:
        lines.append(f"Nobody has confirmed the symmetries of these objects, so none are listed: {', '.join(unknown)}.")
    return "\n".join(f"- {line}" for line in lines)


FORMAT = Format("the BOP benchmark's layout, for 6D poses", write, read_back, guide, changes, refusal, textured=True)
