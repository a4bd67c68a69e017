"""Printing what commands on a project have made."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from app.console import print_json

if TYPE_CHECKING:
    from dataset.project.objects import ProjectObject
    from dataset.project.scenes import Scene


class Result(NamedTuple):
    figures: dict
    words: str


def model_result(thing: "ProjectObject") -> Result:
    from geometry.formats.stored import read_json
    from reconstruction.model import Report

    name, version = thing.record().name, thing.model()
    assert version
    record, figures = version.record(), {"object": thing.id, "name": name, "model": str(version.folder)}
    if record.imported_from:
        words = " x ".join(f"{side:.0f}" for side in record.size_mm) + " mm"
        return Result(figures | {"size_mm": record.size_mm}, f"Object {thing.id}, {name}: {words}")
    report = read_json(version.folder / "report.json", Report)
    words = f"Object {thing.id}, {name}: {report.summary()}\n  Preview: {version.folder / 'preview.png'}"
    return Result(figures | report.model_dump(exclude_none=True), words)


def scene_result(scene: "Scene") -> Result:
    name, frames = scene.record().name, scene.frames()
    posed = sum(frame.scene_from_camera() is not None for frame in frames)
    figures = {"scene": scene.id, "name": name, "folder": str(scene.folder), "frames": len(frames), "posed": posed}
    count = "1 frame" if len(frames) == 1 else f"{len(frames)} frames"
    return Result(figures, f"Scene {scene.id}, {name}: {count}, {posed} with a camera pose")


def show(results: Sequence[Result], as_json: bool) -> None:
    """As JSON, one result is an object and several are a list."""
    if as_json:
        print_json(results[0].figures if len(results) == 1 else [result.figures for result in results])
    else:
        for result in results:
            print(result.words)
