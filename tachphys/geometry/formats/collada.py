"""COLLADA (.dae), decoded by pycollada: every mesh of the scene, where its node puts it, in metres."""

import functools
import io
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from tachphys.arrays import Floats
from tachphys.geometry.formats.assembly import Assembly, placements
from tachphys.geometry.formats.contents import BadMesh, Contents, Conventions, checked, truncated
from tachphys.geometry.formats.scanning import number, numbers, whole
from tachphys.geometry.formats.through_meshio import decoding

# Faults in looks and motion, which are common, must not stop the shape from being read.
_NOT_SHAPE = re.compile(
    r"(library|instance)_(image|effect|material|animation|light|camera|physics).*|bind_material|extra|lines(trips)?"
)
_UNREADABLE = {
    "instance_controller": "a skin or a morph. Apply it",
    "ph": "polygons with holes. Triangulate them",
    "skew": "a skew transform. Apply it",
    "brep": "free-form surfaces. Turn them into polygons",
}


def read_collada(data: bytes, path: Path) -> Contents:
    from collada import Collada

    if (start := data.find(b"<COLLADA")) < 0:
        raise BadMesh("it is not a COLLADA file: <COLLADA> is missing. Check its suffix.")
    with decoding("COLLADA"):
        # Starting at the root leaves out any entity definitions, and the name of an encoding that it no longer has.
        root = ElementTree.fromstring(data[start:])
        _prepare(root)
        document = Collada(io.BytesIO(ElementTree.tostring(root)))
        assembly, parts = Assembly(), functools.cache(_parts)
        scene = document.scene or next(iter(document.scenes), None)
        for node, matrix in placements(scene.nodes if scene else document.geometries, _opened):
            if hasattr(geometry := getattr(node, "geometry", node), "primitives"):
                for part in parts(geometry):
                    assembly.place(part, matrix)
        up = root.findtext("{*}asset/{*}up_axis", "").strip().lower()[:1]
        return assembly.joined(Conventions("m", converted=True, up=up if up in ("x", "z") else "y"), _metres(root))


def _metres(root: ElementTree.Element) -> float:
    stated = {number(unit.get("meter", "1").encode()) for unit in root.iterfind(".//{*}asset/{*}unit")} or {1.0}
    if len(stated) > 1 or not min(stated) > 0:
        raise BadMesh("its parts are in different units, or in one that is no length. Export it in one unit.")
    return stated.pop()


def _prepare(root: ElementTree.Element) -> None:
    """Leaves only the shape, and mends or refuses what pycollada would misread."""
    for element in root.iter():
        element[:] = [child for child in element if not _NOT_SHAPE.fullmatch(child.tag.rpartition("}")[2])]
    for tag, what in _UNREADABLE.items():
        if root.find(".//{*}" + tag) is not None:
            raise BadMesh(f"it has {what}, and export it again.")
    for turn in root.iterfind(".//{*}rotate"):
        *axis, angle = numbers((turn.text or "").encode())
        length = np.linalg.norm(axis)
        turn.text = " ".join(map(str, [*np.divide(axis, length), angle] if length else [0, 0, 1, 0]))
    for mesh in root.iterfind(".//{*}mesh"):
        positions = {given.get("source") for given in mesh.iterfind("{*}vertices/{*}input[@semantic='POSITION']")}
        for source in mesh.iterfind("{*}source"):
            if f"#{source.get('id')}" in positions:
                _pack_positions(source)


def _pack_positions(source: ElementTree.Element) -> None:
    """pycollada takes no notice of an accessor's offset and stride, and reads NaN as 0."""
    array, accessor = source.find("{*}float_array"), source.find("{*}technique_common/{*}accessor")
    if array is None or accessor is None:
        raise truncated("its positions are missing")
    words = (array.text or "").split()
    values = numbers((array.text or "").encode())
    count, offset, stride = (
        int(accessor.get(key, default)) for key, default in [("count", 0), ("offset", 0), ("stride", 3)]
    )
    named = [k for k, part in enumerate(accessor) if part.get("name")][:3] or [0, 1, 2]
    if min(offset, stride - 3) < 0 or offset + (count - 1) * stride + named[-1] >= len(values):
        raise truncated(f"{count:,} positions are announced and {len(values):,} numbers follow")
    taken = (offset + stride * np.arange(count)[:, None] + named).ravel()
    if not np.isfinite(values[taken]).all():
        raise BadMesh("a coordinate is NaN or infinite. Export it again.")
    if len(taken) < len(words):
        array.text = " ".join(words[k] for k in taken)
        accessor[:] = [accessor[k] for k in named]


def _opened(node: Any) -> tuple[Floats, list[Any]]:
    return np.asarray(getattr(node, "matrix", np.eye(4)), float), getattr(node, "children", [])


def _parts(geometry: Any) -> list[Contents]:
    """One for each array of positions, which primitives share."""
    parts: dict[int, Contents] = {}
    for primitive in geometry.primitives:
        if primitive.vertex is None or primitive.vertex_index is None:
            continue
        if (part := parts.get(id(primitive.vertex))) is None:
            part = parts[id(primitive.vertex)] = Contents(primitive.vertex.astype(np.float64), uvs=np.empty((0, 2)))
        corners = checked(whole(primitive.vertex_index.ravel()), len(part.points))
        sizes = whole(np.asarray(getattr(primitive, "vcounts", np.full(len(corners) // 3, 3))))
        if sizes.sum() != len(corners) or (sizes < 0).any():
            raise truncated(f"its polygons should have {sizes.sum():,} corners and have {len(corners):,}")
        part.faces.append((sizes, corners))
        uvs = np.zeros((len(corners), 2))
        if primitive.texcoordset:
            uvs = primitive.texcoordset[0][primitive.texcoord_indexset[0].ravel(), :2]
        part.uvs = np.concatenate([np.asarray(part.uvs), uvs])
    return list(parts.values())
