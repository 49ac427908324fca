"""The formats that are plain lists of numbers: OFF, TetGen and Medit."""

import re
from pathlib import Path

import numpy as np

from tachphys.geometry.formats.contents import (
    BadMesh,
    Contents,
    NodeNumbers,
    checked,
    read_companion,
    truncated,
    unsupported_cells,
)
from tachphys.geometry.formats.scanning import Table, numbers, plain_text, shown, whole

_MEDIT_CELLS = {
    b"triangles": ("triangle", 3),
    b"trianglesp2": ("triangle", 6),
    b"quadrilaterals": ("quad", 4),
    b"quadrilateralsq2": ("quad", 9),
    b"tetrahedra": ("tetra", 4),
    b"tetrahedrap2": ("tetra", 10),
    b"pyramids": ("pyramid", 5),
    b"prisms": ("wedge", 6),
    b"pentahedra": ("wedge", 6),
    b"hexahedra": ("hexahedron", 8),
    b"hexaedra": ("hexahedron", 8),
    b"hexahedraq2": ("hexahedron", 27),
}


def read_off(data: bytes, path: Path) -> Contents:
    text = plain_text(data)
    header = re.match(rb"\s*(?:ST)?C?N?OFF", text, re.IGNORECASE)
    if header is None:
        raise BadMesh("it is not an OFF file: it does not start with 'OFF'. Check its suffix.")
    counts, table = _counted(text[header.end() :], 2)
    vertices, faces = table[: counts[0]], table[counts[0] :]
    vertices.expect(counts[0], "vertices")
    faces.expect(counts[1], "faces")
    sizes = whole(faces.columns(0, 1, "faces"))[:, 0]
    corners = checked(whole(faces.lists(1, sizes, "faces")), len(vertices))
    return Contents(vertices.columns(0, 3, "vertices"), faces=[(sizes, corners)] if len(sizes) else [])


def tetgen_pair(data: bytes, path: Path) -> dict[str, bytes]:
    """The .node and .ele files by suffix, given either."""
    given = path.suffix.lower()
    other = ".ele" if given == ".node" else ".node"
    names = [path.stem + spelling for spelling in (other, other.upper(), other.title())]
    name = next((name for name in names if path.with_name(name).exists()), names[0])
    return {given: data, other: read_companion(path, name)}


def read_tetgen(data: bytes, path: Path) -> Contents:
    pair = tetgen_pair(data, path)
    (count, dimension), nodes = _counted(plain_text(pair[".node"]), 2)
    if dimension != 3:
        raise _not_three_dimensional(dimension)
    nodes.expect(count, "nodes")
    (count, size), elements = _counted(plain_text(pair[".ele"]), 2)
    elements.expect(count, "elements")
    if count == 0 or size not in (4, 10):
        raise BadMesh("its .ele file lists no tetrahedra of 4 or 10 nodes. Mesh it again.")
    labels = NodeNumbers(whole(nodes.columns(0, 1, "nodes"))[:, 0])
    contents = Contents(nodes.columns(1, 3, "nodes"))
    contents.add("tetra", labels.rows(whole(elements.columns(1, size, "elements"))))
    return contents


def read_medit(data: bytes, path: Path) -> Contents:
    _, *parts = re.split(rb"(?<!\S)(?!(?i:nan|inf|infinity)\s)([A-Za-z]\w*)", plain_text(data))
    sections = [(name.lower(), body) for name, body in zip(parts[::2], parts[1::2], strict=True)]
    bodies = dict(sections)
    if b"meshversionformatted" not in bodies:
        raise BadMesh("it is not a Medit mesh: 'MeshVersionFormatted' is missing. Convert it to Gmsh or VTU.")
    if b"dimension" not in bodies or b"vertices" not in bodies:
        raise truncated("'Dimension' or 'Vertices' is missing")
    (dimension,), _ = _counted(bodies[b"dimension"], 1)
    if dimension != 3:
        raise _not_three_dimensional(dimension)
    contents = Contents(_medit_rows(bodies[b"vertices"], 3, "vertices").columns(0, 3, "vertices"))
    for name, body in sections:
        if name in _MEDIT_CELLS:
            kind, size = _MEDIT_CELLS[name]
            cells = whole(_medit_rows(body, size, name.decode()).columns(0, size, name.decode()))
            contents.add(kind, checked(cells, len(contents.points), first=1))
        elif re.fullmatch(rb"(tetrahedra|hexahedra|prisms|pyramids)[pq]\d", name):
            raise unsupported_cells(f"{shown(name)} cells")
    if b"end" not in bodies and not contents.solids:
        raise truncated("'End' is missing")
    return contents


def _counted(text: bytes, count: int) -> tuple[list[int], Table]:
    """The first `count` numbers of the first line, and the lines below it."""
    table = Table.parse(text)
    if len(table) == 0 or table.lengths[0] < count or (table.values[:count] < 0).any():
        raise truncated("its line of counts is missing or incomplete")
    return [int(value) for value in whole(table.values[:count])], table[1:]


def _medit_rows(body: bytes, size: int, things: str) -> Table:
    """Line ends mean nothing here: a count, then that many rows, each with a reference number at its end."""
    values = numbers(body)
    if len(values) == 0:
        raise truncated(f"it ends within its {things}")
    rows, spare = divmod(len(values) - 1, size + 1)
    table = Table(values, 1 + (size + 1) * np.arange(rows), np.full(rows, size + 1))
    table.expect(int(whole(values[:1])[0]), things)
    if spare:
        raise BadMesh(f"its {things} do not have {size + 1} numbers each. Export it again.")
    return table


def _not_three_dimensional(dimension: int) -> BadMesh:
    return BadMesh(f"it is a flat mesh in {dimension} dimensions, and a body needs three. Extrude it.")
