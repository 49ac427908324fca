"""Writing a Mesh through meshio."""

import contextlib
import io
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from tachphys.errors import InputError
from tachphys.geometry.cells import surface_of
from tachphys.geometry.mesh import Mesh

# meshio's name for each format, and its options.
_VOLUME_FORMATS: dict[str, tuple[str, dict[str, Any]]] = {
    ".vtu": ("vtu", {}),
    ".vtk": ("vtk42", {}),
    ".msh": ("gmsh", {"binary": False}),
    ".mesh": ("medit", {}),
    ".inp": ("abaqus", {}),
}
_SURFACE_FORMATS: dict[str, tuple[str, dict[str, Any]]] = {
    ".stl": ("stl", {"binary": True}),
    ".obj": ("obj", {}),
    ".ply": ("ply", {}),
    ".off": ("off", {}),
}
_POINT_SUFFIXES = (".ply", ".obj", ".vtu", ".vtk")


def check_writable(path: Path, tetrahedra: bool = False) -> None:
    formats = _VOLUME_FORMATS if tetrahedra else _VOLUME_FORMATS | _SURFACE_FORMATS
    if path.suffix.lower() not in formats:
        what = "tetrahedra" if tetrahedra else "a mesh"
        raise InputError(f"{path}: {what} cannot be written with this suffix. Use one of {', '.join(formats)}.")


def write_mesh(mesh: Mesh, path: Path) -> Mesh:
    """Returns what was written: a surface format gets a solid's boundary. The file appears whole or not at all."""
    import meshio

    check_writable(path)
    suffix = path.suffix.lower()
    cells: list[tuple[str, Any]]
    if len(mesh.triangles) == 0:
        if suffix not in _POINT_SUFFIXES:
            raise InputError(f"{path}: bare points cannot be written so. Use one of {', '.join(_POINT_SUFFIXES)}.")
        cells = [("vertex", np.arange(len(mesh.points))[:, None])] if suffix in _VOLUME_FORMATS else []
    elif len(mesh.tetrahedra) and suffix in _VOLUME_FORMATS:
        cells = [("tetra", mesh.tetrahedra)]
    else:
        mesh = surface_of(mesh)
        cells = [("triangle", mesh.triangles)]
    name, options = (_VOLUME_FORMATS | _SURFACE_FORMATS)[suffix]
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".tachphys-") as folder:
        draft = Path(folder, "mesh" + suffix)
        with contextlib.redirect_stderr(io.StringIO()):
            meshio.write(os.fspath(draft), meshio.Mesh(mesh.points, cells), name, **options)
        draft.replace(path)
    return mesh
