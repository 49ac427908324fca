"""Abaqus and CalculiX input decks: nodes and elements, in parts and placed instances or in one flat list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.geometry.formats.contents import (
    BadMesh,
    Contents,
    NodeNumbers,
    truncated,
    unsupported_cells,
    with_includes,
)
from tachphys.geometry.formats.scanning import Table, plain_text, shown, whole
from tachphys.geometry.limits import MAX_NODES

_SOLIDS = {4: "tetra", 10: "tetra", 5: "pyramid", 6: "wedge", 15: "wedge"} | dict.fromkeys((8, 20, 27), "hexahedron")
_FACES = {3: "triangle", 6: "triangle", 4: "quad", 8: "quad", 9: "quad"}
_GENERATORS = (b"ngen", b"nfill", b"ncopy", b"nmap", b"elgen", b"elcopy")
_INCLUDE = rb"(?i)\n[ \t]*\*include\s*,\s*input\s*=([^\n,]*)[^\n]*"


@dataclass
class _Part:
    labels: list[Ints] = field(default_factory=lambda: [np.empty(0, np.int64)])
    points: list[Floats] = field(default_factory=lambda: [np.empty((0, 3))])
    cells: list[tuple[str, Ints]] = field(default_factory=list)


def read_abaqus(data: bytes, path: Path) -> Contents:
    contents = Contents(np.empty((0, 3)))
    model = current = _Part()
    parts: dict[bytes, _Part] = {}
    placed: list[tuple[_Part, Table]] = [(model, Table.parse(b""))]
    system = Table.parse(b"")
    unclosed: list[bytes] = []
    types: list[bytes] = []
    surplus = 0
    for keyword, options, body in _keywords(whole_abaqus(data, path)):
        if keyword in (b"part", b"instance", b"assembly"):
            unclosed.append(keyword)
        if keyword == b"part":
            current = parts[options.get(b"name", b"").lower()] = _Part()
        elif keyword == b"instance":
            if (name := options.get(b"part", b"").lower()) not in parts:
                raise BadMesh(f"an instance refers to the part {shown(name)}, which is not defined. Export it again.")
            current = _Part(list(parts[name].labels), list(parts[name].points), list(parts[name].cells))
            placed.append((current, _table(body)))
        elif keyword in (b"endpart", b"endinstance", b"endassembly"):
            current, system, unclosed = model, Table.parse(b""), unclosed[:-1]
        elif keyword == b"system":
            system = _table(body)
        elif keyword in (b"node", b"element"):
            if keyword == b"node":
                _add_nodes(current, _table(body), options.get(b"system", b"r").lower(), system)
            else:
                name = b"".join(options.get(b"type", b"").upper().split())
                surplus += _add_elements(current, name, body)
                types.append(name)
        elif keyword in _GENERATORS:
            raise BadMesh(f"it generates its mesh with *{keyword.decode().upper()}. Write every node and element out.")
    if unclosed:
        raise truncated(f"*End {unclosed[-1].decode().title()} is missing")
    if len(placed) == 1:
        placed += [(part, Table.parse(b"")) for part in parts.values()]
    _assemble(contents, placed)
    if not contents.solids and not contents.faces:
        cause = f"only those of type {shown(types[0])} or the like" if types else "so it may be truncated"
        raise BadMesh(f"it has no solid or shell elements, {cause}. Mesh the part and export it again.")
    contents.repairs.note("dropped the surplus nodes of", surplus, "element")
    return contents


def whole_abaqus(data: bytes, path: Path) -> bytes:
    """Without comments, and with the files that it includes written in."""
    return with_includes(data, path, _cleaned, _INCLUDE, lambda match: match[1].strip(b" \t\"'"))


def _cleaned(data: bytes) -> bytes:
    text = re.sub(rb"\n[ \t]*(?:\*\*|#)[^\n]*", b"", b"\n" + plain_text(data, comment=None))
    # "*Node, input=FILE" means the same as "*Node" followed by an *Include.
    return re.sub(
        rb"(?i)(\n[ \t]*\*(?:node|element)\s*(?:,[^\n]*)?),\s*(input\s*=[^\n,]*)([^\n]*)", rb"\1\3\n*include,\2", text
    )


def _keywords(text: bytes) -> Iterator[tuple[bytes, dict[bytes, bytes], bytes]]:
    for block in re.split(rb"\n[ \t]*\*", text)[1:]:
        # A keyword line that ends in a comma goes on, unless data follows.
        line, _, body = re.sub(rb"\A([^\n]*,)\s*\n(?=[ \t]*[A-Za-z])", rb"\1", block).partition(b"\n")
        keyword, *pairs = (item.partition(b"=") for item in line.split(b","))
        options = {name.strip().lower(): value.strip(b' \t"') for name, _, value in pairs}
        yield b"".join(keyword[0].lower().split()), options, body


def _table(body: bytes) -> Table:
    """An empty field is a zero."""
    return Table.parse(re.sub(rb",[ \t]*(?=,)", b",0", body).replace(b",", b" "))


def _add_nodes(part: _Part, table: Table, kind: bytes, system: Table) -> None:
    columns = np.column_stack([table.columns(0, 2, "nodes"), np.zeros((len(table), 2))])
    for k in (2, 3):  # Trailing zeros may be left out.
        columns[table.lengths > k, k] = table[table.lengths > k].columns(k, 1, "nodes")[:, 0]
    points = columns[:, 1:]
    if kind == b"c":
        angles = np.radians(points[:, 1])
        points = np.column_stack([points[:, 0] * np.cos(angles), points[:, 0] * np.sin(angles), points[:, 2]])
    elif kind != b"r":
        raise BadMesh(f"its nodes are in the coordinate system {shown(kind)}. Write them in rectangular coordinates.")
    part.labels.append(whole(columns[:, 0]))
    part.points.append(_in_system(points, system.values) if len(system) else points)


def _in_system(points: Floats, system: Floats) -> Floats:
    """*System gives an origin, then perhaps a point on the x axis, then perhaps one in the xy plane."""
    if len(system) not in (3, 6, 9):
        raise BadMesh("*System does not have 3, 6 or 9 numbers. Correct it.")
    origin, *others = system.reshape(-1, 3)
    if not others:
        return np.asarray(points + origin)
    x = others[0] - origin if len(others) == 2 else (others[0] - origin) * [1, 1, 0]
    z = np.cross(x, others[1] - origin) if len(others) == 2 else np.array([0.0, 0, 1])
    axes = np.array([x, np.cross(z, x), z])
    return np.asarray(origin + points @ (axes / np.linalg.norm(axes, axis=1, keepdims=True)))


def _add_elements(part: _Part, name: bytes, body: bytes) -> int:
    """Returns how many of them list more nodes than their type has."""
    solid = re.match(rb"(?:[A-Z]*C3D|COH3D|SC|CSS|F3D(?=[68]))(\d+)", name)
    face = re.match(rb"(?:D?S|STRI|[RM]3D|SFM3D|CP[SE]|CAX)(\d)", name)
    if solid:
        size, kinds = int(solid[1][:3]), _SOLIDS
    elif face:
        size, kinds = int(face[1]), _FACES
    elif not name:
        raise truncated("an *Element line has no type")
    else:
        return 0  # Beams, springs, masses and the like have no volume.
    if size not in kinds:
        raise unsupported_cells(f"elements of type {shown(name)}")
    table = Table.parse(body.replace(b",", b" "))
    values = whole(table.values)
    starts, ends = _element_spans(table, values, size, name)
    part.cells.append((kinds[size], values[starts[:, None] + 1 + np.arange(size)]))
    return int((ends - starts > size + 1).sum())


def _element_spans(table: Table, values: Ints, size: int, name: bytes) -> tuple[Ints, Ints]:
    """Where each element starts and ends among `values`. It may run over several lines, but starts a new one."""
    starts = table.starts[table.starts % (size + 1) == 0]
    if len(starts) * (size + 1) == len(values):
        return starts, starts + size + 1
    spans: list[tuple[int, int]] = []
    held = first_length = 0
    for start, length in zip(table.starts.tolist(), table.lengths.tolist(), strict=True):
        first_length = first_length if held else length
        # CalculiX passes over surplus nodes. But a whole further line is the next element, after one that is short.
        if held and held + length > size + 1 and length >= first_length:
            raise BadMesh(
                f"element {values[start - held]} lists {held - 1} nodes, and its type {shown(name)} has {size}. "
                "Correct it, or export it again."
            )
        held += length
        if held > size:
            spans.append((start + length - held, start + length))
            held = 0
    if held:
        raise truncated(f"element {values[-held]} lists {held - 1} nodes, and its type {shown(name)} has {size}")
    starts, ends = np.array(spans, np.int64).reshape(-1, 2).T
    return starts, ends


def _assemble(contents: Contents, placed: list[tuple[_Part, Table]]) -> None:
    if sum(len(labels) for part, _ in placed for labels in part.labels) > MAX_NODES:
        raise BadMesh(f"its instances have over {MAX_NODES:,} nodes, which is the limit. Use fewer.")
    points, start = [contents.points], 0
    for part, placement in placed:
        labels, own = _once_each(np.concatenate(part.labels), np.concatenate(part.points))
        lookup = NodeNumbers(labels)
        for kind, cells in part.cells:
            contents.add(kind, start + lookup.rows(cells))
        points.append(_placed(own, placement))
        start += len(points[-1])
    contents.points = np.concatenate(points)


def _once_each(labels: Ints, points: Floats) -> tuple[Ints, Floats]:
    """Hand-written decks list a node again to put it in another set."""
    _, first, same = np.unique(labels, return_index=True, return_inverse=True)
    kept = (first[same] == np.arange(len(labels))) | (points != points[first[same]]).any(axis=1)
    return labels[kept], points[kept]


def _placed(points: Floats, placement: Table) -> Floats:
    """An instance is moved, and then turned about the axis through two points."""
    for start, length in zip(placement.starts, placement.lengths, strict=True):
        values = placement.values[start : start + length]
        if length <= 3:
            points = points + np.pad(values, (0, 3 - length))
        elif (
            length == 7
            and np.isfinite(values).all()
            and 0 < (span := np.linalg.norm(values[3:6] - values[:3])) < np.inf
        ):
            from scipy.spatial.transform import Rotation  # slow to import, and few files need it

            turn = Rotation.from_rotvec((values[3:6] - values[:3]) / span * (values[6] % 360), degrees=True)
            points = values[:3] + np.einsum("ij,nj->ni", turn.as_matrix(), points - values[:3])
        else:
            raise BadMesh("an instance's position is neither 3 numbers nor an axis and an angle. Export it again.")
    return points
