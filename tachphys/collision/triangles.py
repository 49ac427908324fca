"""Closest points on triangles and segments."""

from tachphys.core.tolerances.collision import DEGENERATE_TRIANGLE
from tachphys.device.algebra import TINY, cross, dot, limited, square, vec
from tachphys.device.language import Real, Vec, formula, func, let, ti


@formula
def _along(start: Vec, end: Vec) -> Real:
    """The place on a segment, from 0 to 1, that is nearest to the origin."""
    edge = let(end - start)
    return limited(-dot(start, edge) / (square(edge) + TINY), 0.0, 1.0)


@func
def nearest_on_triangle(a: Vec, b: Vec, c: Vec) -> Vec:
    """The barycentric weights of the point nearest to the origin. The triangle may be degenerate."""
    ab, ac = b - a, c - a
    normal = cross(ab, ac)
    area = square(normal)
    v, w = dot(cross(ac, a), normal), dot(cross(a, ab), normal)
    weights = vec(area - v - w, v, w) / (area + TINY)
    if not (ti.min(v, w, area - v - w) > 0 and area > DEGENERATE_TRIANGLE * square(ab) * square(ac)):
        s, t, u = _along(a, b), _along(b, c), _along(a, c)
        first, second, third = square(a + s * ab), square(b + t * (c - b)), square(a + u * ac)
        weights = vec(1 - s, s, 0.0)
        if second < ti.min(first, third):
            weights = vec(0.0, 1 - t, t)
        elif third < first:
            weights = vec(1 - u, 0.0, u)
    return weights
