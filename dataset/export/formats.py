"""The formats, by the names that `turnscan export --format` takes."""

from dataset.export import bop, coco, kitti, paper, yolo
from dataset.export.format import Format

FORMATS: dict[str, Format] = {
    "paper": paper.FORMAT,
    "bop": bop.FORMAT,
    "coco": coco.FORMAT,
    "yolo": yolo.FORMAT,
    "kitti": kitti.FORMAT,
}
