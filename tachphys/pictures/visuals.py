"""The surfaces of bodies' `visuals`, which are drawn in place of the shapes that they collide with."""

import functools
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.errors import InputError, TachphysWarning
from tachphys.geometry.formats.contents import Conventions
from tachphys.geometry.mesh import Mesh
from tachphys.geometry.mesh_file import file_transform, load_mesh, original_surface, transformed
from tachphys.geometry.polygons import triangulated
from tachphys.geometry.welding import merge_equal
from tachphys.model import turns
from tachphys.model.body_geometry import blueprint
from tachphys.pictures.surfaces import split_at_creases
from tachphys.scene import Body, Box, Cylinder
from tachphys.scene.forms import Form, Visual

_FILES_KEPT = 128
"""The figure, the report and every variant of a comparison draw the same files."""


@dataclass(frozen=True, eq=False)
class Coat:
    """All of a body's visuals that have one colour, in the body's own axes. Vertices are doubled along creases."""

    points: Floats
    triangles: Ints
    colour: tuple[float, ...] | None
    """Red, green and blue from 0 to 1; None is the body's own."""
    opacity: float


def crease_angle(spec: Body | Form) -> float:
    """Shapes are smooth however coarse their mesh, except at edges, which are right angles."""
    if spec.shape is None:
        return 40
    return 65 if isinstance(spec.shape, Box | Cylinder) else 180


def coats_of(spec: Body) -> list[Coat]:
    """None if it has no visuals that can be seen, so that its own shapes are drawn."""
    by_colour: dict[tuple[float, ...] | None, list[tuple[Floats, Ints]]] = {}
    for number, visual in enumerate(spec.visuals):
        try:
            if visual.colour is None or visual.colour[3:] != (0,):
                points, triangles = _surface(visual)
                if len(triangles):
                    by_colour.setdefault(visual.colour, []).append((points, triangles))
        except InputError as error:
            # The run itself is sound, and should not lose its pictures to a file that is only for show.
            warnings.warn(f"{spec.name}.visuals.{number} is not drawn: {error}", TachphysWarning, stacklevel=2)
    coats = []
    for colour, surfaces in by_colour.items():
        starts = np.cumsum([0, *(len(points) for points, _ in surfaces)])
        triangles = np.vstack([faces + start for (_, faces), start in zip(surfaces, starts, strict=False)])
        opacity = colour[3] if colour and len(colour) == 4 else 1.0
        coats.append(Coat(np.vstack([points for points, _ in surfaces]), triangles, colour and colour[:3], opacity))
    return coats


def _surface(visual: Visual) -> tuple[Floats, Ints]:
    if visual.mesh:
        try:
            status = visual.mesh.stat()
        except OSError as error:
            raise InputError(f"{visual.mesh}: cannot be read: {error.strerror}.") from None
        mesh, conventions = _read(visual.mesh, status.st_mtime_ns, status.st_size)
        mesh = transformed(mesh, file_transform(conventions, visual.units, visual.up, visual.scale))
    elif surface := blueprint(Body(name="visual", kind="fixed", shape=visual.shape)).build().mesh:
        mesh = surface
    else:
        raise InputError("a plane has no end. Use a box.")
    if not len(mesh.triangles):
        raise InputError(f"{visual.mesh} has points but no faces.")
    source, triangles = split_at_creases(mesh.points, mesh.triangles, crease_angle(visual))
    return mesh.points[source] @ turns.to_matrix(visual.quaternion).T + visual.position, triangles


@functools.lru_cache(_FILES_KEPT)
def _read(path: Path, modified: int, size: int) -> tuple[Mesh, Conventions]:
    """As its author drew it: a visual is often an open shell, which repair would close."""
    if (original := original_surface(path)) is None:
        file = load_mesh(path)
        return file.mesh, file.conventions
    points, row = merge_equal(original.points)
    triangles = row[triangulated(original.points, original.face_sizes, original.face_vertices)]
    sound = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
    return Mesh(points, triangles[sound], closed=False), original.conventions
