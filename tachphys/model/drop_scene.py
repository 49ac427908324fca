"""The scene that `tachphys run part.stl` stands for."""

import math
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from tachphys.errors import TachphysWarning
from tachphys.geometry.mesh_file import file_transform, load_mesh, transformed
from tachphys.model.body_geometry import LARGEST_LIKELY
from tachphys.scene import Scene

SLOPE_DEGREES = 20.0
FRICTION = 0.5
# Times and stiffness are scaled from these, so that a part of any size falls and sags alike.
_SIZE, _DURATION, _YOUNG = 0.2, 1.5, 1e5
_DROP_HEIGHT = 0.25
"""The part starts this share of its size above the floor."""
_GRAIN_RADIUS, _SPACINGS_IN_SIZE = 0.45, 2.5
"""A grain's radius is this share of the least spacing of the points, so that none touch even after it is rounded. That
spacing is taken as at most the size over this, so that the lowest grain starts clear of the floor."""
_FRAMES = 60.0
"""A run gets at least this many frames a second, and about this many in all if it lasts less than a second."""


def drop_scene(path: Path) -> Scene:
    """Drops the mesh on a slope: soft if it has volume cells, rigid if it is a surface, grains if bare points."""
    file = load_mesh(path)
    units = file.conventions.units or "m"
    if not file.conventions.units and (extent := float(np.ptp(file.mesh.points, axis=0).max())) > LARGEST_LIKELY:
        units = "mm"
        warnings.warn(
            f"{path} is {extent:.4g} units across, so it is taken to be in millimetres. If it is not, change "
            "units in the run's scene.toml.",
            TachphysWarning,
            stacklevel=2,
        )
    points = transformed(file.mesh, file_transform(file.conventions, units, None, (1, 1, 1))).points
    low, high = points.min(axis=0), points.max(axis=0)
    size = float((high - low).max()) or _SIZE
    body: dict[str, Any] = {"name": _body_name(path), "mesh": path, "units": units, "friction": FRICTION}
    if len(file.mesh.tetrahedra):
        body |= {"kind": "soft", "young": _rounded(_YOUNG * size / _SIZE)}
    elif len(file.mesh.triangles):
        file.require_solid()
        body |= {"kind": "rigid"}
    else:
        nearest = min(float(KDTree(points).query(points, k=2)[0][:, 1].min()), size / _SPACINGS_IN_SIZE)
        body |= {"kind": "particles", "radius": _rounded(_GRAIN_RADIUS * nearest)}
    digits = 3 - math.floor(math.log10(size))
    position = (-(low[0] + high[0]) / 2, -(low[1] + high[1]) / 2, size * _DROP_HEIGHT - low[2])
    body["position"] = [round(float(x), digits) + 0.0 for x in position]

    duration = _rounded(_DURATION * math.sqrt(size / _SIZE))
    tables = {
        "simulation": {"duration": duration, "fps": max(_FRAMES, _rounded(_FRAMES / duration)), "slope": SLOPE_DEGREES},
        "body": [body, {"name": "floor", "kind": "fixed", "shape": {"type": "plane"}, "friction": FRICTION}],
    }
    return Scene._from_tables(tables, str(path))


def _body_name(path: Path) -> str:
    name = re.sub(r"[^\w-]+", "_", path.stem).strip("_")
    return "part" if name in ("", "simulation", "solver", "floor") else name


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
