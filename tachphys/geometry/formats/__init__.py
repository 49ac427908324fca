"""Readers of mesh files, chosen by suffix. They return what the file says, or raise BadMesh."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from tachphys.geometry.formats.abaqus import read_abaqus, whole_abaqus
from tachphys.geometry.formats.contents import BadMesh, Contents, read_bytes, truncated
from tachphys.geometry.formats.gltf import read_gltf, whole_gltf
from tachphys.geometry.formats.gmsh import read_gmsh
from tachphys.geometry.formats.lists import read_medit, read_off, read_tetgen, tetgen_pair
from tachphys.geometry.formats.nastran import read_nastran, whole_nastran
from tachphys.geometry.formats.obj import read_obj
from tachphys.geometry.formats.ply import read_ply
from tachphys.geometry.formats.points import read_points
from tachphys.geometry.formats.stl import read_stl
from tachphys.geometry.formats.through_meshio import read_binary_medit
from tachphys.geometry.formats.vtk import read_vtk
from tachphys.geometry.formats.vtk_xml import read_vtk_xml

READERS: dict[str, Callable[[bytes, Path], Contents]] = {
    ".stl": read_stl,
    ".obj": read_obj,
    ".ply": read_ply,
    ".off": read_off,
    ".glb": read_gltf,
    ".gltf": read_gltf,
    ".msh": read_gmsh,
    ".node": read_tetgen,
    ".ele": read_tetgen,
    ".mesh": read_medit,
    ".meshb": read_binary_medit,
    ".vtk": read_vtk,
    ".vtu": read_vtk_xml,
    ".vtp": read_vtk_xml,
    ".inp": read_abaqus,
    ".bdf": read_nastran,
    ".nas": read_nastran,
    ".fem": read_nastran,
    ".xyz": read_points,
    ".csv": read_points,
}
_INLINERS: dict[object, Callable[[bytes, Path], bytes]] = {
    read_abaqus: whole_abaqus,
    read_nastran: whole_nastran,
    read_gltf: whole_gltf,
}
# Inertia goes with the fifth power of size, and must not overflow.
_LARGEST_COORDINATE = 1e30


def read_contents(path: Path) -> Contents:
    data = read_bytes(path)
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise BadMesh(
            f"{path.suffix or 'a name with no suffix'} is an unknown format. Use one of {', '.join(READERS)}."
        )
    if data[:200].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise BadMesh("it is a web page, not a mesh. Download the raw file.")
    with np.errstate(all="ignore"):
        contents = reader(data, path)
    if len(contents.points) == 0:
        raise BadMesh(f"it has no vertices, so it is empty or not a {path.suffix.lower()} mesh. Export it again.")
    sound = (np.abs(contents.points) < _LARGEST_COORDINATE).all(axis=1)
    if not sound.all():
        row = int(sound.argmin())
        place = ", ".join(f"{x:g}" for x in contents.points[row])
        raise BadMesh(f"vertex {row + 1:,} is at ({place}): a coordinate is NaN, infinite or absurd. Export it again.")
    if any((sizes < 3).any() for sizes, _ in contents.faces):
        raise truncated("a face has fewer than three corners")
    return contents


def self_contained(path: Path) -> dict[str, bytes]:
    """Files by suffix that read as `path` does under any one stem, and need no others."""
    data, suffix = read_bytes(path), path.suffix.lower()
    if READERS[suffix] is read_tetgen:
        return tetgen_pair(data, path)
    inline = _INLINERS.get(READERS[suffix])
    return {suffix: inline(data, path) if inline else data}
