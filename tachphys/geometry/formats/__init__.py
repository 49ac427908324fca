"""Readers of mesh files, chosen by suffix. They return what the file says, or raise BadMesh."""

import contextlib
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tachphys.geometry.formats.abaqus import read_abaqus, whole_abaqus
from tachphys.geometry.formats.collada import read_collada
from tachphys.geometry.formats.contents import BadMesh, Contents, as_utf8, read_bytes
from tachphys.geometry.formats.gltf import read_gltf, whole_gltf
from tachphys.geometry.formats.gltf_data import is_glb
from tachphys.geometry.formats.gmsh import read_gmsh
from tachphys.geometry.formats.lists import read_medit, read_off, read_tetgen, tetgen_pair
from tachphys.geometry.formats.nastran import read_nastran, whole_nastran
from tachphys.geometry.formats.obj import read_obj
from tachphys.geometry.formats.ply import read_ply
from tachphys.geometry.formats.points import read_points
from tachphys.geometry.formats.step import read_step
from tachphys.geometry.formats.stl import is_binary_stl, read_stl
from tachphys.geometry.formats.three_mf import read_3mf
from tachphys.geometry.formats.through_meshio import read_binary_medit
from tachphys.geometry.formats.vtk import read_vtk
from tachphys.geometry.formats.vtk_xml import read_vtk_xml
from tachphys.geometry.text import decoded

Reader = Callable[[bytes, Path], Contents]
"""Takes a file's bytes, in UTF-8 if it is text, and its path."""

READERS: dict[str, Reader] = {
    ".stl": read_stl,
    ".obj": read_obj,
    ".ply": read_ply,
    ".off": read_off,
    **dict.fromkeys((".glb", ".gltf"), read_gltf),
    **dict.fromkeys((".step", ".stp"), read_step),
    ".3mf": read_3mf,
    ".dae": read_collada,
    ".msh": read_gmsh,
    **dict.fromkeys((".node", ".ele"), read_tetgen),
    ".mesh": read_medit,
    ".meshb": read_binary_medit,
    ".vtk": read_vtk,
    **dict.fromkeys((".vtu", ".vtp", ".vts", ".vtr", ".vti"), read_vtk_xml),
    ".inp": read_abaqus,
    **dict.fromkeys((".bdf", ".nas", ".fem", ".blk", ".dat"), read_nastran),
    **dict.fromkeys((".xyz", ".csv", ".tsv", ".pts", ".asc", ".txt"), read_points),
}
# Several programs use these suffixes. The first format whose mark the file has is taken, or else the last.
_SHARED: dict[str, tuple[Reader, ...]] = {
    ".msh": (read_gmsh, read_abaqus, read_gmsh),
    ".mesh": (read_medit, read_gmsh, read_abaqus, read_medit),
    ".vtk": (read_vtk, read_vtk_xml, read_vtk),
    ".inp": (read_abaqus, read_nastran, read_abaqus),
    **dict.fromkeys((".dat", ".txt"), (read_abaqus, read_nastran, read_points)),
}
_MARKS: dict[Reader, bytes] = {
    read_gmsh: rb"\$(?:MeshFormat|NO[DE])\s",
    read_medit: rb"(?i)MeshVersionFormatted",
    read_vtk: rb"(?i)\A\s*#\s+vtk",
    read_vtk_xml: rb"<VTKFile",
    read_abaqus: rb"(?i)(?<![^\r\n])[ \t]*\*(?:node|element|include)[ \t]*[,\r\n]",
    read_nastran: rb"(?i)(?<![^\r\n])[ \t]*(?:BEGIN\s+BULK|GRID\*?[ \t,]+\d+[ \t]*[, \t][-+. \t,\d]{5}|INCLUDE[ \t]+')",
}
_OTHER_PROGRAMS = {
    rb"(?i)\A\s*(?:/prep7|/com|/batch)|\nNBLOCK,": "an Ansys deck",
    rb"(?i)(?<![^\r\n])\*keyword\s": "an LS-DYNA deck",
    rb"(?i)(?<![^\r\n])\s*zone\s[^\r\n]*(?:\r?\n[^\r\n]*)?(?:elements|\be)\s*=": "a Tecplot mesh",
}
# Each format says in its own header whether it is binary. Formats that are not listed are always text.
_IS_BINARY: dict[Reader, Callable[[bytes], object]] = {
    read_stl: is_binary_stl,
    read_gltf: is_glb,
    read_3mf: lambda data: True,
    read_binary_medit: lambda data: True,
    read_ply: lambda data: re.search(rb"(?i)[\r\n]\s*format\s+binary", data[: max(data.find(b"end_header"), 0)]),
    read_gmsh: re.compile(rb"\$MeshFormat\s+[\d.]+\s+1\s").search,
    read_vtk: lambda data: re.search(rb"(?i)[\r\n][ \t]*binary\s+dataset", data[:4096]),
    read_vtk_xml: re.compile(rb"<AppendedData[^>]*raw").search,
}
_INLINERS: dict[Reader, Callable[[bytes, Path], bytes]] = {
    read_abaqus: whole_abaqus,
    read_nastran: whole_nastran,
    read_gltf: whole_gltf,
}
# Inertia goes with the fifth power of size, and must not overflow.
_LARGEST_COORDINATE = 1e30


def read_contents(path: Path) -> Contents:
    reader, data = _opened(path)
    with np.errstate(all="ignore"):
        contents = reader(data, path)
    if len(contents.points) == 0:
        raise BadMesh(f"it has no vertices, so it is empty or not a {path.suffix.lower()} mesh. Export it again.")
    sound = (np.abs(contents.points) < _LARGEST_COORDINATE).all(axis=1)
    if not sound.all():
        row = int(sound.argmin())
        place = ", ".join(f"{x:g}" for x in contents.points[row])
        raise BadMesh(f"vertex {row + 1:,} is at ({place}): a coordinate is NaN, infinite or absurd. Export it again.")
    contents.drop_short_faces()
    return contents


def holds_a_mesh(path: Path) -> bool:
    """By its suffix, unless that is one which a scene may have too: Notepad saves scene.toml.txt."""
    suffix = path.suffix.lower()
    if suffix not in (".txt", ".dat"):
        return suffix in READERS
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return not re.search(r"\[\s*body\s*\]|duration\s*=", decoded(file.read(1 << 20)))
    return False


def self_contained(path: Path) -> dict[str, bytes]:
    """Files by suffix that read as `path` does under any one stem, and need no others."""
    reader, data = _opened(path)
    if reader is read_tetgen:
        return tetgen_pair(data, path)
    inline = _INLINERS.get(reader)
    return {path.suffix.lower(): inline(data, path) if inline else read_bytes(path)}


def _opened(path: Path) -> tuple[Reader, bytes]:
    """The file's reader, and what to hand it."""
    data, suffix = read_bytes(path), path.suffix.lower()
    if suffix not in READERS:
        raise BadMesh(
            f"{path.suffix or 'a name with no suffix'} is an unknown format. Use one of {', '.join(READERS)}."
        )
    if data[:200].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise BadMesh("it is a web page, not a mesh. Download the raw file.")
    readers = _SHARED.get(suffix, (READERS[suffix],))
    if not any(_IS_BINARY[reader](data) for reader in readers if reader in _IS_BINARY):
        text = decoded(data, path)
        del data  # Otherwise a large file is held three times over.
        data = as_utf8(text)
    if suffix in _SHARED:
        for mark, name in _OTHER_PROGRAMS.items():
            if re.search(mark, data[:65536]):
                raise BadMesh(f"it is {name}, which cannot be read. Export it for Abaqus or Nastran, or as VTK.")
    return next((reader for reader in readers[:-1] if re.search(_MARKS[reader], data)), readers[-1]), data
