"""Filling a surface with tetrahedra, by fTetWild, and remembering the result.

fTetWild gives another mesh each time, writes into the working folder, and may run for ever or crash. So it runs in a
process of its own, and its meshes are kept: in the user's cache, and beside the surface's copy in a run folder.
"""

import contextlib
import hashlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.errors import InputError, SimulationError
from tachphys.geometry.cells import area_vectors, signed_volumes, smallest_dihedral_angles, smallest_heights
from tachphys.geometry.limits import MAX_TETRAHEDRA, check_count
from tachphys.geometry.mesh import Mesh
from tachphys.geometry.mesh_file import load_mesh
from tachphys.geometry.solid_repair import repair_solid
from tachphys.geometry.welding import diagonal
from tachphys.geometry.writing import write_mesh

_WORKER = Path(__file__).with_name("meshing_worker.py")
DEFAULT_EDGE, FIRST_TOLERANCE = 0.08, 5e-3
"""As shares of the diagonal: the default edge, and how far the first try may stray from the surface. A looser fit gives
fewer and better elements."""
_EDGE_TOLERANCE, _WALL_TOLERANCE = 1 / 8, 0.4
"""Nor may it stray by more than this share of the edge, or of volume over area. That is half the thickness of a thin
wall, whose two sides must not be merged."""
VOLUME_TOLERANCE, _VOLUME_WARNING = 0.018, 0.02
"""A mesh that misses the volume by the first share is made again with a tighter fit. The second gets a warning."""
_TRIES = 4
"""Each try halves the tolerance, and takes longer than the last."""
_SLIVER_ANGLE, _QUICK_SECONDS = 8.0, 30.0
"""A mesh with a dihedral angle of fewer degrees is made once more, unless it took longer than this."""
SECONDS, _TETRAHEDRA_A_SECOND = 600.0, 200
"""The time limit for a small mesh, and the number of tetrahedra for which a further second is allowed."""
_TETRAHEDRA_PER_CUBE = 16
"""The estimate of how many tetrahedra fTetWild puts in a cube of one edge length, for the limits on size and time."""
_SMALL_DIVISOR, _SMOOTHING_SLACK = 10, 0.4
"""Elements lower than the edge over this are smoothed, since they set the explicit step. Surface nodes may move by this
share of the tolerance along each axis, which is less than the tolerance in all."""
_KEPT_HEIGHT, _KEPT_LEAST_HEIGHT = 0.4, 0.7
"""Pulling a node into the part's box must leave each element this share of its height, and this share of the mesh's
least height, so that the explicit step shrinks little."""


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tachphys" / "meshes"


def kept_path(surface_path: Path, key: str) -> Path:
    """Where tetrahedra made from this file are looked for before the cache."""
    return surface_path.with_name(f"tetrahedra-{key}.vtu")


@dataclass(frozen=True, eq=False)
class MeshingJob:
    path: Path
    surface: Mesh
    """Closed and wound outwards."""
    volume: float
    resolution: float | None

    @cached_property
    def key(self) -> str:
        digest = hashlib.sha256(repr((self.resolution, len(self.surface.points))).encode())
        digest.update((self.surface.points + 0.0).astype("<f8").tobytes())
        digest.update(self.surface.triangles.astype("<i4").tobytes())
        return digest.hexdigest()[:24]

    @cached_property
    def edge(self) -> float:
        return self.resolution or DEFAULT_EDGE * diagonal(self.surface.points)

    @property
    def expected_tetrahedra(self) -> float:
        return _TETRAHEDRA_PER_CUBE * self.volume / self.edge / self.edge / self.edge

    def notes(self, solid: Mesh) -> list[str]:
        """What to warn of in the result."""
        if abs(error := self._volume_error(solid)) <= _VOLUME_WARNING:
            return []
        return [f"the tetrahedra of {self.path.name} miss its volume by {error:+.1%}. Try a finer resolution."]

    def run(self) -> Mesh:
        cached = cache_folder() / f"{self.key}.vtu"
        if (kept := kept_path(self.path, self.key)).exists():
            return load_mesh(kept).mesh
        with contextlib.suppress(InputError):  # missing or damaged
            return load_mesh(cached).mesh
        check_count(self.expected_tetrahedra, MAX_TETRAHEDRA, "tetrahedra", "Use a larger resolution.")
        solid = self._best_mesh()
        # If another run has got there first, its mesh is the one that later runs will find.
        with contextlib.suppress(InputError):
            return load_mesh(cached).mesh
        with contextlib.suppress(OSError):  # A read-only home only costs time.
            cached.parent.mkdir(parents=True, exist_ok=True)
            write_mesh(solid, cached)
        return solid

    def _volume_error(self, solid: Mesh) -> float:
        return float(signed_volumes(solid.points, solid.tetrahedra).sum() / self.volume - 1)

    def _best_mesh(self) -> Mesh:
        """A looser fit to the surface gives fewer and better elements, so it is tightened only as the volume asks."""
        if importlib.util.find_spec("pytetwild") is None:
            raise InputError(
                f"{self.path}: filling a surface with tetrahedra needs pytetwild. Install it with `pip install "
                "pytetwild==0.2.3`, or give a file that has volume cells."
            )
        size = diagonal(self.surface.points)
        area = np.linalg.norm(area_vectors(self.surface.points, self.surface.triangles), axis=1).sum()
        tolerance = min(
            FIRST_TOLERANCE * size, self.edge * _EDGE_TOLERANCE, _WALL_TOLERANCE * self.volume / float(area)
        )
        limit = SECONDS + self.expected_tetrahedra / _TETRAHEDRA_A_SECOND
        deadline = time.monotonic() + limit
        meshes: list[Mesh] = []
        failure = "found no volume in it"
        for attempt in range(_TRIES):
            try:
                solid = self._without_sliver(tolerance / 2**attempt, deadline)
            except subprocess.TimeoutExpired:
                failure = f"did not finish in {limit:.0f} s"
                break
            except subprocess.CalledProcessError as error:
                failure = f"stopped with status {error.returncode} ({error.stderr.strip()[-200:] or 'no message'})"
                continue
            if solid is not None:
                meshes.append(solid)
                if abs(self._volume_error(solid)) <= VOLUME_TOLERANCE:
                    break
        if not meshes:
            raise SimulationError(
                f"{self.path}: the tetrahedral mesher {failure}. Use a larger resolution, simplify or thicken the "
                "part, or give a file that has volume cells."
            )
        return min(meshes, key=lambda solid: abs(self._volume_error(solid)))

    def _without_sliver(self, tolerance: float, deadline: float) -> Mesh | None:
        """Now and then the mesher leaves a sliver by chance. If it was quick, the better of two meshes is taken."""
        began = time.monotonic()
        first = self._one_try(tolerance, deadline - began)
        if first is None or _least_angle(first) > _SLIVER_ANGLE or time.monotonic() - began > _QUICK_SECONDS:
            return first
        with contextlib.suppress(subprocess.SubprocessError):
            return max(first, self._one_try(tolerance, deadline - time.monotonic()) or first, key=_least_angle)
        return first

    def _one_try(self, tolerance: float, seconds: float) -> Mesh | None:
        from tachphys.geometry.smoothing import eased  # SciPy's optimisers are slow to import

        points = self.surface.points
        middle, size = (points.min(axis=0) + points.max(axis=0)) / 2, diagonal(points)
        with tempfile.TemporaryDirectory(prefix="tachphys-") as folder:
            np.savez(Path(folder, "surface.npz"), points=(points - middle) / size, triangles=self.surface.triangles)
            command = [sys.executable, "-P", str(_WORKER), repr(min(self.edge / size, 1.0)), repr(tolerance / size)]
            subprocess.run(command, cwd=folder, timeout=seconds, check=True, capture_output=True, errors="replace")
            with np.load(Path(folder, "solid.npz")) as result:
                nodes, tetrahedra = result["points"] * size + middle, result["tetrahedra"]
        if len(tetrahedra) == 0:
            return None
        nodes = _within_bounds(nodes, tetrahedra, points.min(axis=0), points.max(axis=0))
        # Repaired as it will be when read back, so that this run and the next get the same arrays.
        solid = replace(repair_solid(nodes, [("tetra", tetrahedra)]), repairs=())
        smoothed = replace(
            solid,
            points=eased(
                solid, small=min(self.edge, DEFAULT_EDGE * size) / _SMALL_DIVISOR, slack=_SMOOTHING_SLACK * tolerance
            ),
        )
        return smoothed if abs(self._volume_error(smoothed)) <= VOLUME_TOLERANCE else solid


def _least_angle(solid: Mesh) -> float:
    return float(smallest_dihedral_angles(solid.points, solid.tetrahedra).min())


def _within_bounds(nodes: Floats, tetrahedra: Ints, low: Floats, high: Floats) -> Floats:
    """Pull stray nodes back into the part's box, so that a part set on the floor does not start in it.

    A node stays where it is if moving it would make an element much worse.
    """
    signs, heights = np.sign(signed_volumes(nodes, tetrahedra)), smallest_heights(nodes, tetrahedra)
    floor = np.maximum(_KEPT_HEIGHT * heights, _KEPT_LEAST_HEIGHT * heights.min())
    moved = np.clip(nodes, low, high)
    while True:
        spoilt = signs * np.sign(signed_volumes(moved, tetrahedra)) * smallest_heights(moved, tetrahedra) < floor
        undone = tetrahedra[spoilt]
        if np.array_equal(moved[undone], nodes[undone]):
            return np.asarray(moved)
        moved[undone] = nodes[undone]
