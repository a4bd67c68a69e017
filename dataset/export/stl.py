"""STL, for printing."""

from functools import partial
from pathlib import Path

import numpy as np

from dataset.export.bodies import folder_of
from dataset.export.format import Format, require
from dataset.export.release import Release
from dataset.export.stage import Made, Piece, Stage
from dataset.export.things import Thing
from geometry.formats.meshes import read_mesh
from geometry.symmetries import MM

GUIDE = """
## Files

`obj_000001.stl` and so on are the models in **millimetres**, as slicers expect, each in its natural frame with z up.
"""


def write(release: Release, stage: Stage) -> None:
    stage.make("Writing the models", [Piece(thing.stamp, partial(_model, thing)) for thing in release.models])


def _model(thing: Thing) -> Made:
    import trimesh

    body = trimesh.Trimesh(MM * thing.mesh().vertices, thing.mesh().faces, process=False)
    return Made({f"{folder_of(thing)}.stl": body.export(file_type="stl")})


def read_back(release: Release, folder: Path) -> None:
    for thing in release.models:
        path = folder / f"{folder_of(thing)}.stl"
        require(np.allclose(read_mesh(path).bounds, MM * thing.bounds, atol=0.01), path, "the model's size")


FORMAT = Format("STL meshes in millimetres, for printing", write, read_back, lambda release: GUIDE, shows_frames=False)
