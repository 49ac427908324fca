"""Legacy VTK: grids and polygon data, text or binary, in the layouts before and since version 5."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Floats, Ints
from tachphys.geometry.cells import signed_volumes
from tachphys.geometry.formats.contents import BadMesh, Contents, checked, truncated, unsupported_cells
from tachphys.geometry.formats.lattices import check_lattice, lattice, lattice_points
from tachphys.geometry.formats.ply import strip_triangles
from tachphys.geometry.formats.scanning import Cursor, count_in, numbers, plain_text, ranks, shown, whole

_KINDS = {
    **dict.fromkeys((0, 1, 2, 3, 4, 21), "line"),
    **dict.fromkeys((5, 22, 69), "triangle"),
    **dict.fromkeys((8, 9, 23, 28, 70), "quad"),
    **dict.fromkeys((10, 24, 71), "tetra"),
    **dict.fromkeys((11, 12, 25, 29, 72), "hexahedron"),
    **dict.fromkeys((13, 26, 32, 73), "wedge"),
    **dict.fromkeys((14, 27), "pyramid"),
    **dict.fromkeys((6, 7), "polygon"),
}
_LINE_SIZES = {0: 0, 1: 1, 3: 2, 21: 3}
STRIP, POLYGON, _PIXEL, _VOXEL = 6, 7, 8, 11
_CODES = {b"float": "f4", b"double": "f8", b"int": "i4", b"long": "i8", b"vtktypeint32": "i4", b"vtktypeint64": "i8"}
_LATTICES = (b"structured_grid", b"rectilinear_grid", b"structured_points")


def read_vtk(data: bytes, path: Path) -> Contents:
    if not re.match(rb"\s*#\s+vtk\s+datafile", data, re.IGNORECASE):
        raise BadMesh(
            f"it is not a valid VTK file: its header is {shown(data.strip().splitlines()[0])}, and must start with "
            "'# vtk DataFile Version'. Correct that line and the counts, or export it again."
        )
    header = re.search(rb"(?i)[\r\n][ \t]*(ascii|binary)\s(?:\s|#[^\r\n]*+)*+dataset\s+(\w+)", data)
    if header is None:
        raise truncated("'ASCII' or 'BINARY', then 'DATASET', is missing")
    if header[2].lower() not in (b"unstructured_grid", b"polydata", *_LATTICES):
        raise BadMesh(f"its dataset is {shown(header[2])}. Save it as an unstructured grid or as polygon data.")
    body = _Body(data[header.end() :], header[1].lower() == b"binary")
    if header[2].lower() in _LATTICES:
        return _structured(body, header[2].lower())
    contents = Contents(_points(body))
    if header[2].lower() == b"polydata":
        for keyword, number in ((b"POLYGONS", POLYGON), (b"TRIANGLE_STRIPS", STRIP)):
            if cells := body.cells(keyword):
                add_vtk_cells(contents, np.full(len(cells[0]), number), *cells)
        return contents
    if (cells := body.cells(b"CELLS")) is None or (words := body.find(b"CELL_TYPES", 1)) is None:
        raise truncated("CELLS or CELL_TYPES is missing")
    add_vtk_cells(contents, whole(body.take(count_in(words[0]), b"int", "cell types")), *cells)
    return contents


def _points(body: "_Body") -> Floats:
    words = body.need(b"POINTS", 2)
    return body.take(3 * count_in(words[0]), words[1], "points").reshape(-1, 3).astype(np.float64)


def _structured(body: "_Body", dataset: bytes) -> Contents:
    counts = [count_in(word) for word in body.need(b"DIMENSIONS", 3)]
    check_lattice(counts, blanked=re.search(rb"(?i)vtkGhostType|\nblanking\s", body.data) is not None)
    if dataset == b"structured_grid":
        return lattice(_points(body), counts)
    axes = []
    if dataset == b"rectilinear_grid":
        for axis in (b"X", b"Y", b"Z"):
            count, kind = body.need(axis + b"_COORDINATES", 2)
            axes.append(body.take(count_in(count), kind, "coordinates"))
    else:
        origin, spacing = body.vector(b"ORIGIN", 0), body.vector(b"(?:SPACING|ASPECT_RATIO)", 1)
        axes = [start + step * np.arange(count) for start, step, count in zip(origin, spacing, counts, strict=True)]
        if turn := re.search(rb"(?i)\ndirection((?:[ \t]+\S+){9})", body.data):
            turned = np.einsum("ij,nj->ni", numbers(turn[1]).reshape(3, 3), lattice_points(axes, counts) - origin)
            return lattice(origin + turned, counts)
    return lattice(lattice_points(axes, counts), counts)


def add_vtk_cells(contents: Contents, types: Ints, sizes: Ints, nodes: Ints) -> None:
    """Cells of VTK's numbered `types`, with their `nodes` end to end."""
    if len(types) != len(sizes) or (sizes < 0).any() or (sizes > len(nodes)).any() or sizes.sum() != len(nodes):
        raise BadMesh("its cells, their sizes and their types do not agree in number. Export it again.")
    nodes, starts = checked(nodes, len(contents.points)), np.cumsum(sizes) - sizes
    for number in np.unique(types):
        if number not in _KINDS:
            raise unsupported_cells(f"cells of VTK type {number}")
        chosen = types == number
        if _KINDS[number] == "polygon":
            corners = nodes[np.repeat(starts[chosen], sizes[chosen]) + ranks(sizes[chosen])]
            if number == STRIP:
                contents.add("triangle", strip_triangles(sizes[chosen], corners))
            else:
                contents.faces.append((sizes[chosen], corners))
            continue
        for size in np.unique(sizes[chosen]):
            cells = nodes[starts[chosen & (sizes == size), None] + np.arange(size)]
            if size != _LINE_SIZES.get(number, size):
                raise truncated(f"a cell of type {number} has {size} nodes")
            if number in (_PIXEL, _VOXEL) and size in (4, 8):
                cells = cells[:, [0, 1, 3, 2, 4, 5, 7, 6][:size]]
            # Writers disagree on which way round a wedge goes, so neither way is a fault to report.
            if _KINDS[number] == "wedge" and size >= 6 and signed_volumes(contents.points, cells[:, :4]).sum() < 0:
                cells[:, :6] = cells[:, [0, 2, 1, 3, 5, 4]]
            contents.add(_KINDS[number], cells)


class _Body:
    """What follows the header, read forwards from keyword to keyword."""

    def __init__(self, data: bytes, binary: bool) -> None:
        self.data, self.binary, self.position = data if binary else plain_text(data).lower(), binary, 0

    def find(self, keyword: bytes, count: int) -> list[bytes] | None:
        """Move past the next line that starts with `keyword`, and return its `count` other words."""
        end = rb"[ \t]*\r?\n" if self.binary else b""
        pattern = rb"(?<!\w)" + (keyword if self.binary else keyword.lower()) + rb"[ \t]+(\w+)" * count + end
        match = re.compile(pattern).search(self.data, self.position)
        if match is None:
            return None
        self.position = match.end()
        return list(match.groups())

    def need(self, keyword: bytes, count: int) -> list[bytes]:
        if (words := self.find(keyword, count)) is None:
            raise truncated(f"{keyword.decode()} is missing")
        return words

    def vector(self, keyword: bytes, default: float) -> Floats:
        """The three numbers after `keyword`, wherever it stands."""
        match = re.search(rb"(?i)\n[ \t]*" + keyword + rb"((?:[ \t]+\S+){3})", self.data)
        return numbers(match[1]) if match else np.full(3, float(default))

    def take(self, count: int, kind: bytes, things: str) -> NDArray[Any]:
        if self.binary:
            if kind.lower() not in _CODES:
                raise BadMesh(f"its {things} are of the unknown type {shown(kind)}. Export it again.")
            cursor = Cursor(self.data, self.position, ">")
            values = cursor.take(count, _CODES[kind.lower()], things)
            self.position = cursor.position
            return values
        keyword = re.compile(rb"\n[ \t]*(?!nan|inf)[a-z]").search(self.data, self.position)
        start, self.position = self.position, keyword.start() if keyword else len(self.data)
        values = numbers(self.data[start : self.position])
        if len(values) < count:
            raise truncated(f"its {things} should have {count:,} numbers and have {len(values):,}")
        if len(values) > count:
            raise BadMesh(f"its {things} have {len(values):,} numbers, but their header says {count:,}. Correct it.")
        return values

    def cells(self, keyword: bytes) -> tuple[Ints, Ints] | None:
        """Each cell's size, and their nodes end to end."""
        if (words := self.find(keyword, 2)) is None:
            return None
        count, length = map(count_in, words)
        if re.compile(rb"(?i)\s*offsets").match(self.data, self.position):
            arrays = []
            for name, size in ((b"OFFSETS", count), (b"CONNECTIVITY", length)):
                arrays.append(whole(self.take(size, self.need(name, 1)[0], "cells")))
            return np.diff(arrays[0]), arrays[1]
        values = whole(self.take(length, b"int", "cells"))
        is_size = np.zeros(length, bool)
        place = 0
        while place < length and (size := values.item(place)) >= 0:
            is_size[place] = True
            place += size + 1
        if place != length or is_size.sum() != count:
            raise truncated(f"{count:,} cells are announced and {is_size.sum():,} follow")
        return values[is_size], values[~is_size]
