"""Meshes that other programs wrote, and the unit that their files do not state."""

import logging
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from geometry.errors import InputError
from geometry.formats.images import read_color
from geometry.formats.ply_reader import parse_ply
from geometry.mesh import Mesh
from geometry.subdivision import subdivided, welded

SUFFIXES = (".ply", ".obj", ".stl", ".glb")
LARGEST_FILE = 512 * 2**20
UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
"""Metres in each."""
SMALLEST, LARGEST = 0.005, 3.0
"""The longest side, in metres, of a thing that an RGB-D sensor can pose."""
FARTHEST = 1e9
"""In any unit. Areas overflow beyond it."""
TEXTURE_STEPS = 80
"""A textured mesh is cut until this many edges span it, so that vertex colours can hold its print."""

logging.getLogger("trimesh").addHandler(logging.NullHandler())  # or it prints tracebacks of what it has overcome


@np.errstate(all="ignore")  # damage makes numbers that overflow
def read_mesh(path: Path) -> Mesh:
    """Triangles in the file's own unit and about its own origin, with its colours or texture as vertex colours."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{path} is not a PLY, OBJ, STL or GLB file: export the mesh as one of those.")
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is over {LARGEST_FILE >> 20} MB, too large for a model: decimate the mesh.")
        data = path.read_bytes()
        mesh = _from_ply(data, path.parent) if suffix == ".ply" else _from_other(data, path)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}): check the name, or restore the file.") from error
    except ValueError as error:
        raise InputError(f"{path} cannot be used as a mesh ({error}): copy or export it again.") from error
    return replace(mesh, faces=np.ascontiguousarray(mesh.faces[:, ::-1])) if _inside_out(mesh) else mesh


def guess_unit(mesh: Mesh) -> str:
    """Metres or millimetres, whichever gives a likely size. A person should confirm it by `size_text`."""
    return "m" if mesh.size.max() <= LARGEST else "mm"


def size_text(mesh: Mesh, unit: str = "m") -> str:
    """Such as "74 x 74 x 110 mm", if the mesh is in `unit`."""
    sides = mesh.size * UNITS[unit] * 1000
    return " x ".join(f"{side:.0f}" if side >= 10 else f"{side:.2g}" for side in sides) + " mm"


def in_metres(mesh: Mesh, unit: str, source: Path | str) -> Mesh:
    """Convert a mesh that is in `unit`, and refuse a size that no object has."""
    if unit not in UNITS:
        raise InputError(f'"{unit}" is not a unit for {source}: choose one of {", ".join(UNITS)}.')
    if not SMALLEST <= mesh.size.max() * UNITS[unit] <= LARGEST:
        likely = guess_unit(mesh)
        cure = "rescale it" if likely == unit else f'give its unit as "{likely}" if it is {size_text(mesh, likely)}'
        raise InputError(f'In "{unit}", {source} would be {size_text(mesh, unit)}, which is not plausible: {cure}.')
    return replace(mesh, vertices=mesh.vertices * np.float32(UNITS[unit]))


def _from_ply(data: bytes, folder: Path) -> Mesh:
    elements, texture = parse_ply(data)
    vertex, face = elements.get("vertex", {}), elements.get("face", {})
    vertices = _columns(vertex, "x y z")
    name = next((name for name in ("vertex_indices", "vertex_index") if name + " lengths" in face), None)
    if vertices is None or name is None:
        raise ValueError("it has no faces, as a point cloud has none")
    fans = _fans(face[name + " lengths"].astype(np.int64))
    colors = _columns(vertex, "red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b")
    mesh = _checked(vertices, face[name][fans], colors)
    image = folder / Path(texture.replace("\\", "/")).name if texture else None
    if image and image.is_file():
        if len(face.get("texcoord", ())) == 2 * len(face[name]):
            return _textured(mesh, face["texcoord"].reshape(-1, 2)[fans], read_color(image))
        if (places := _columns(vertex, "texture_u texture_v", "s t", "u v")) is not None:
            return _textured(mesh, places[mesh.faces], read_color(image))
    return mesh


def _columns(element: dict[str, np.ndarray], *spellings: str) -> np.ndarray | None:
    names = next((each.split() for each in spellings if element.keys() >= set(each.split())), None)
    return np.column_stack([element[name] for name in names]) if names else None


def _fans(lengths: np.ndarray) -> np.ndarray:
    """The triangles (m, 3) of polygons, as places in the list of all their corners."""
    triangles = np.maximum(lengths - 2, 0)
    first = np.repeat(np.cumsum(lengths) - lengths, triangles)
    second = first + 1 + np.arange(triangles.sum()) - np.repeat(np.cumsum(triangles) - triangles, triangles)
    return np.column_stack([first, second, second + 1])


def _from_other(data: bytes, path: Path) -> Mesh:
    import trimesh  # about a second, so not for PLY

    kind = path.suffix.lower()[1:]
    source = data.decode("utf-8-sig", errors="replace").encode() if kind == "obj" else data
    try:
        beside = trimesh.resolvers.FilePathResolver(str(path))
        scene = trimesh.load_scene(BytesIO(source), file_type=kind, resolver=beside, process=False)
        bodies = [body for body in scene.dump() if isinstance(body, trimesh.Trimesh) and len(body.faces)]
    except MemoryError:
        raise
    except Exception as error:  # trimesh raises whatever its parser happens to meet
        raise ValueError(f"it is cut short, damaged or not {kind.upper()}") from error
    if not bodies:
        raise ValueError("it has no faces, or is cut short")
    parts = [_part(body, float(scene.extents.max())) for body in bodies]
    corners = np.concatenate([part.vertices[part.faces] for part in parts])
    colors = [part.colors[part.faces] for part in parts if part.colors is not None]
    return welded(corners, np.concatenate(colors) if len(colors) == len(parts) else None)


def _part(body: Any, whole_size: float) -> Mesh:
    visual, mesh = body.visual, _checked(body.vertices, body.faces, None)
    if visual.kind != "texture":
        return replace(mesh, colors=np.array(visual.vertex_colors[:, :3])) if visual.kind else mesh
    material = visual.material
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if image and visual.uv is not None and len(visual.uv) == len(mesh.vertices):
        return _textured(mesh, np.array(visual.uv)[mesh.faces], np.asarray(image.convert("RGB")), whole_size)
    colors = visual.vertex_attributes.get("color", np.tile(material.main_color, (len(mesh.vertices), 1)))
    return _checked(mesh.vertices, mesh.faces, np.array(colors)[:, :3])


def _checked(vertices: np.ndarray, faces: np.ndarray, colors: np.ndarray | None) -> Mesh:
    if vertices.shape[1:] != (3,) or not (np.abs(vertices) < FARTHEST).all():
        raise ValueError("some of its coordinates are missing, huge or not numbers")
    if faces.min(initial=0) < 0 or faces.max(initial=0) >= len(vertices):
        raise ValueError("its faces name vertices that it does not have")
    if colors is not None and colors.dtype != np.uint8:
        white = 1 if colors.dtype.kind == "f" and colors.max() <= 1 else 255 if colors.max() <= 255 else 0xFFFF
        colors = np.rint(np.nan_to_num(colors) * (255 / white)).clip(0, 255).astype(np.uint8)
    mesh = Mesh(np.array(vertices, np.float32), np.array(faces, np.int32), colors)
    if not mesh.face_vectors.any():
        raise ValueError("none of its faces has an area")
    return mesh


def _textured(mesh: Mesh, places: np.ndarray, image: np.ndarray, whole_size: float = 0) -> Mesh:
    """`places` (m, 3, 2) are the corners' texture coordinates, with v upwards."""
    longest = max(whole_size, mesh.size.max()) / TEXTURE_STEPS
    corners = subdivided(np.dstack([mesh.vertices[mesh.faces], np.nan_to_num(places)]), longest)
    inset = 0.98 * corners[..., 3:] + 0.02 * corners[..., 3:].mean(1, keepdims=True)  # off the seams of the atlas
    (height, width), u, v = image.shape[:2], inset[..., 0], inset[..., 1]
    rows, columns = np.floor((1 - v) * height).astype(int) % height, np.floor(u * width).astype(int) % width
    return welded(corners[..., :3], image[rows, columns])


def _inside_out(mesh: Mesh) -> bool:
    return mesh.volume < 0 and mesh.watertight
