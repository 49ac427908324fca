"""Gmsh MSH 2.2 and 4.1, text or binary, and MSH 1 and 4.0 as text."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.geometry.formats.contents import BadMesh, Contents, NodeNumbers, truncated, unsupported_cells
from tachphys.geometry.formats.scanning import Cursor, Table, count_in, numbers, plain_text, whole

_CELLS = {
    **{number: ("line", size) for number, size in {15: 1, 1: 2, 8: 3, 26: 4, 27: 5, 28: 6}.items()},
    **{2: ("triangle", 3), 9: ("triangle", 6), 3: ("quad", 4), 16: ("quad", 8), 10: ("quad", 9)},
    **{4: ("tetra", 4), 11: ("tetra", 10), 7: ("pyramid", 5), 19: ("pyramid", 13), 14: ("pyramid", 14)},
    **{6: ("wedge", 6), 18: ("wedge", 15), 13: ("wedge", 18)},
    **{5: ("hexahedron", 8), 17: ("hexahedron", 20), 12: ("hexahedron", 27)},
}
Blocks = Iterator[tuple[str, Ints]]


def read_gmsh(data: bytes, path: Path) -> Contents:
    header = re.search(rb"\$MeshFormat\s(?:\s|#[^\r\n]*+)*+([\d.]+)\s+([01])\s+([48])[^\r\n]*\r?\n?", data)
    if header is None and re.search(rb"\$NO[DE]\s", data):
        return _version_1(plain_text(data))
    if header is None:
        raise BadMesh(
            "it is not a valid Gmsh file: the $MeshFormat section is missing or incomplete. Save it from Gmsh as "
            "MSH 2.2 or 4.1 (old IPC files and Fluent meshes share the suffix, but not the format)."
        )
    version, binary, size_code = header[1].decode(), header[2] == b"1", "u" + header[3].decode()
    if not version.startswith("2") and version != "4.1" and (binary or version not in ("4", "4.0")):
        raise BadMesh(f"it is in version {version} of Gmsh's format. Save it as MSH 2.2 or 4.1.")
    if not binary:
        data = plain_text(data)
    byte_order = ">" if data[header.end() : header.end() + 4] == b"\0\0\0\1" else "<"
    nodes = _section(data, b"ParametricNodes" if not binary and b"$ParametricNodes" in data else b"Nodes")
    elements = _section(data, b"Elements")

    if version.startswith("4"):
        cursors = [Cursor(section if binary else numbers(section), 0, byte_order) for section in (nodes, elements)]
        labels, points = (_nodes_4 if version == "4.1" else _nodes_4_0)(cursors[0], size_code)
        blocks = _elements_4(cursors[1], size_code, version == "4.1")
    elif binary:
        count, cursor = _counted(nodes, byte_order)
        records = cursor.records(count, np.dtype([("label", byte_order + "i4"), ("at", byte_order + "f8", 3)]), "nodes")
        labels, points = whole(records["label"]), records["at"].astype(np.float64)
        blocks = _binary_elements_2(*_counted(elements, byte_order))
    else:
        rows = _counted_rows(nodes, "nodes").columns(0, 4, "nodes")
        labels, points = whole(rows[:, 0]), rows[:, 1:]
        table = _counted_rows(elements, "elements")
        blocks = _text_elements(table, 3 + whole(table.columns(2, 1, "elements"))[:, 0])
    return _contents(labels, points, blocks)


def _version_1(text: bytes) -> Contents:
    nodes = _section(text, b"NOD" if b"$NOD" in text else b"NOE", b"END")
    rows = _counted_rows(nodes, "nodes").columns(0, 4, "nodes")
    table = _counted_rows(_section(text, b"ELM", b"END"), "elements")
    # An element's label and type are followed by two regions and its number of nodes.
    return _contents(whole(rows[:, 0]), rows[:, 1:], _text_elements(table, np.full(len(table), 5)))


def _contents(labels: Ints, points: Floats, blocks: Blocks) -> Contents:
    contents, lookup = Contents(points), NodeNumbers(labels)
    for kind, cells in blocks:
        contents.add(kind, lookup.rows(cells))
    return contents


def _section(data: bytes, name: bytes, ending: bytes = b"End") -> bytes:
    start = re.search(rb"\$" + name + rb"[ \t]*\r?\n", data)
    end = data.find(b"$" + ending + name, start.end()) if start else -1
    if start is None or end < 0:
        raise truncated(f"${ending.decode() if start else ''}{name.decode()} is missing")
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


def _text_elements(table: Table, first_nodes: Ints) -> Blocks:
    """`first_nodes` is the column at which each element's nodes start."""
    types = whole(table.columns(1, 1, "elements"))[:, 0]
    for number in np.unique(types):
        kind, size = _cell_type(int(number))
        chosen = types == number
        if (table.lengths[chosen] != first_nodes[chosen] + size).any():
            raise BadMesh(f"an element of type {number} does not have {size} nodes. Export it again.")
        yield kind, whole(table[chosen].columns(first_nodes[chosen], size, "elements"))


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


def _nodes_4_0(cursor: Cursor, size_code: str) -> tuple[Ints, Floats]:
    """Here each label stands beside its coordinates."""
    blocks, total = cursor.integers(2, size_code, "nodes")
    tables: list[Floats] = [np.empty((0, 4))]
    for _ in range(blocks):
        _, dimension, parametric = cursor.integers(3, "i4", "nodes")
        (count,) = cursor.integers(1, size_code, "nodes")
        width = 3 + (dimension % 4 if parametric else 0)
        tables.append(cursor.take(count * (1 + width), "f8", "nodes").reshape(count, 1 + width)[:, :4])
        total -= count
    _check_spent(cursor, total, "nodes")
    rows = np.concatenate(tables)
    return whole(rows[:, 0]), rows[:, 1:]


def _elements_4(cursor: Cursor, size_code: str, is_4_1: bool) -> Blocks:
    blocks, total, *_ = cursor.integers(4 if is_4_1 else 2, size_code, "elements")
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
