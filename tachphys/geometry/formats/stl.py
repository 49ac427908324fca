"""STL, binary or text, with any number of solids."""

import itertools
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.geometry.formats.contents import BadMesh, Contents, truncated
from tachphys.geometry.formats.scanning import Table, chunks, plain_text
from tachphys.geometry.text import decoded
from tachphys.geometry.welding import merge_equal

_HEADER_BYTES = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])


def is_binary_stl(data: bytes) -> bool:
    """Binary files may start with "solid" too, so their length and their zero bytes tell the two apart."""
    if len(data) == _HEADER_BYTES + _announced(data) * _FACET.itemsize:
        return True
    head = decoded(data[:4096])
    return "\0" in head and not re.search(r"(?i)outer\s+loop\s+vertex", head.replace("\0", ""))


def _announced(data: bytes) -> int:
    return int.from_bytes(data[80:_HEADER_BYTES], "little")


def read_stl(data: bytes, path: Path) -> Contents:
    if is_binary_stl(data):
        corners = _binary_corners(data, _announced(data))
        rows: Ints = np.arange(len(corners))
    else:
        if b"\0" in data:  # A program in C may write the solid's name with the zero bytes that pad it.
            data = re.sub(rb"(?i)solid [^\r\n]*", b"solid", data)
        corners, rows = _text_corners(plain_text(data, comment=None))
    if len(corners) == 0:
        raise BadMesh("it is empty: it has no triangles. Export it again.")
    # STL has no shared vertices, so joining equal corners is part of reading it and not a repair.
    points, numbers = merge_equal(corners)
    contents = Contents(points)
    contents.add("triangle", numbers[rows].reshape(-1, 3))
    return contents


def _binary_corners(data: bytes, count: int) -> Floats:
    held = (len(data) - _HEADER_BYTES) // _FACET.itemsize
    if held < count:
        raise truncated(f"{count:,} triangles are announced and {max(held, 0):,} follow")
    if held > count and data[_HEADER_BYTES + count * _FACET.itemsize :].strip(b"\0 \r\n"):
        raise BadMesh(f"its header announces {count:,} triangles, but it has room for {held:,}. Export it again.")
    return np.frombuffer(data, _FACET, count, _HEADER_BYTES)["corners"].reshape(-1, 3).astype(np.float64)


def _text_corners(text: bytes) -> tuple[Floats, Ints]:
    """The distinct vertex lines, and each corner's row among them. Lines recur, and are parsed once."""
    lines: defaultdict[bytes, int] = defaultdict(itertools.count().__next__)
    rows: list[Ints] = []
    facets = solids = ends = 0
    for chunk in chunks(text):
        chunk = (re.sub(rb"#[^\n]*", b"", chunk) if b"#" in chunk else chunk).lower()
        if b"solid" in chunk:
            chunk, ended = re.subn(rb"end ?solid[^\n]*", b"", chunk)
            chunk, begun = re.subn(rb"solid[^\n]*", b"", chunk)
            solids, ends = solids + begun, ends + ended
        facets += chunk.count(b"endfacet") + chunk.count(b"end facet")
        rows.append(np.fromiter(map(lines.__getitem__, re.findall(rb"vertex([^\n]*)", chunk)), np.int64))
    if solids == 0:
        raise BadMesh("it is not an STL file: it neither starts with 'solid' nor is binary. Check its suffix.")
    if ends < solids:
        raise truncated("'endsolid' is missing")
    if (found := sum(map(len, rows))) != 3 * facets:
        raise BadMesh(f"its {facets:,} facets have {found:,} vertices, not three each. Export it again.")
    table = Table.parse(b"\n".join(lines))
    table.expect(len(lines), "vertices")
    return table.columns(0, 3, "vertices"), np.concatenate(rows)
