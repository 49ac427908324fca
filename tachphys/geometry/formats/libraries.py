"""The formats that meshio and trimesh decode, with checks for what they would pass over in silence."""

import contextlib
import io
import json
import re
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from tachphys.geometry.formats.contents import BadMesh, Contents, checked, read_companion, truncated, unsupported_cells
from tachphys.geometry.formats.scanning import whole, without_mark

_MESHIO_KINDS = {"vertex": "line", "poly_line": "line", "poly_vertex": "line"}


@contextlib.contextmanager
def _decoding(format_name: str) -> Iterator[None]:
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
    with _decoding("VTU"), tempfile.TemporaryDirectory() as folder:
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
    with _decoding("binary Medit"), tempfile.TemporaryDirectory() as folder:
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


def read_gltf(data: bytes, path: Path) -> Contents:
    """Every mesh of the default scene, where its node puts it."""
    import trimesh

    binary = data[:4] == b"glTF"
    if binary and (length := int.from_bytes(data[8:12], "little")) > len(data):
        raise truncated(f"{length:,} bytes are announced and {len(data):,} follow")
    contents = Contents(np.empty((0, 3)))
    with _decoding("glTF 2"):
        data = data if binary else without_mark(data)
        tree = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")] if binary else data)
        _check_gltf(tree)
        names = [buffer["uri"] for buffer in tree.get("buffers", []) if not buffer.get("uri", "data:").startswith("data:")]
        buffers = {name: read_companion(path, unquote(name), contents.companions) for name in names}
        load = trimesh.exchange.gltf.load_glb if binary else trimesh.exchange.gltf.load_gltf
        # A dictionary as the resolver keeps trimesh from opening anything else, such as images.
        parts = load(io.BytesIO(data), resolver=buffers)
        graph = trimesh.scene.transforms.SceneGraph(base_frame=parts["base_frame"])
        for edge in parts["graph"]:
            graph.update(**edge)
        points, uvs, start = [contents.points], [np.empty((0, 2))], 0
        for node in graph.nodes_geometry:
            matrix, name = graph[node]
            part = parts["geometry"][name]
            points.append(np.einsum("ij,nj->ni", matrix[:3, :3], part["vertices"].astype(np.float64)) + matrix[:3, 3])
            faces = checked(whole(np.asarray(part.get("faces", ()))), len(points[-1])).reshape(-1, 3)
            faces = faces[:, ::-1] if np.linalg.det(matrix) < 0 else faces
            contents.add("triangle", faces + start)
            uv = getattr(part.get("visual"), "uv", None)
            uvs.append(np.zeros((faces.size, 2)) if uv is None else np.asarray(uv, float)[faces.reshape(-1)])
            start += len(points[-1])
        contents.points = np.concatenate(points)
        contents.uvs = np.concatenate(uvs) if any(uv.any() for uv in uvs) else None
    return contents


def _check_gltf(tree: dict[str, Any]) -> None:
    for extension in tree.get("extensionsRequired", []):
        if "compression" in extension or "quantization" in extension or "instancing" in extension:
            raise BadMesh(f"it needs the extension {extension!r}. Export it without compression or instancing.")
    for primitive in (primitive for mesh in tree.get("meshes", []) for primitive in mesh["primitives"]):
        if primitive.get("mode") == 6:
            raise BadMesh("it has triangle fans, which cannot be read. Export it with plain triangles.")
        for index in (primitive["attributes"]["POSITION"], primitive.get("indices")):
            if index is not None and ("sparse" in (accessor := tree["accessors"][index]) or "bufferView" not in accessor):
                raise BadMesh("its geometry is sparse or compressed, which cannot be read. Export it without either.")
    if any(accessor["count"] > 10**8 for accessor in tree.get("accessors", [])):
        raise truncated("an accessor announces over 100 million entries")
