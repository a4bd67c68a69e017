"""How true textures, symmetries and simulation are: python -m benchmarks.models"""

import tempfile
import time
from pathlib import Path

import numpy as np

from app.jobs.export import export_project
from app.jobs.texture import texture_of
from capture.virtual.rig import virtual_scan
from capture.virtual.settings import CARMINE, KINECT2
from dataset.project.new_models import add_mesh
from dataset.project.project import Project
from geometry.symmetry_search import find_symmetries
from reconstruction.pipeline import reconstruct
from reconstruction.recipe import Recipe
from tests.geometry.test_symmetries import CASES, LMO, agrees_with_published, anywhere, counts
from tests.physics import dropped_with_a_ball
from tests.reconstruction.true_colors import color_errors, placement

VIEWS = 64
TEXTURED = [("can", KINECT2), ("mug", KINECT2), ("carton", KINECT2), ("box", KINECT2), ("bottle", KINECT2)]
TEXTURED += [("robot", KINECT2), ("can", CARMINE)]


def textures():
    """Returns the mug's model."""
    print("Object, sensor: error of vertex colours and of the texture, their ratio; the same with light; CPU seconds")
    models = {}
    for name, sensor in TEXTURED:
        scan = virtual_scan(name, VIEWS, sensor)
        models[name] = model = reconstruct(scan.views, Recipe(), scan.empty, scan.table)
        started = time.process_time()
        textured = texture_of(model, [scan.views])
        seconds, pose = time.process_time() - started, placement(scan.object_from_camera, model.object_from_camera)
        (old, old_lit), (new, new_lit) = (color_errors(each, scan.object, pose) for each in (model.mesh, textured))
        figures = f"{old:.1f} {new:.1f} {new / old:.2f}; {old_lit:.0f} {new_lit:.0f}; {seconds:.1f}"
        found = find_symmetries(model.mesh, ~model.seen[model.mesh.faces].any(1))
        print(f"  {name}, {sensor.name}: {figures}. Symmetries by shape and colour: {counts(found)}")
    return models["mug"]


def symmetries():
    for name, (make, *expected) in CASES.items():
        right = sum(counts(find_symmetries(make().transformed(anywhere(seed)))) == tuple(expected) for seed in range(3))
        print(f"Symmetries of the {name}: right in {right} of 3 poses")
    if LMO.exists():
        ids = [int(path.stem[4:]) for path in LMO.glob("obj_*.ply")]
        print(f"LM-O: {sum(map(agrees_with_published, ids))} of {len(ids)} agree with the published symmetries")


def simulation(mug):
    with tempfile.TemporaryDirectory() as folder:
        thing = (project := Project.open_or_create(Path(folder, "project"))).add_object("mug")
        add_mesh(thing, mug.mesh, "mug.ply")
        thing.set_mass(0.3)
        started = time.process_time()
        out = export_project(project, "mjcf", Path(folder, "out")).folder / "obj_000001"
        seconds, pieces = time.process_time() - started, len(list(out.glob("collision_*")))
        rest = dropped_with_a_ball(out / "model.xml", mug.mesh.vertices[mug.mesh.vertices[:, 2] > 0.09, :2].mean(0))
    print(f"Scanned mug: {pieces} pieces in {seconds:.0f} s; rests {1000 * rest.height:.1f} mm above the plane,")
    print(f"  tilted {np.degrees(rest.tilt):.1f} degrees, at {1000 * rest.speed:.1f} mm/s")
    print(f"  with the ball at {(1000 * rest.ball).round()} mm")


if __name__ == "__main__":
    scanned_mug = textures()
    symmetries()
    simulation(scanned_mug)
