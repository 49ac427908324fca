"""Small meshes with known properties, and one 1 × 2 × 3 brick in every format."""

import struct

import meshio
import numpy as np
import trimesh

from tachphys.geometry.mesh_file import load_mesh

CUBE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]], float)
QUADS = np.array([[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]])
TRIANGLES = QUADS[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)
TETRAHEDRA = np.array([[0, 1, 2, 6], [0, 2, 3, 6], [0, 3, 7, 6], [0, 7, 4, 6], [0, 4, 5, 6], [0, 5, 1, 6]])
BRICK = CUBE * [1, 2, 3]


def rows(array, before="", after="", first=None, separator=" "):
    """A line for each row, numbered from `first` if that is given."""
    labels = [[]] * len(array) if first is None else [[first + k] for k in range(len(array))]
    return "".join(
        before + separator.join(map(repr, label + np.asarray(row).tolist())) + after + "\n"
        for label, row in zip(labels, array, strict=True)
    )


def obj(points, faces):
    return rows(points, "v ") + rows([np.add(face, 1) for face in faces], "f ")


def load_text(folder, name, text):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_mesh(folder / name)


def joined(*surfaces):
    starts = np.cumsum([0] + [len(points) for points, _ in surfaces])
    return np.vstack([p for p, _ in surfaces]), np.vstack([f + s for (_, f), s in zip(surfaces, starts, strict=False)])


def notched_cube():
    """The unit cube less the column x, y > 0.5, with concave ends: points and polygons."""
    outline = [(1, 0), (1, 0.5), (0.5, 0.5), (0.5, 1), (0, 1), (0, 0)]
    points = np.array([(x, y, z) for z in (0, 1) for x, y in outline], float)
    sides = [[k, (k + 1) % 6, (k + 1) % 6 + 6, k + 6] for k in range(6)]
    return points, [[0, 5, 4, 3, 2, 1], [6, 7, 8, 9, 10, 11], *sides]


def _facets():
    return "".join(
        f"facet normal 0 0 0\nouter loop\n{rows(corners, 'vertex ')}endloop\nendfacet\n" for corners in BRICK[TRIANGLES]
    )


_PLY = (
    "ply\nformat {} 1.0\ncomment a brick\nelement vertex 8\nproperty float x\nproperty float y\nproperty float z\n"
    "element face 7\nproperty list uchar int vertex_indices\nproperty uchar red\nend_header\n"
)
_MIXED_FACES = [*QUADS[:3].tolist(), *TRIANGLES[6:8].tolist(), *QUADS[4:].tolist()]

TEXTS = {
    "brick.obj": obj(BRICK, QUADS),
    "brick.stl": f"solid vertex model\n{_facets()}endsolid vertex model\n",
    "brick.off": f"OFF\n8 6 0\n{rows(BRICK)}{rows(QUADS, '4 ', ' 255 0 0')}",
    "brick.ply": _PLY.format("ascii") + rows(BRICK) + rows([[len(face), *face, 9] for face in _MIXED_FACES]),
    "brick1.msh": (
        f"$NOD\n8\n{rows(BRICK, first=11)}$ENDNOD\n$ELM\n7\n9 2 1 1 3 11 12 13\n"
        f"{rows([[4, 1, 1, 4, *cell] for cell in TETRAHEDRA + 11], first=1)}$ENDELM\n"
    ),
    "brick40.msh": (
        f"$MeshFormat\n4 0 8\n$EndMeshFormat\n$Nodes\n1 8\n1 3 0 8\n{rows(BRICK, first=1)}$EndNodes\n"
        f"$Elements\n1 6\n1 3 4 6\n{rows(TETRAHEDRA + 1, first=1)}$EndElements\n"
    ),
    "grid.vtk": (
        "# vtk DataFile Version 2.0\nbrick\nASCII\nDATASET STRUCTURED_GRID\nDIMENSIONS 2 2 2\nPOINTS 8 float\n"
        + rows(BRICK[[0, 1, 3, 2, 4, 5, 7, 6]])
    ),
    "brick22.msh": (
        f"$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n8\n{rows(BRICK, first=11)}$EndNodes\n$Elements\n7\n"
        f"9 2 2 1 1 11 12 13\n{rows([[4, 2, 1, 1, *cell] for cell in TETRAHEDRA + 11], first=1)}$EndElements\n"
    ),
    "brick41.msh": (
        f"$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$Nodes\n1 8 1 8\n3 1 0 8\n{rows(np.arange(1, 9)[:, None])}{rows(BRICK)}"
        f"$EndNodes\n$Elements\n1 6 1 6\n3 1 4 6\n{rows(TETRAHEDRA + 1, first=1)}$EndElements\n"
    ),
    "brick.mesh": (
        f"MeshVersionFormatted 2\nDimension 3\nVertices\n8\n{rows(BRICK, after=' 0')}"
        f"Tetrahedra\n6\n{rows(TETRAHEDRA + 1, after=' 0')}End\n"
    ),
    "brick.vtk": (
        f"# vtk DataFile Version 2.0\nbrick\nASCII\nDATASET UNSTRUCTURED_GRID\nPOINTS 8 double\n{rows(BRICK)}"
        f"CELLS 6 30\n{rows(TETRAHEDRA, '4 ')}CELL_TYPES 6\n10 10 10 10 10 10\n"
    ),
    "brick.vtu": (
        '<?xml version="1.0"?>\n<VTKFile type="UnstructuredGrid">\n<UnstructuredGrid>\n'
        '<Piece NumberOfPoints="8" NumberOfCells="1">\n<Points>\n'
        f'<DataArray type="Float64" NumberOfComponents="3" format="ascii">\n{rows(BRICK)}</DataArray>\n</Points>\n'
        '<Cells>\n<DataArray type="Int32" Name="connectivity" format="ascii">0 1 2 3 4 5 6 7</DataArray>\n'
        '<DataArray type="Int32" Name="offsets" format="ascii">8</DataArray>\n'
        '<DataArray type="UInt8" Name="types" format="ascii">12</DataArray>\n'
        "</Cells>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>\n"
    ),
    "brick.inp": (
        f"*Part, name=A\n*Node\n{rows(BRICK, first=1, separator=', ')}*Element, type=C3D8R\n"
        "1, 1, 2, 3, 4,\n5, 6, 7, 8\n*End Part\n"
    ),
    "brick.bdf": (
        "BEGIN BULK\n"
        + "".join(f"GRID    {k + 1:<16}{x:<8}{y:<8}{z:<8}\n" for k, (x, y, z) in enumerate(BRICK))
        + "CHEXA   1       1       1       2       3       4       5       6\n        7       8\nENDDATA\n"
    ),
}
COMMENT_MARKS = {".inp": "** {}", ".bdf": "$ {}", ".vtu": "<!-- {} -->"}


def binaries(folder):
    """The brick as other programs write it, by file name."""
    solid = meshio.Mesh(BRICK, [("tetra", TETRAHEDRA)])
    for name, file_format, options in [
        ("binary22.msh", "gmsh22", {}),
        ("binary41.msh", "gmsh", {}),
        ("binary42.vtk", "vtk42", {}),
        ("binary51.vtk", "vtk", {}),
        ("zlib.vtu", "vtu", {}),
        ("lzma.vtu", "vtu", {"compression": "lzma"}),
        ("plain.vtu", "vtu", {"compression": None}),
        ("binary.meshb", "medit", {}),
    ]:
        meshio.write(folder / name, solid, file_format, **options)
    surface = trimesh.Trimesh(BRICK, TRIANGLES)
    for name in ("binary.stl", "binary.ply", "binary.glb"):
        surface.export(folder / name)
    faces = b"".join(struct.pack(f">B{len(face)}iB", len(face), *face, 9) for face in _MIXED_FACES)
    (folder / "big.ply").write_bytes(_PLY.format("binary_big_endian").encode() + BRICK.astype(">f4").tobytes() + faces)
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}
