"""3MF, decoded by lib3mf: every item of the build, where it is placed, in metres."""

from pathlib import Path
from typing import Any

import numpy as np

from tachphys.arrays import Floats
from tachphys.geometry.formats.assembly import Assembly, placements
from tachphys.geometry.formats.contents import BadMesh, Contents, Conventions, checked
from tachphys.geometry.formats.through_meshio import decoding

_METRES = {"MicroMeter": 1e-6, "MilliMeter": 1e-3, "CentiMeter": 0.01, "Inch": 0.0254, "Foot": 0.3048, "Meter": 1.0}
# A slicer's supports and modifiers are no part of the object.
_HELPERS = ("Other", "Support", "SolidSupport")


def read_3mf(data: bytes, path: Path) -> Contents:
    import lib3mf

    if data[:2] != b"PK":
        raise BadMesh("it is not a 3MF file: it is not a ZIP archive. Check its suffix.")
    with decoding("3MF"):
        model = lib3mf.get_wrapper().CreateModel()
        reader = model.QueryReader("3mf")
        reader.ReadFromBuffer(data)
        _check_warnings(reader)
        items, roots = model.GetBuildItems(), []
        while items.MoveNext():
            item = items.GetCurrent()
            roots.append((item.GetObjectResource(), item.GetObjectTransform()))
        assembly = Assembly()
        parts: dict[int, Contents] = {}
        for (thing, _), matrix in placements(roots, _opened):
            if thing.IsMeshObject() and lib3mf.ObjectType(thing.GetType()).name not in _HELPERS:
                if (key := thing.GetUniqueResourceID()) not in parts:
                    parts[key] = _part(thing)
                assembly.place(parts[key], matrix)
        return assembly.joined(Conventions("m", converted=True), _METRES[lib3mf.ModelUnit(model.GetUnit()).name])


def _check_warnings(reader: Any) -> None:
    """lib3mf only warns of some faults that change the shape."""
    for k in range(reader.GetWarningCount()):
        text = reader.GetWarning(k)[1]
        if any(word in text.lower() for word in ("unit", "required extension", "coordinate", "matrix")):
            raise BadMesh(f"it is damaged, or uses what cannot be read ({text!r}). Export it again as a plain mesh.")


def _opened(node: tuple[Any, Any]) -> tuple[Floats, list[tuple[Any, Any]]]:
    thing, transform = node
    matrix = np.eye(4)
    matrix[:3] = np.frombuffer(bytes(transform), np.float32).reshape(4, 3).T
    components = [thing.GetComponent(k) for k in range(thing.GetComponentCount())] if thing.IsComponentsObject() else []
    return matrix, [(component.GetObjectResource(), component.GetTransform()) for component in components]


def _part(mesh: Any) -> Contents:
    if mesh.BeamLattice().GetBeamCount():
        raise BadMesh("it has a beam lattice. Turn it into a mesh, and export it again.")
    points = np.frombuffer(b"".join(map(bytes, mesh.GetVertices())), np.float32).reshape(-1, 3)
    corners = np.frombuffer(b"".join(map(bytes, mesh.GetTriangleIndices())), np.uint32).astype(np.int64)
    part = Contents(points.astype(np.float64))
    part.add("triangle", checked(corners, len(points)).reshape(-1, 3))
    return part
