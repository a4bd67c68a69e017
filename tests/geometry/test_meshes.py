import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from capture.virtual.objects import built_in
from geometry.errors import InputError
from geometry.formats import meshes
from geometry.formats.images import png
from geometry.formats.meshes import guess_unit, in_metres, read_mesh, size_text
from geometry.formats.ply import mesh_ply

REAL = Path(__file__).parents[3] / "shared/real/formats/ply"
CARTON = built_in("carton").mesh
HALVES = np.repeat([[[255, 0, 0], [0, 0, 255]]], 8, axis=0).repeat(4, axis=1).astype(np.uint8)
"""A texture: red on the left, blue on the right."""
XYZ = "property float x\nproperty float y\nproperty float z\n"
PYRAMID = (
    f"ply\nformat ascii 1.0\nelement face 5\nproperty list uchar int vertex_index\nelement vertex 5\n{XYZ}end_header\n"
    "3 0 1 4\n4 3 2 1 0\n3 1 2 4\n3 2 3 4\n3 3 0 4\n0 0 0\n1 0 0\n1 1 0\n0 1 0\n0 0 3\n"
)


def written(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def test_our_own_ply_comes_back_exactly_and_without_trimesh(tmp_path):
    path = written(tmp_path, "Brique à lait.PLY", mesh_ply(CARTON))
    mesh = read_mesh(path)
    assert np.array_equal(mesh.vertices, CARTON.vertices.astype(np.float32))
    assert np.array_equal(mesh.faces, CARTON.faces) and np.array_equal(mesh.colors, CARTON.colors)
    reader = "import sys, pathlib, geometry.formats.meshes as m; m.read_mesh(pathlib.Path(sys.argv[1]))"
    assert subprocess.run([sys.executable, "-c", f"{reader}; sys.exit('trimesh' in sys.modules)", path]).returncode == 0


@pytest.mark.parametrize("text", [PYRAMID, "\ufeff" + PYRAMID.replace("\n", "\r\n")])
def test_text_with_mixed_polygons_before_its_vertices(tmp_path, text):
    mesh = read_mesh(written(tmp_path, "pyramid.ply", text))
    assert mesh.watertight and mesh.volume == pytest.approx(1)


def test_a_mesh_that_is_inside_out_is_turned(tmp_path):
    path = written(tmp_path, "a.ply", mesh_ply(replace(CARTON, faces=CARTON.faces[:, ::-1])))
    assert read_mesh(path).volume == pytest.approx(CARTON.volume, rel=1e-4)


@pytest.mark.parametrize("kind", ["obj", "stl", "glb"])
def test_other_formats_keep_shape_and_colour_and_refuse_half_a_file(tmp_path, kind):
    import trimesh

    content = trimesh.Trimesh(CARTON.vertices, CARTON.faces, vertex_colors=CARTON.colors).export(file_type=kind)
    mesh = read_mesh(written(tmp_path, f"carton.{kind}", content))
    assert mesh.watertight and mesh.volume == pytest.approx(CARTON.volume, rel=1e-4)
    assert mesh.colors is None if kind == "stl" else mesh.colors.mean(0) == pytest.approx(CARTON.colors.mean(0), abs=1)
    with pytest.raises(InputError, match=f"half.{kind}"):
        read_mesh(written(tmp_path, f"half.{kind}", content[: len(content) // 2]))


@pytest.mark.parametrize("kind", ["obj", "ply", "glb"])
def test_a_texture_becomes_vertex_colours(tmp_path, kind):
    import trimesh

    written(tmp_path, "print.png", png(HALVES))
    written(tmp_path, "card.mtl", "newmtl paper\nmap_Kd print.png\n")
    corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
    lines = "".join(f"v {x} {y} 0\nvt {x} {y}\n" for x, y in corners)
    obj = written(tmp_path, "card.obj", f"mtllib card.mtl\nusemtl paper\n{lines}f 1/1 2/2 3/3 4/4\n")
    written(tmp_path, "card.glb", trimesh.load_scene(obj).export(file_type="glb"))
    header = f"ply\nformat ascii 1.0\ncomment TextureFile print.png\nelement vertex 4\n{XYZ}element face 1\n"
    lists = "property list uchar int vertex_indices\nproperty list uchar float texcoord\nend_header\n"
    written(tmp_path, "card.ply", header + lists + "0 0 0\n1 0 0\n1 1 0\n0 1 0\n4 0 1 2 3 8 0 0 1 0 1 1 0 1\n")
    mesh = read_mesh(tmp_path / f"card.{kind}")
    assert len(mesh.vertices) > 1000
    assert (mesh.colors[mesh.vertices[:, 0] < 0.48] == (255, 0, 0)).all()
    assert (mesh.colors[mesh.vertices[:, 0] > 0.52] == (0, 0, 255)).all()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no complete PLY header"),
        (mesh_ply(CARTON)[:-7], "ends before"),
        (PYRAMID[:-8], "ends before"),
        (PYRAMID.replace("vertex 5", "vertex 99999999999"), "ends before"),
        (PYRAMID.replace("3 0 1 4", "3 0 1 9"), "vertices that it does not have"),
        (PYRAMID.replace("0 0 3", "0 0 nan"), "not numbers"),
        (f"ply\nformat ascii 1.0\nelement vertex 1\n{XYZ}end_header\n0 0 0\n", "no faces"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_refused_by_name_and_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"bad.ply.*{cause}"):
        read_mesh(written(tmp_path, "bad.ply", content))


def test_an_oversized_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(meshes, "LARGEST_FILE", 100)
    with pytest.raises(InputError, match="too large"):
        read_mesh(written(tmp_path, "large.ply", PYRAMID))


def test_a_unit_is_guessed_and_an_implausible_one_refused():
    in_mm = replace(CARTON, vertices=CARTON.vertices * 1000)
    assert (guess_unit(CARTON), guess_unit(in_mm)) == ("m", "mm")
    assert size_text(in_metres(in_mm, "mm", "carton.ply")) == "72 x 62 x 176 mm"
    for mesh, wrong, right in (in_mm, "m", "mm"), (CARTON, "mm", "m"):
        with pytest.raises(InputError, match=f'carton.ply.*not plausible.*"{right}"'):
            in_metres(mesh, wrong, "carton.ply")


@pytest.mark.skipif(not REAL.is_dir(), reason="no real files")
def test_files_of_other_programs():
    read = {path.stem: read_mesh(path) for path in REAL.glob("*.ply")}
    assert all(mesh.volume > 0 for mesh in read.values())
    for name, mesh in read.items():
        twin = read[name.removesuffix("_ascii").removesuffix("_big_endian")]
        assert np.allclose(mesh.vertices[mesh.faces], twin.vertices[twin.faces], atol=1e-4)
