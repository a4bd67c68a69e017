"""COCO: colour images, and each instance's visible mask and box."""

import io
import json
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np

from dataset.export.coco_records import CocoAnnotation, CocoCategory, CocoImage, Rle, coco_name
from dataset.export.format import Format, require, without_split
from dataset.export.release import Class, Release
from dataset.export.shots import Shot
from dataset.export.stage import Made, Piece, Stage
from dataset.splits import SPLITS
from labeling.derived import Label

GUIDE = """
## Files

| | |
|---|---|
| `images/SPLIT/ID.png` | the colour image as the sensor took it |
| `annotations/instances_SPLIT.json` | COCO's instances; `file_name` is relative to `images/SPLIT` |

`segmentation` is the visible mask as compressed RLE, and `bbox` is x, y, width and height around it, in pixels.
An image adds its `sensor`. An annotation adds its `instance_id` within the scene and, where they are known,
its `visible_share` and its `distance` in metres. Instances that are wholly hidden are left out.

```python
from pycocotools.coco import COCO

coco = COCO("annotations/instances_test.json")
```
"""


def write(release: Release, stage: Stage) -> None:
    classes = dict.fromkeys(release.classes.values())
    categories = [CocoCategory(id=id, name=name, supercategory=above).model_dump() for id, name, above in classes]
    for split in SPLITS:
        shots = [shot for shot in release.shots if shot.split == split]
        pieces = [Piece([shot.inputs, release.classes], partial(_image, shot, release.classes)) for shot in shots]
        images, annotations = [], list[str]()  # as text, which takes a tenth of the memory
        for image, found in stage.run(f"Writing the {split} images", pieces):
            images.append(json.dumps(image))
            annotations += [json.dumps(each | {"id": id}) for id, each in enumerate(found, len(annotations) + 1)]
        lists = f'"images": [{", ".join(images)}], "annotations": [{", ".join(annotations)}]'
        stage.put(
            coco_name(split), f'{{"info": {{}}, "licenses": [], "categories": {json.dumps(categories)}, {lists}}}'
        )


def distance_of(label: Label) -> float | None:
    """From the depth camera to the middle of its box."""
    return round(float(np.linalg.norm(label.box.camera_from_box[:3, 3])), 4) if label.box else None


def _image(shot: Shot, classes: dict[int, Class]) -> Made:
    (frame, labels), name, annotations = shot.truth(), f"{shot.number}.png", []
    height, width = frame.calibration.color.shape
    for label in labels:
        if mask := label.color.visible:
            left, top, right, bottom = mask.box
            annotation = CocoAnnotation(
                id=0,
                image_id=shot.number,
                category_id=classes[label.object].id,
                segmentation=Rle.packed(mask, (height, width)),
                area=mask.area,
                bbox=(left, top, right - left, bottom - top),
                instance_id=label.id,
                visible_share=label.visible_share,
                distance=distance_of(label),
            )
            annotations.append(annotation.model_dump(exclude_none=True))
    image = CocoImage(id=shot.number, file_name=name, width=width, height=height, sensor=shot.sensor)
    return Made({f"images/{shot.split}/{name}": shot.png("color")}, [image.model_dump(), annotations])


def read_back(release: Release, folder: Path) -> None:
    from pycocotools import mask as rle
    from pycocotools.coco import COCO

    for split in SPLITS:
        with redirect_stdout(io.StringIO()):
            coco = COCO(path := folder / coco_name(split))
        require(set(coco.imgs) == {shot.number for shot in release.shots if shot.split == split}, path, "every image")
        require(
            all((folder / "images" / split / each["file_name"]).exists() for each in coco.imgs.values()),
            path,
            "its files",
        )
        for each in coco.anns.values():
            mask = each["segmentation"]
            require((rle.area(mask), rle.toBbox(mask).tolist()) == (each["area"], each["bbox"]), path, "sound masks")


FORMAT = Format(
    "COCO instance masks and boxes",
    write,
    read_back,
    lambda release: GUIDE,
    refusal=without_split,
    for_training=True,
    options=("classes",),
)
