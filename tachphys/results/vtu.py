"""Writes and reads frames as VTK XML files.

meshio reads these too, but would encode the unchanging cells again for every frame, which costs more than simulating.
"""

import base64
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from tachphys.arrays import Floats
from tachphys.geometry.cells import boundary_triangles
from tachphys.model.records import Fields
from tachphys.results.topology import Topology

_VTK_TYPES = {"Float64": "<f8", "Int32": "<i4", "UInt8": "u1"}
_VERTEX, _TRIANGLE, _TETRAHEDRON = 1, 5, 10
# Coordinates barely compress, so they are only stored; labels and cells shrink a lot at the quickest setting.
_STORE, _COMPRESS = 0, 1
_FRAME_END = b"</CellData>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>\n"


class FrameEncoder:
    """Cells are the tetrahedra of soft bodies, then the triangles of rigid and fixed ones, then a vertex per grain."""

    def __init__(self, topology: Topology, first_points: Floats) -> None:
        self._first_points = first_points
        point_body = topology.point_body
        is_soft = np.zeros(len(topology.radii), bool)
        is_soft[point_body[topology.tetrahedra[:, 0]]] = True
        blocks = {
            _TETRAHEDRON: topology.tetrahedra,
            _TRIANGLE: topology.triangles[~is_soft[topology.triangle_body]],
            _VERTEX: np.flatnonzero(topology.radii[point_body] > 0)[:, None],
        }
        counts = [len(cells) for cells in blocks.values()]
        self._cell_count = sum(counts)
        self._body = _element("body", "Int32", point_body, _COMPRESS)
        connectivity = np.concatenate([cells.ravel() for cells in blocks.values()])
        ends = np.cumsum(np.repeat([cells.shape[1] for cells in blocks.values()], counts))
        self._cells = (
            _element("connectivity", "Int32", connectivity, _COMPRESS)
            + _element("offsets", "Int32", ends, _COMPRESS)
            + _element("types", "UInt8", np.repeat(list(blocks), counts), _COMPRESS)
        )

    def encode(self, fields: Fields) -> list[bytes]:
        """The pieces of one file, in order."""
        stress = np.zeros(self._cell_count)
        stress[: len(fields.von_mises)] = fields.von_mises
        return [
            b'<?xml version="1.0"?>\n<VTKFile type="UnstructuredGrid" version="1.0" byte_order="LittleEndian" '
            b'header_type="UInt64" compressor="vtkZLibDataCompressor">\n<UnstructuredGrid>\n',
            b'<Piece NumberOfPoints="%d" NumberOfCells="%d">\n<Points>\n' % (len(fields.points), self._cell_count),
            _element("Points", "Float64", fields.points, _STORE),
            b"</Points>\n<Cells>\n",
            self._cells,
            b"</Cells>\n<PointData>\n",
            self._body,
            _element("displacement", "Float64", fields.points - self._first_points, _STORE),
            _element("velocity", "Float64", fields.velocity, _STORE),
            _element("contact", "Int32", fields.contact, _COMPRESS),
            b"</PointData>\n<CellData>\n",
            _element("von_mises", "Float64", stress, _STORE if 2 * len(fields.von_mises) > len(stress) else _COMPRESS),
            _FRAME_END,
        ]


def _element(name: str, vtk_type: str, values: NDArray[Any], level: int) -> bytes:
    raw = np.ascontiguousarray(values, _VTK_TYPES[vtk_type]).tobytes()
    packed = zlib.compress(raw, level)
    # One block: its count, its size, the size of the last one, and its size when packed.
    header = np.array([1, len(raw), len(raw), len(packed)], "<u8").tobytes()
    components = f' NumberOfComponents="{values.shape[1]}"' if values.ndim == 2 else ""
    opening = f'<DataArray type="{vtk_type}" Name="{name}"{components} format="binary">'.encode()
    return b"".join([opening, base64.b64encode(header), base64.b64encode(packed), b"</DataArray>\n"])


_HEADER_LETTERS = len(base64.b64encode(bytes(4 * 8)))


def _read_arrays(path: Path, names: Sequence[str]) -> list[NDArray[Any]]:
    try:
        elements = {element.get("Name"): element for element in ElementTree.parse(path).iter("DataArray")}
        return [
            np.frombuffer(
                bytearray(zlib.decompress(base64.b64decode((elements[name].text or "")[_HEADER_LETTERS:]))),
                _VTK_TYPES[elements[name].attrib["type"]],
            )
            for name in names
        ]
    except (ElementTree.ParseError, zlib.error, KeyError) as error:
        raise ValueError("it is cut short, or not as tachphys wrote it") from error


def read_fields(path: Path, topology: Topology) -> Fields:
    """Reads a file of FrameEncoder's. Raises ValueError if it is damaged."""
    points, velocity, contact, stress = _read_arrays(path, ("Points", "velocity", "contact", "von_mises"))
    if len(contact) != topology.point_offsets[-1]:
        raise ValueError("its points are not those of this run")
    return Fields(points.reshape(-1, 3), velocity.reshape(-1, 3), contact, stress[: len(topology.tetrahedra)])


def read_topology(path: Path, radii: Floats) -> Topology:
    """The cells of a file of FrameEncoder's, given the grain radius of each body. Raises ValueError if damaged."""
    point_body, connectivity, types = _read_arrays(path, ("body", "connectivity", "types"))
    if len(point_body) and point_body.max() >= len(radii):
        raise ValueError("its bodies are not those of this run")
    counts = [4 * np.count_nonzero(types == _TETRAHEDRON), 3 * np.count_nonzero(types == _TRIANGLE)]
    tetrahedra, triangles, _ = np.split(connectivity, np.cumsum(counts))
    tetrahedra, triangles = tetrahedra.reshape(-1, 4), triangles.reshape(-1, 3)
    if len(tetrahedra):
        triangles = np.concatenate([triangles, boundary_triangles(tetrahedra)])
        triangles = triangles[np.argsort(point_body[triangles[:, 0]], kind="stable")]
    offsets = np.searchsorted(point_body, np.arange(len(radii) + 1))
    return Topology(offsets, triangles, point_body[triangles[:, 0]], tetrahedra, radii)


def is_whole(path: Path) -> bool:
    """Whether a frame's file is there, and ends as it should."""
    try:
        with path.open("rb") as file:
            file.seek(-len(_FRAME_END), os.SEEK_END)
            return file.read() == _FRAME_END
    except OSError:
        return False


def frame_name(index: int) -> str:
    """A frame's path inside the run folder."""
    return f"frames/{index:06d}.vtu"


COLLECTION_START = b'<?xml version="1.0"?>\n<VTKFile type="Collection" version="0.1">\n<Collection>\n'
COLLECTION_END = b"</Collection>\n</VTKFile>\n"


def collection_entry(index: int, time: float) -> bytes:
    """A frame's line in frames.pvd."""
    return f'<DataSet timestep="{float(time)!r}" part="0" file="{frame_name(index)}"/>\n'.encode()
