"""VTK's XML files, such as .vtu and .vtp: text, base64 or raw, inline or appended, in any number of pieces."""

import base64
import binascii
import lzma
import math
import re
import zlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Floats
from tachphys.geometry.formats.contents import BadMesh, Contents, truncated
from tachphys.geometry.formats.lattices import check_lattice, lattice, lattice_points
from tachphys.geometry.formats.scanning import Cursor, count_in, numbers, whole
from tachphys.geometry.formats.vtk import POLYGON, STRIP, add_vtk_cells
from tachphys.geometry.text import decoded

_CODES = {f"{name}{bits}": f"{name[0].lower()}{bits // 8}" for name in ("Int", "UInt") for bits in (8, 16, 32, 64)} | {
    "Float32": "f4",
    "Float64": "f8",
}
_DECOMPRESSORS: dict[str, Any] = {
    "vtkZLibDataCompressor": zlib.decompressobj,
    "vtkLZMADataCompressor": lzma.LZMADecompressor,
}
_LATTICES = ("StructuredGrid", "RectilinearGrid", "ImageData")
# No cell that can be read has more nodes, and polygons do not average so many.
_MOST_NODES_PER_CELL = 10_000


def read_vtk_xml(data: bytes, path: Path) -> Contents:
    data = data.lstrip()
    if b"<VTKFile" not in data:
        raise BadMesh("it is not a VTK XML file: <VTKFile> is missing. Check its suffix.")
    if b"</VTKFile>" not in data:
        raise truncated("</VTKFile> is missing")
    try:
        document = _Document(data)
        read_piece = _structured_piece if document.root.get("type") in _LATTICES else _piece
        pieces = [read_piece(document, piece) for piece in document.root.iter("Piece")]
    except (ElementTree.ParseError, binascii.Error, zlib.error, lzma.LZMAError, EOFError) as error:
        raise BadMesh(f"it is damaged or truncated ({error}). Copy or export it again.") from None
    contents, start = Contents(np.concatenate([np.empty((0, 3)), *(piece.points for piece in pieces)])), 0
    for piece in pieces:
        contents.solids += [(kind, cells + start) for kind, cells in piece.solids]
        contents.faces += [(sizes, corners + start) for sizes, corners in piece.faces]
        start += len(piece.points)
    return contents


def _piece(document: "_Document", piece: ElementTree.Element) -> Contents:
    count = _count(piece, "NumberOfPoints")
    if count == 0:
        return Contents(np.empty((0, 3)))
    contents = Contents(document.array(piece, "Points", None, 3 * count).reshape(-1, 3).astype(np.float64))
    for tag, cell_type in (("Cells", None), ("Polys", POLYGON), ("Strips", STRIP)):
        if count := _count(piece, "NumberOf" + tag):
            ends = whole(document.array(piece, tag, "offsets", count))
            if not 0 <= ends[-1] <= count * _MOST_NODES_PER_CELL:
                raise BadMesh("the offsets of its cells are out of range. Export it again.")
            nodes = whole(document.array(piece, tag, "connectivity", int(ends[-1])))
            types = np.full(count, cell_type) if cell_type else whole(document.array(piece, tag, "types", count))
            add_vtk_cells(contents, types, np.diff(ends, prepend=0), nodes)
    return contents


def _structured_piece(document: "_Document", piece: ElementTree.Element) -> Contents:
    first, last = whole(_vector(piece, "Extent", "", 6)).reshape(3, 2).T
    counts = (last - first + 1).tolist()
    check_lattice(counts, blanked=piece.find("*/DataArray[@Name='vtkGhostType']") is not None)
    if (image := document.root.find("ImageData")) is not None:
        steps = (first + lattice_points([np.arange(count) for count in counts], counts)) * _vector(
            image, "Spacing", "1 1 1", 3
        )
        turn = _vector(image, "Direction", "1 0 0 0 1 0 0 0 1", 9).reshape(3, 3)
        return lattice(_vector(image, "Origin", "0 0 0", 3) + np.einsum("ij,nj->ni", turn, steps), counts)
    if coordinates := piece.findall("Coordinates/DataArray"):
        axes = [document.values(axis, "coordinates", count) for axis, count in zip(coordinates, counts, strict=False)]
        return lattice(lattice_points(axes, counts), counts)
    return lattice(document.array(piece, "Points", None, 3 * math.prod(counts)).reshape(-1, 3), counts)


def _vector(element: ElementTree.Element, name: str, default: str, length: int) -> Floats:
    values = numbers(element.get(name, default).encode())
    if len(values) != length:
        raise BadMesh(f"its {name} does not have {length} numbers. Export it again.")
    return values


def _count(element: ElementTree.Element, name: str) -> int:
    return count_in(element.get(name, "0").strip().encode())


class _Document:
    def __init__(self, data: bytes) -> None:
        self.appended, self.raw = b"", False
        if marker := re.search(rb"<AppendedData([^>]*)>\s*_", data):
            self.appended, self.raw = data[marker.end() : data.rfind(b"</AppendedData")], b"raw" in marker[1]
            data = data[: marker.start()] + b"</VTKFile>"
        # Starting at the root leaves out any entity definitions.
        self.root = ElementTree.fromstring(decoded(data[max(data.find(b"<VTKFile"), 0) :]))
        if self.root.get("type") not in ("UnstructuredGrid", "PolyData", *_LATTICES):
            raise BadMesh(f"its dataset is {self.root.get('type')!r}. Save it as an unstructured grid or polygon data.")
        self.byte_order = ">" if self.root.get("byte_order") == "BigEndian" else "<"
        self.size_code = "u8" if self.root.get("header_type") == "UInt64" else "u4"

    def array(self, piece: ElementTree.Element, tag: str, name: str | None, count: int) -> NDArray[Any]:
        element = next((a for a in piece.findall(f"{tag}/DataArray") if name in (None, a.get("Name"))), None)
        return self.values(element, name or "points", count)

    def values(self, element: ElementTree.Element | None, things: str, count: int) -> NDArray[Any]:
        if element is None or element.get("type") not in _CODES:
            raise BadMesh(f"its {things} are missing, or of an unknown type. Export it again.")
        code = _CODES[element.attrib["type"]]
        text = "".join([element.text or "", *(child.tail or "" for child in element)]).encode()
        if element.get("format", "ascii") == "ascii":
            cursor, length = Cursor(numbers(text)), count
        else:
            length = count * int(code[1])
            if element.get("format") == "appended":
                packed = self._appended_at(_count(element, "offset"))
            else:
                packed = _from_base64(text)
            cursor = Cursor(self._unpacked(packed, length, things), 0, self.byte_order)
        if len(cursor.source) > length:
            raise BadMesh(f"it holds more {things} than its header announces. Export it again.")
        return cursor.take(count, code, things)

    def _appended_at(self, offset: int) -> bytes:
        offsets = (_count(element, "offset") for element in self.root.iter("DataArray"))
        block = self.appended[offset : min((other for other in offsets if other > offset), default=None)]
        return block if self.raw else _from_base64(block)

    def _unpacked(self, packed: bytes, length: int, things: str) -> bytes:
        """At most a little over `length` bytes, however many the data would swell to."""
        cursor, compressor = Cursor(packed, 0, self.byte_order), self.root.get("compressor")
        if not compressor:
            (size,) = cursor.integers(1, self.size_code, things)
            return packed[cursor.position : cursor.position + size]
        if compressor not in _DECOMPRESSORS:
            method = "LZ4" if "LZ4" in compressor else repr(compressor)
            raise BadMesh(f"it is compressed with {method}, which cannot be read. Save it with zlib or no compression.")
        blocks, _, _ = cursor.integers(3, self.size_code, things)
        unpacked = bytearray()
        for size in cursor.integers(blocks, self.size_code, things):
            decompressor = _DECOMPRESSORS[compressor]()
            room = min(length + 1 - len(unpacked), 2**40)
            unpacked += decompressor.decompress(cursor.records(size, np.dtype("u1"), things).tobytes(), room)
            if len(unpacked) > length:
                break
            if not decompressor.eof:
                raise truncated(f"it ends within its {things}")
        return bytes(unpacked)


def _from_base64(text: bytes) -> bytes:
    """An array's header and its data may each be encoded, and padded, on their own."""
    return b"".join(base64.b64decode(run) for run in re.findall(rb"[^=]+=*", b"".join(text.split())))
