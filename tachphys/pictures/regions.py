"""Regions as the edges of boxes, and where sources pour from."""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from tachphys.arrays import Floats
from tachphys.model import turns
from tachphys.model.body_geometry import blueprint
from tachphys.pictures import palette
from tachphys.scene import Body, Scene
from tachphys.scene.forms import MESH_KEYS

_CORNERS = np.array(list(product((False, True), repeat=3)))
_EDGES = np.array([pair for pair in combinations(_CORNERS, 2) if (pair[0] != pair[1]).sum() == 1])
_MARGIN = 0.03
"""Of the action's extent along an axis plus its greatest: how far past it a large region is drawn."""


@dataclass(frozen=True)
class Outline:
    name: str
    colour: str
    low: Floats
    """(3,), in world axes."""
    high: Floats

    @property
    def edges(self) -> Floats:
        """(12, 2, 3)."""
        return np.where(_EDGES, self.high, self.low)


def region_colours(scene: Scene) -> dict[str, str]:
    return {region.name: palette.REGIONS[k % len(palette.REGIONS)] for k, region in enumerate(scene.regions)}


def inlet_corners(spec: Body) -> Floats:
    """(corners, 3): those of the box around a source's shape. Empty for any other body."""
    if not spec.source:
        return np.empty((0, 3))
    form = {key: getattr(spec, key) for key in ("shape", "mesh", *MESH_KEYS)}
    mesh = blueprint(Body(name="inlet", kind="fixed", **form)).build().mesh
    assert mesh is not None
    box = np.where(_CORNERS, mesh.points.max(axis=0), mesh.points.min(axis=0))
    corners: Floats = spec.position + box @ turns.to_matrix(spec.quaternion).T
    return corners


def outlines_of(scene: Scene, action: Floats, reach: float) -> list[Outline]:
    """The regions near `action`, which is (points, 3) in world axes.

    One is whole if showing it makes the picture at most `reach` times as large, and else is cut off near the action.
    """
    near, far = action.min(axis=0), action.max(axis=0)
    size = float((far - near).max())
    margin, outlines = _MARGIN * (far - near + size), []
    for region, colour in zip(scene.regions, region_colours(scene).values(), strict=True):
        low, high = np.array(region.min, float), np.array(region.max, float)
        if (np.maximum(high, far) - np.minimum(low, near)).max() > reach * size:
            low, high = np.maximum(low, near - margin), np.minimum(high, far + margin)
        if (low <= high).all():
            outlines.append(Outline(region.name, colour, low, high))
    return outlines
