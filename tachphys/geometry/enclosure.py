"""What closed shells enclose together: which are cavities, and how much they overlap."""

import numpy as np

from tachphys.arrays import Bools, Floats, Ints
from tachphys.geometry.mass import MassProperties, polyhedron_properties
from tachphys.geometry.winding import crossings, grid_lines

# Lines are cast at an angle that no modeller would choose, so that they do not run along faces.
_SKEW = np.linalg.qr([[0.7844, -0.1158, 0.6093], [0.3698, 0.8748, -0.3130], [-0.4979, 0.4704, 0.7286]])[0]
_SKEW *= np.linalg.det(_SKEW).round()
_PROBES_PER_SHELL = 24
"""A shell is inside another if this many of its points all are. With fewer, a part that pokes out is easier to miss."""
_PROBE_CORNER, _PROBE_SPREAD = 0.97, 0.01
"""A probe's barycentric weights are the spread, plus this at one corner. A piece pokes out furthest at its corners."""
_LINES_TO_DETECT, _LINES_TO_MEASURE = 96, 512
"""Lines along each side of the grid: a quick one looks for overlap, and a fine one measures it only if there is any."""
_NEGLIGIBLE_OVERLAP = 1e-5
"""A smaller share of the volume is ignored, so that pieces which only touch keep their exact mass properties."""


def skewed(points: Floats) -> tuple[Floats, Floats]:
    """The points turned about their middle, and that middle."""
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    return np.einsum("ij,nj->ni", _SKEW, points - middle), middle


def cavities(points: Floats, triangles: Ints, shells: Ints) -> Bools:
    """For each shell, all wound outwards: whether it lies wholly inside an odd number of others."""
    count = int(shells.max()) + 1
    if count == 1:
        return np.zeros(1, bool)
    order = np.argsort(shells, kind="stable")
    sizes = np.bincount(shells)
    starts = np.cumsum(sizes) - sizes
    corners = points[triangles[order]]
    low, high = np.minimum.reduceat(corners.min(axis=1), starts), np.maximum.reduceat(corners.max(axis=1), starts)
    probed = order[starts[:, None] + sizes[:, None] * np.arange(_PROBES_PER_SHELL) // _PROBES_PER_SHELL].reshape(-1)
    tilted, _ = skewed(points)
    weights = np.roll(np.eye(3), 1, axis=0)[np.arange(len(probed)) % 3] * _PROBE_CORNER + _PROBE_SPREAD
    probes = np.einsum("nk,nkj->nj", weights, tilted[triangles[probed]])
    hits = crossings(tilted, triangles, probes[:, :2])
    inner, outer = hits.line // _PROBES_PER_SHELL, shells[hits.triangle]
    counted = (hits.height < probes[hits.line, 2]) & ((low[outer] < low[inner]) & (high[inner] < high[outer])).all(
        axis=1
    )
    pairs, pair = np.unique(hits.line[counted] * count + outer[counted], return_inverse=True)
    wrapped = pairs[np.bincount(pair, hits.step[counted], len(pairs)) > 0]
    nested, probes_inside = np.unique(
        wrapped // count // _PROBES_PER_SHELL * count + wrapped % count, return_counts=True
    )
    odd: Bools = np.bincount(nested[probes_inside == _PROBES_PER_SHELL] // count, minlength=count) % 2 == 1
    return odd


def union_properties(points: Floats, triangles: Ints) -> tuple[MassProperties, float]:
    """The mass properties of the union of the shells, and the volume that a plain sum would count too often.

    The sum over faces is exact. Only the excess, where there is any, is measured along a grid of lines.
    """
    summed = polyhedron_properties(points, triangles)
    tilted, middle = skewed(points)
    if (
        summed.volume <= 0
        or abs(_excess(tilted, triangles, _LINES_TO_DETECT)[0].sum()) < _NEGLIGIBLE_OVERLAP * summed.volume
    ):
        return summed, 0.0
    volumes, places = _excess(tilted, triangles, _LINES_TO_MEASURE)
    offsets = np.einsum("ji,nj->ni", _SKEW, places) + (middle - summed.centre)
    volume = summed.volume - float(volumes.sum())
    if volume <= 0:
        return summed, 0.0
    shift = -np.einsum("n,ni->i", volumes, offsets) / volume
    moment = (
        summed.second_moment - np.einsum("n,ni,nj->ij", volumes, offsets, offsets) - volume * np.outer(shift, shift)
    )
    return MassProperties.from_second_moment(volume, summed.centre + shift, moment), summed.volume - volume


def _excess(points: Floats, triangles: Ints, lines: int) -> tuple[Floats, Floats]:
    """Quadrature volumes (n,) and points (n, 3) for the space whose winding number is neither 0 nor 1."""
    low, size = points.min(axis=0), np.ptp(points, axis=0)
    sites = grid_lines(*(low[k] + size[k] * (np.arange(lines) + 0.5) / lines for k in (0, 1)))
    hits = crossings(points, triangles, sites)
    order = np.lexsort((hits.height, hits.line))
    line, height = hits.line[order], hits.height[order]
    total = np.cumsum(hits.step[order])
    winding = (total - (total - hits.step[order])[np.searchsorted(line, line)])[:-1]
    extra = (winding - (winding > 0)) * (line[1:] == line[:-1])
    spans = np.flatnonzero(extra)
    lengths = height[spans + 1] - height[spans]
    # Two Gauss points on each span give its second moment exactly.
    places = [
        np.column_stack([sites[line[spans]], height[spans] + lengths * (0.5 + side / 12**0.5)]) for side in (-1, 1)
    ]
    return np.tile(extra[spans] * lengths * size[0] * size[1] / lines**2 / 2, 2), np.concatenate(places)
