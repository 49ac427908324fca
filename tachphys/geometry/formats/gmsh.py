"""Gmsh MSH 2.2 and 4.1, text or binary."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.geometry.formats.contents import BadMesh, Contents, NodeNumbers, truncated, unsupported_cells
from tachphys.geometry.formats.scanning import Cursor, Table, count_in, numbers, plain_text, whole, without_mark

_CELLS = {
    **{number: ("line", size) for number, size in {15: 1, 1: 2, 8: 3, 26: 4, 27: 5, 28: 6}.items()},
    **{2: ("triangle", 3), 9: ("triangle", 6), 3: ("quad", 4), 16: ("quad", 8), 10: ("quad", 9)},
    **{4: ("tetra", 4), 11: ("tetra", 10), 7: ("pyramid", 5), 19: ("pyramid", 13), 14: ("pyramid", 14)},
    **{6: ("wedge", 6), 18: ("wedge", 15), 13: ("wedge", 18)},
    **{5: ("hexahedron", 8), 17: ("hexahedron", 20), 12: ("hexahedron", 27)},
}
Blocks = Iterator[tuple[str, Ints]]


def read_gmsh(data: bytes, path: Path) -> Contents:
    data = without_mark(data)
    header = re.search(rb"\$MeshFormat\s(?:\s|#[^\r\n]*+)*+([\d.]+)\s+([01])\s+([48])[^\r\n]*\r?\n?", data)
    if header is None:
        raise BadMesh(
            "it is not a valid Gmsh file: the $MeshFormat section is missing or incomplete. Save it from Gmsh as "
            "MSH 2.2 or 4.1 (old IPC files and Fluent meshes share the suffix, but not the format)."
        )
    version, binary, size_code = header[1].decode(), header[2] == b"1", "u" + header[3].decode()
    if not version.startswith("2") and version != "4.1":
        raise BadMesh(f"it is in version {version} of Gmsh's format. Save it as MSH 2.2 or 4.1.")
    if not binary:
        data = plain_text(data)
    byte_order = ">" if data[header.end() : header.end() + 4] == b"\0\0\0\1" else "<"
    nodes = _section(data, b"ParametricNodes" if not binary and b"$ParametricNodes" in data else b"Nodes")
    elements = _section(data, b"Elements")

    if version == "4.1":
        cursors = [Cursor(section if binary else numbers(section), 0, byte_order) for section in (nodes, elements)]
        labels, points = _nodes_4(cursors[0], size_code)
        blocks = _elements_4(cursors[1], size_code)
    elif binary:
        count, cursor = _counted(nodes, byte_order)
        records = cursor.records(count, np.dtype([("label", byte_order + "i4"), ("at", byte_order + "f8", 3)]), "nodes")
        labels, points = whole(records["label"]), records["at"].astype(np.float64)
        blocks = _binary_elements_2(*_counted(elements, byte_order))
    else:
        rows = _counted_rows(nodes, "nodes").columns(0, 4, "nodes")
        labels, points = whole(rows[:, 0]), rows[:, 1:]
        blocks = _text_elements_2(_counted_rows(elements, "elements"))
    contents, lookup = Contents(points), NodeNumbers(labels)
    for kind, cells in blocks:
        contents.add(kind, lookup.rows(cells))
    return contents


def _section(data: bytes, name: bytes) -> bytes:
    start = re.search(rb"\$" + name + rb"[ \t]*\r?\n", data)
    end = data.find(b"$End" + name, start.end()) if start else -1
    if start is None or end < 0:
        raise truncated(f"${'End' if start else ''}{name.decode()} is missing")
    return data[start.end() : end]


def _cell_type(number: int) -> tuple[str, int]:
    if number not in _CELLS:
        raise unsupported_cells(f"elements of Gmsh type {number}")
    return _CELLS[number]


def _counted(section: bytes, byte_order: str) -> tuple[int, Cursor]:
    line, _, rest = section.partition(b"\n")
    return count_in(line.strip()), Cursor(rest, 0, byte_order)


def _counted_rows(section: bytes, things: str) -> Table:
    line, _, rest = section.lstrip().partition(b"\n")
    table = Table.parse(rest)
    table.expect(count_in(line.strip()), things)
    return table


def _text_elements_2(table: Table) -> Blocks:
    _, types, tags = whole(table.columns(0, 3, "elements")).T
    for number in np.unique(types):
        kind, size = _cell_type(int(number))
        chosen = types == number
        if (table.lengths[chosen] != 3 + tags[chosen] + size).any():
            raise BadMesh(f"an element of type {number} does not have {size} nodes. Export it again.")
        yield kind, whole(table[chosen].columns(3 + tags[chosen], size, "elements"))


def _binary_elements_2(total: int, cursor: Cursor) -> Blocks:
    # Gmsh writes a block for each element, so blocks are gathered by type before they are handed on.
    gathered: dict[tuple[str, int], list[Ints]] = {}
    while total > 0:
        number, count, tags = cursor.integers(3, "i4", "elements")
        kind, size = _cell_type(number)
        if count < 0 or tags < 0:
            raise BadMesh("a block of elements has a negative count. Export it again.")
        rows = cursor.take(count * (1 + tags + size), "i4", "elements").reshape(count, 1 + tags + size)
        gathered.setdefault((kind, size), []).append(rows[:, 1 + tags :])
        total -= count
    _check_spent(cursor, total, "elements")
    return ((kind, np.concatenate(blocks)) for (kind, _), blocks in gathered.items())


def _nodes_4(cursor: Cursor, size_code: str) -> tuple[Ints, Floats]:
    blocks, total, _, _ = cursor.integers(4, size_code, "nodes")
    labels, points = [np.empty(0, np.int64)], [np.empty((0, 3))]
    for _ in range(blocks):
        dimension, _, parametric = cursor.integers(3, "i4", "nodes")
        (count,) = cursor.integers(1, size_code, "nodes")
        width = 3 + (dimension % 4 if parametric else 0)
        labels.append(cursor.take(count, size_code, "nodes"))
        points.append(cursor.take(count * width, "f8", "nodes").reshape(count, width)[:, :3])
        total -= count
    _check_spent(cursor, total, "nodes")
    return np.concatenate(labels), np.concatenate(points)


def _elements_4(cursor: Cursor, size_code: str) -> Blocks:
    blocks, total, _, _ = cursor.integers(4, size_code, "elements")
    for _ in range(blocks):
        kind, size = _cell_type(cursor.integers(3, "i4", "elements")[2])
        (count,) = cursor.integers(1, size_code, "elements")
        yield kind, cursor.take(count * (1 + size), size_code, "elements").reshape(count, 1 + size)[:, 1:]
        total -= count
    _check_spent(cursor, total, "elements")


def _check_spent(cursor: Cursor, missing: int, things: str) -> None:
    if missing > 0:
        raise truncated(f"{missing:,} {things} are missing")
    rest = cursor.source[cursor.position :]
    if missing < 0 or len(rest.strip() if isinstance(rest, bytes) else rest):
        raise BadMesh(f"it holds more {things} than its header announces. Export it again.")
