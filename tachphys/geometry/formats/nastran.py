"""Nastran bulk data in small, large and free fields, with grids in any CORD2 coordinate system."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tachphys.arrays import Floats
from tachphys.geometry.formats.contents import BadMesh, Contents, NodeNumbers, truncated, with_includes
from tachphys.geometry.formats.scanning import count_in, number, plain_text

# The kind of cell, its corners, and the most nodes that it may have.
_ELEMENTS = {
    b"CTETRA": ("tetra", 4, 10),
    b"CPYRAM": ("pyramid", 5, 13),
    b"CPYRA": ("pyramid", 5, 13),
    b"CPENTA": ("wedge", 6, 15),
    b"CHEXA": ("hexahedron", 8, 20),
    b"CTRIA3": ("triangle", 3, 3),
    b"CTRIAR": ("triangle", 3, 3),
    b"CTRIA6": ("triangle", 3, 6),
    b"CQUAD4": ("quad", 4, 4),
    b"CQUADR": ("quad", 4, 4),
    b"CQUAD8": ("quad", 4, 8),
}
_SYSTEMS = (b"CORD2R", b"CORD2C", b"CORD2S")
_INCLUDE = rb"(?i)\n[ \t]*INCLUDE[ \t]+(?:['\"]([^'\"]+)['\"]|(\S+))"
Card = list[bytes]


def read_nastran(data: bytes, path: Path) -> Contents:
    text = whole_nastran(data, path).upper()
    begin, end = re.search(rb"\n\s*BEGIN\s+BULK[^\n]*", text), re.search(rb"\n[ \t]*ENDDATA", text)
    if begin and not end:
        raise truncated("ENDDATA is missing")
    grids: list[Card] = []
    systems: dict[int, Card] = {}
    blocks: dict[tuple[str, int], list[list[int]]] = {}
    default_system = 0
    for card in _cards(text[begin.end() if begin else 0 : end.start() if end else None]):
        card += [b""] * 23
        if card[0] == b"GRID":
            grids.append(card[:6])
        elif card[0] == b"GRDSET":
            default_system = _integer(card[2])
        elif card[0] in _SYSTEMS:
            systems[_integer(card[1])] = card
        elif card[0] in _ELEMENTS:
            kind, corners, most = _ELEMENTS[card[0]]
            nodes = [_integer(word) for word in card[3 : 3 + most]]
            nodes = nodes if any(nodes[corners:]) else nodes[:corners]
            if not all(nodes):
                name = f"{card[0].decode()} {_integer(card[1])}"
                raise BadMesh(f"{name} lacks some of its nodes. Give its corners, and all mid-side nodes or none.")
            blocks.setdefault((kind, len(nodes)), []).append(nodes)
    if not blocks:
        raise BadMesh("it has no solid or shell elements, so it may be truncated. Mesh the part and export it again.")

    points = np.array([[_real(word) for word in grid[3:6]] for grid in grids]).reshape(-1, 3)
    given_in = np.array([_integer(grid[2]) if grid[2] else default_system for grid in grids], np.int64)
    for system in np.unique(given_in):
        points[given_in == system] = _to_basic(points[given_in == system], int(system), systems)
    contents = Contents(points)
    lookup = NodeNumbers(np.array([_integer(grid[1]) for grid in grids], np.int64))
    for (kind, _), cells in blocks.items():
        contents.add(kind, lookup.rows(np.array(cells)))
    return contents


def whole_nastran(data: bytes, path: Path) -> bytes:
    """Without comments, and with the files that it includes written in."""

    def name_in(match: re.Match[bytes]) -> bytes:
        return b"".join(line.strip() for line in (match[1] or match[2]).splitlines())

    return with_includes(data, path, lambda data: b"\n" + plain_text(data, comment=b"$"), _INCLUDE, name_in)


def _cards(text: bytes) -> Iterator[Card]:
    """Each card's name and fields, with its continuation lines joined on."""
    card: Card = []
    for line in text.split(b"\n"):
        if not line.strip() or line.startswith((b"#", b"//")):
            continue
        name, *fields = _fields(line)
        if name and name[:1] not in b"+*":
            if card:
                yield card
            card = [name.rstrip(b"*")]
        if card:
            card += fields
    if card:
        yield card


def _fields(line: bytes) -> Card:
    """The first field and the eight data fields of a line, or the four of a large-field line."""
    if b"," in line:
        name, *fields = (word.strip() for word in line.split(b","))
        count = 4 if b"*" in name else 8
        # A free-field line may run on instead of being continued.
        if len(fields) > count + 1 or (len(fields) > count and fields[count].isdigit()):
            return [name, *fields]
        return [name, *(fields + [b""] * count)[:count]]
    line = line.expandtabs(8)
    name = line[:8].strip()
    width = 16 if b"*" in name else 8
    fields = [line[start : start + width].strip() for start in range(8, 72, width)]
    if len(words := name.split()) > 1 and words[0] in (b"GRID", *_ELEMENTS):
        raise BadMesh(f"a {words[0].decode()} card is not in columns of 8 characters. Align it, or use commas.")
    return [name, *fields]


def _integer(word: bytes) -> int:
    return min(count_in(word), 2**62) if word else 0


def _real(word: bytes) -> float:
    """A blank is zero, and the E of an exponent may be left out: 1.5-3."""
    try:
        return float(word or 0)
    except ValueError:
        return number(re.sub(rb"(?<=[\d.])(?=[-+])", b"E", word))


def _to_basic(points: Floats, system: int, systems: dict[int, Card], depth: int = 0) -> Floats:
    if system == 0:
        return points
    if system not in systems or depth > 100:
        raise BadMesh(f"coordinate system {system} is not defined by a CORD2 card. Export it in the basic system.")
    card = systems[system]
    radius, first, second = points[:, 0], np.radians(points[:, 1]), np.radians(points[:, 2])
    if card[0] == b"CORD2C":
        points = np.column_stack([radius * np.cos(first), radius * np.sin(first), points[:, 2]])
    elif card[0] == b"CORD2S":
        across = radius * np.sin(first)
        points = np.column_stack([across * np.cos(second), across * np.sin(second), radius * np.cos(first)])
    marks = np.array([_real(word) for word in card[3:12]]).reshape(3, 3)
    origin, on_z, in_xz = _to_basic(marks, _integer(card[2]), systems, depth + 1)
    y = np.cross(on_z - origin, in_xz - origin)
    axes = np.array([np.cross(y, on_z - origin), y, on_z - origin])
    return np.asarray(origin + np.einsum("ni,ij->nj", points, axes / np.linalg.norm(axes, axis=1, keepdims=True)))
