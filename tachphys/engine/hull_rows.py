"""A convex hull, as rows."""

import itertools

import numpy as np

from tachphys.arrays import Floats
from tachphys.core.hull_tables import START_CELLS
from tachphys.engine.contents import Contents
from tachphys.geometry.mesh import Mesh
from tachphys.model import adjacency
from tachphys.model.hull_faces import hull_faces

_CELLS = np.array(list(itertools.product(np.arange(START_CELLS) - (START_CELLS - 1) / 2, repeat=3)))


def add_hull(contents: Contents, hull: Mesh, points: Floats) -> dict[str, int]:
    """`points` are the hull's, in the shape's axes. Returns the columns of `shape` that say where its rows are."""
    faces, triangles = hull_faces(hull), hull.triangles
    first_vertex, first_face = contents.counts["hull"], contents.counts["hull_face"]
    order = np.argsort(triangles.ravel(), kind="stable")
    hub, tip = triangles.ravel()[order], np.roll(triangles, -1, axis=1).ravel()[order]
    beside = np.column_stack([order // 3, adjacency.neighbours(triangles).ravel()[order]])
    edges = np.searchsorted(hub, np.arange(len(points) + 1)) + contents.add(
        "hull_edge",
        len(hub),
        vertex=first_vertex + tip,
        faces=first_face + faces.of_triangle[beside],
        inverse_length=1 / np.linalg.norm(points[tip] - points[hub], axis=1),
    )
    contents.add("hull", len(points), position=points, first_edge=edges[:-1], last_edge=edges[1:])

    counts = np.diff(faces.starts)
    centres = np.add.reduceat(points[faces.corners], faces.starts[:-1]) / counts[:, None]
    owners = np.repeat(np.arange(len(counts)), counts)
    places = np.einsum("nij,nj->ni", faces.axes[owners], points[faces.corners] - centres[owners])
    corners = faces.starts + contents.add("hull_corner", len(places), vertex=first_vertex + faces.corners, place=places)
    contents.add(
        "hull_face", len(counts), centre=centres, axes=faces.axes, first_corner=corners[:-1], last_corner=corners[1:]
    )
    furthest = np.einsum("ci,ni->cn", _CELLS, points).argmax(1)
    return {
        "first_hull": first_vertex,
        "last_hull": first_vertex + len(points),
        "first_hull_face": first_face,
        "last_hull_face": first_face + len(counts),
        "hull_starts": contents.add("hull_start", len(furthest), vertex=first_vertex + furthest),
    }
