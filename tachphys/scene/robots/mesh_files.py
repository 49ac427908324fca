"""A robot's meshes as MuJoCo takes them, and files for the shapes that a robot has without one."""

import contextlib
import hashlib
import tempfile
from pathlib import Path

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.errors import InputError
from tachphys.geometry.cells import surface_of
from tachphys.geometry.formats import READERS, read_contents
from tachphys.geometry.hulls import convex_hull
from tachphys.geometry.mass import polyhedron_properties
from tachphys.geometry.mesh import Mesh
from tachphys.geometry.mesh_file import file_transform, load_mesh, naming
from tachphys.geometry.meshing import cache_folder
from tachphys.geometry.polygons import triangulated
from tachphys.geometry.writing import write_mesh
from tachphys.scene.forms import UpAxis

STAND_IN = (
    np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]),
    np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]),
)
"""What MuJoCo gets for a mesh that is only drawn."""
_FLAT, _THICKNESS = 1e-5, 2e-3
"""As shares of its width: a mesh thinner than the first is flat, and is thickened to the second."""
_HOLLOW = 0.6
"""As a share of the volume of its hull. The bent links of common arms have more."""


def can_read(path: Path) -> bool:
    return path.suffix.lower() in READERS


def up_axis(path: Path) -> UpAxis | None:
    """ROS takes a COLLADA file's unit but not its up axis, and robots are drawn to suit."""
    return "z" if path.suffix.lower() == ".dae" else None


def read_surface(path: Path) -> tuple[Floats, Ints, bool]:
    """Points (n, 3) in the link's axes but unscaled, triangles (m, 3), and whether it had to be given a thickness."""
    with naming(path):
        contents = read_contents(path)
    if contents.solids:
        surface = surface_of(load_mesh(path).mesh)
        points, triangles = surface.points, surface.triangles
    else:
        points = contents.points
        triangles = triangulated(points, *contents.polygons()) if contents.faces else np.empty((0, 3), np.int32)
    points = points @ file_transform(contents.conventions, "m", up_axis(path), (1, 1, 1)).T
    offsets = points - points.mean(axis=0)
    axes = np.linalg.eigh(offsets.T @ offsets)[1]
    thickness, breadth, width = np.ptp(offsets @ axes, axis=0)
    if thickness > _FLAT * width:
        return points, triangles, False
    if breadth <= _FLAT * width:
        raise InputError(f"{path}: its points lie on one line, so it has no shape. Export it again.")
    half = _THICKNESS / 2 * width * axes[:, 0]
    return np.vstack([points - half, points + half]), np.empty((0, 3), np.int32), True


def is_hollow(points: Floats, triangles: Ints) -> bool:
    """Whether its convex hull would fill a gap that may matter, as in a hook or a cup."""
    hull = convex_hull(points)
    if hull is None or not len(triangles):
        return False
    volume = abs(polyhedron_properties(points, triangles).volume)
    return volume < _HOLLOW * polyhedron_properties(hull.points, hull.triangles).volume


def saved(points: Floats, triangles: Ints) -> Path:
    """A file that holds this surface. It is named by its contents, and made again whenever the robot is read."""
    mesh = Mesh(np.asarray(points, float), np.asarray(triangles, np.int32))
    name = f"robot-{hashlib.sha256(mesh.points.tobytes() + mesh.triangles.tobytes()).hexdigest()[:24]}.ply"
    with contextlib.suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
        write_mesh(mesh, cache_folder() / name)
        return cache_folder() / name
    path = Path(tempfile.mkdtemp(prefix="tachphys-"), name)  # A read-only home must not stop a run.
    write_mesh(mesh, path)
    return path
