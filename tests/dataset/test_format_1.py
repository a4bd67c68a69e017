"""Every later turnscan must open the project in format_1, so never make that folder again.

The virtual rig scanned its carton. To keep it small, its previews are scaled down and its scan has no infrared.
"""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from app.jobs.check import check_all
from app.jobs.export import export_project
from app.jobs.stats import project_statistics, save_statistics
from dataset.export.formats import FORMATS
from dataset.export.options import Credits, read_credits
from dataset.project.annotations import GroundTruth, is_done
from dataset.project.parts import read_parts, write_parts
from dataset.project.project import Project
from dataset.splits import read_splits
from geometry.parts import Parts
from tests.dataset.publishing.helpers import contents

FIXTURE = Path(__file__).with_name("format_1")


@pytest.fixture
def project(tmp_path):
    return Project(shutil.copytree(FIXTURE, tmp_path / "project"))


def test_all_of_it_opens_and_nothing_is_written(project):
    (thing,), (scene,) = project.objects(), project.scenes()
    model, views = thing.model(), thing.scans()[0].views()
    assert (thing.record().name, thing.record().mass, thing.summary().state) == ("carton", 0.25, "ready")
    assert project.categories() == {"boxes": "packaging", "packaging": None}
    assert thing.recipe().meshing.voxel_mm == 9
    assert len(list(views)) == len(model.object_from_camera()[1]) == 12 and views.empty() and views.rig.table()
    assert model.mesh().watertight and model.mesh().size == pytest.approx([0.0756, 0.066, 0.1682], abs=1e-4)
    assert model.unseen_faces().any() and len(model.vertex_errors()) == 786
    assert len(thing.symmetries().transforms()) == 2 and thing.natural_from_object()[1, 0] == pytest.approx(1)
    assert read_parts(thing, model).names == ("body", "top")
    truth = GroundTruth(scene)
    assert is_done(scene) and len(truth.of(truth.frames()[0]).labels) == 1
    assert read_splits(project).scenes == {1: "test"} and read_credits(project).licence == "MIT"
    assert check_all(project) == []
    assert contents(project.path) == contents(FIXTURE)


def test_it_exports_the_pose_that_it_was_given(project, tmp_path):
    folder = export_project(project, "bop", tmp_path / "bop").folder
    ((instance,),) = json.loads(next(folder.glob("test*/*/scene_gt.json")).read_bytes()).values()
    assert np.linalg.norm(instance["cam_t_m2c"]) == pytest.approx(689, abs=5)


def test_names_stay_text_in_every_export_and_in_the_statistics(project, tmp_path):
    name, thing = "=1+1 <b>&'\"/../../x", project.object(1)
    thing.rename(name)
    thing.recategorise("CON")
    project.set_parent("CON", "../x")
    project.scene(1).rename(name)
    write_parts(thing, thing.model(), Parts(("../x", "<b>"), read_parts(thing, thing.model()).labels))
    out = tmp_path / "out"
    for format in FORMATS:
        export_project(project, format, out / format, credits=Credits(title=name))
    save_statistics(project_statistics(project), out / "stats.html")
    assert {path.name for path in tmp_path.iterdir()} == {"project", "out"}
    assert {path.name for path in out.iterdir()} == {*FORMATS, "stats.html"}
    for path, content in contents(out).items():
        assert not set(path) & set("<>&'\"=") and "con" not in path.lower().replace(".", "/").split("/")
        if path.endswith((".html", ".md")):
            assert b"<b>" not in content, path
        elif path.endswith((".xml", ".urdf")):
            assert ElementTree.fromstring(content).find(".//b") is None
        elif path.endswith(".csv"):
            assert not any(cell.lstrip(b'"').startswith(b"=") for cell in content.replace(b",", b"\n").splitlines())
    assert name in (out / "coco/annotations/instances_test.json").read_text("utf-8").replace('\\"', '"')
