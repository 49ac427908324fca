"""The formats that meshio decodes, with checks for what it would pass over in silence."""

import contextlib
import io
import re
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tachphys.geometry.formats.contents import BadMesh, Contents, checked, truncated, unsupported_cells
from tachphys.geometry.formats.scanning import whole, without_mark

_MESHIO_KINDS = {"vertex": "line", "poly_line": "line", "poly_vertex": "line"}


@contextlib.contextmanager
def decoding(format_name: str) -> Iterator[None]:
    """The libraries print, warn, raise anything and even exit on a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    except (BadMesh, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        detail = str(error)[:120] or type(error).__name__
        raise BadMesh(f"it is damaged, truncated or not {format_name} ({detail!r}). Export it again.") from None


def read_vtu(data: bytes, path: Path) -> Contents:
    import meshio

    data = without_mark(data).lstrip()
    if b"<VTKFile" not in data:
        raise BadMesh("it is not a VTU file: <VTKFile> is missing. Check its suffix.")
    if b"</VTKFile>" not in data:
        raise truncated("</VTKFile> is missing")
    if b"vtkLZ4DataCompressor" in data[:2000]:
        raise BadMesh("it is compressed with LZ4, which cannot be read. Save it with zlib or no compression.")
    contents, announced, found = Contents(np.empty((0, 3))), 0, 0
    with decoding("VTU"), tempfile.TemporaryDirectory() as folder:
        for cells, document in _single_pieces(data):
            (copy := Path(folder, "piece.vtu")).write_bytes(document)
            piece = meshio.vtu.read(copy)
            _add_meshio(contents, piece)
            announced, found = announced + cells, found + sum(len(block) for block in piece.cells)
    if found != announced:
        raise unsupported_cells(f"{announced - found:,} cells of an unusual type")
    return contents


def _single_pieces(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The file once for each of its pieces, with its number of cells: meshio keeps only a file's last piece."""
    markup, appended, payload = data.partition(b"<AppendedData")
    markup = re.sub(rb"(?s)<!--.*?-->", b"", markup)
    pieces = list(re.finditer(rb"(?s)<Piece\s.*?</Piece>", markup))
    for piece in pieces:
        cells = re.findall(rb"NumberOfCells\s*=\s*[\"']\s*(\d+)", piece[0])[0]
        yield int(cells), markup[: pieces[0].start()] + piece[0] + markup[pieces[-1].end() :] + appended + payload


def read_binary_medit(data: bytes, path: Path) -> Contents:
    import meshio

    contents = Contents(np.empty((0, 3)))
    with decoding("binary Medit"), tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "copy.meshb")).write_bytes(data)
        _add_meshio(contents, meshio.medit.read(copy))
    return contents


def _add_meshio(contents: Contents, mesh: Any) -> None:
    start = len(contents.points)
    contents.points = np.vstack([contents.points, mesh.points])
    for block in mesh.cells:
        kind = _MESHIO_KINDS.get(block.type, block.type.rstrip("0123456789"))
        if kind == "polyhedron":
            raise unsupported_cells("general polyhedra")
        contents.add(kind, start + checked(whole(block.data), len(mesh.points)))
