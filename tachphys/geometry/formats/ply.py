"""Stanford PLY, text or binary, with polygons of mixed sizes and any other properties."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Ints
from tachphys.geometry.formats.contents import BadMesh, Contents, checked, truncated
from tachphys.geometry.formats.scanning import Cursor, Table, count_in, plain_text, ranks, shown, whole

_CODES = {
    name.encode(): code
    for names, code in [
        ("char int8", "i1"),
        ("uchar uint8", "u1"),
        ("short int16", "i2"),
        ("ushort uint16", "u2"),
        ("int int32", "i4"),
        ("uint uint32", "u4"),
        ("int64", "i8"),
        ("uint64", "u8"),
        ("float float32", "f4"),
        ("double float64", "f8"),
    ]
    for name in names.split()
}
_BYTE_ORDERS = {b"ascii": "", b"binary_little_endian": "<", b"binary_big_endian": ">"}

Columns = dict[bytes, tuple[Ints, NDArray[Any]]]
"""For each property: how many values each entry has, and the values end to end."""


@dataclass
class _Element:
    name: bytes
    count: int
    properties: list[tuple[bytes, str | None, str]] = field(default_factory=list)
    """Name, the type of a list's length or None, and the type of the values."""

    @property
    def things(self) -> str:
        return f"{shown(self.name)} entries"


def read_ply(data: bytes, path: Path) -> Contents:
    if not re.match(rb"\s*ply\s", data, re.IGNORECASE):
        raise BadMesh("it is not a PLY file: it does not start with 'ply'. Check its suffix.")
    end = re.search(rb"[\r\n][ \t]*end_header[ \t]*(?:\r\n|\n|\r)", data)
    if end is None:
        raise truncated("'end_header' is missing")
    byte_order, elements = _header(data[: end.start()])
    found: dict[bytes, Columns] = {}
    if byte_order:
        cursor = Cursor(data, end.end(), byte_order)
        found = {element.name: _binary_columns(element, cursor) for element in elements if element.count}
        if data[cursor.position :].strip(b"\0 \r\n"):
            raise BadMesh("it holds more data than its header announces. Export it again.")
    else:
        table = Table.parse(plain_text(data[end.end() :]))
        for element in elements:
            rows, table = (table if element is elements[-1] else table[: element.count]), table[element.count :]
            rows.expect(element.count, element.things)
            if element.count:
                found[element.name] = _text_columns(element, rows)
    return _contents(found)


def _header(header: bytes) -> tuple[str, list[_Element]]:
    byte_order, elements = None, []
    for line in header.lower().splitlines():
        match line.partition(b"#")[0].split():
            case [b"format", name, _] if name in _BYTE_ORDERS:
                byte_order = _BYTE_ORDERS[name]
            case [b"element", name, count]:
                elements.append(_Element(name, count_in(count)))
            case [b"property", b"list", length, kind, name] if elements and length in _CODES and kind in _CODES:
                elements[-1].properties.append((name, _CODES[length], _CODES[kind]))
            case [b"property", kind, name] if elements and kind in _CODES:
                elements[-1].properties.append((name, None, _CODES[kind]))
            case [b"format" | b"element" | b"property", *_]:
                raise BadMesh(f"its header has a line that is not PLY: {shown(line)}. Export it again.")
    if byte_order is None or any(element.count and not element.properties for element in elements):
        raise BadMesh("its header lacks a 'format' or 'property' line. Export it again.")
    return byte_order, elements


def _text_columns(element: _Element, rows: Table) -> Columns:
    columns: Columns = {}
    places = np.zeros(len(rows), np.int64)
    for name, length_code, _ in element.properties:
        sizes: Ints = np.ones(len(rows), np.int64)
        if length_code is not None:
            sizes = whole(rows.columns(places, 1, element.things))[:, 0]
            places = places + 1
        columns[name] = (sizes, rows.lists(places, sizes, element.things))
        places = places + sizes
    return columns


def _binary_columns(element: _Element, cursor: Cursor) -> Columns:
    """Takes at once each run of entries whose lists are as long as those of its first."""
    runs: list[NDArray[Any]] = []
    left, guess = element.count, element.count
    while left:
        start = cursor.position
        fields: list[tuple[str, str, tuple[int]]] = []
        for k, (_, length_code, code) in enumerate(element.properties):
            size = 1
            if length_code is not None:
                (size,) = cursor.integers(1, length_code, element.things)
                fields.append((f"size{k}", cursor.byte_order + length_code, (1,)))
            cursor.records(size, np.dtype(code), element.things)
            fields.append((f"values{k}", cursor.byte_order + code, (size,)))
        dtype = np.dtype(fields)
        run = np.frombuffer(
            cursor.source, dtype, min(left, guess, (len(cursor.source) - start) // dtype.itemsize), start
        )
        for key in (key for key, _, _ in fields if key.startswith("size")):
            run = run[: int((run[key] != run[key][0]).argmax()) or len(run)]
        runs.append(run)
        cursor.position, left, guess = start + run.nbytes, left - len(run), 8 * len(run)
    columns: Columns = {}
    for k, (name, _, _) in enumerate(element.properties):
        blocks = [run[f"values{k}"] for run in runs]
        sizes = np.repeat([block.shape[1] for block in blocks], [len(block) for block in blocks])
        columns[name] = (sizes, np.concatenate([block.reshape(-1) for block in blocks]))
    return columns


def _contents(found: dict[bytes, Columns]) -> Contents:
    vertex = {name: values for name, (sizes, values) in found.get(b"vertex", {}).items() if (sizes == 1).all()}
    if not {b"x", b"y", b"z"} <= vertex.keys():
        raise BadMesh("it has no vertices with x, y and z. Export it again.")
    contents = Contents(np.column_stack([vertex[b"x"], vertex[b"y"], vertex[b"z"]]).astype(np.float64))
    faces = found.get(b"face") or found.get(b"tristrips")
    if not faces:
        contents.radii = vertex[b"radius"].astype(np.float64) if b"radius" in vertex else None
        return contents
    if (indices := faces.get(b"vertex_indices") or faces.get(b"vertex_index")) is None:
        raise BadMesh("its faces have no 'vertex_indices'. Export it again.")
    sizes, corners = indices[0], whole(indices[1])
    if b"face" not in found:
        sizes, corners = _strip_triangles(sizes, corners)
    contents.faces.append((sizes, checked(corners, len(contents.points))))
    if b"texcoord" in faces and np.array_equal(faces[b"texcoord"][0], 2 * sizes):
        contents.uvs = faces[b"texcoord"][1].reshape(-1, 2).astype(np.float64)
    for u, v in ((b"s", b"t"), (b"u", b"v"), (b"texture_u", b"texture_v")):
        if u in vertex and v in vertex:
            contents.uvs = np.column_stack([vertex[u], vertex[v]]).astype(np.float64)[corners]
    return contents


def _strip_triangles(sizes: Ints, corners: Ints) -> tuple[Ints, Ints]:
    """An index of −1 starts a new strip."""
    marked = np.insert(corners, np.cumsum(sizes), -1)
    triangles = strip_triangles(np.diff(np.flatnonzero(marked == -1), prepend=-1) - 1, marked[marked != -1])
    return np.full(len(triangles), 3), triangles.reshape(-1)


def strip_triangles(sizes: Ints, corners: Ints) -> Ints:
    """(m, 3), from triangle strips end to end."""
    rank = ranks(sizes)
    last = np.flatnonzero(rank >= 2)
    odd = rank[last] % 2
    return corners[np.column_stack([last - 2 + odd, last - 1 - odd, last])]
