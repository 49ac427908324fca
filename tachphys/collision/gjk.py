"""GJK: the closest points of the cores of two convex pieces, after Gilbert, Johnson and Keerthi.

The simplex is a triangle in the Minkowski difference a − b. It never grows to a tetrahedron, since the caller moves
overlapping cores apart and tries again.
"""

from tachphys.collision.pieces import support
from tachphys.collision.triangles import nearest_on_triangle
from tachphys.core.tolerances.collision import GJK_ITERATIONS, GJK_PROGRESS, NO_DIRECTION
from tachphys.device.algebra import (
    HUGE,
    across,
    cross,
    dot,
    normalised,
    row,
    rows,
    sign,
    smallest,
    square,
    transpose_times,
    unit,
    zero,
)
from tachphys.device.language import Int, Mat, Real, Struct, Vec, formula, func, ti
from tachphys.device.memory import Memory


@formula
def _with_row(matrix: Mat, k: Int, new: Vec) -> Mat:
    return rows(*(ti.select(k == j, new, row(matrix, j)) for j in range(3)))


@func
def _search_direction(simplex: Mat, weights: Vec) -> Vec:
    """The unit vector from the origin to the simplex's closest point, which has these barycentric weights.

    That point is a small difference of large terms, so the direction is made exactly perpendicular to the face or edge
    on which it lies.
    """
    nearest = transpose_times(simplex, weights)
    a, b, c = row(simplex, 0), row(simplex, 1), row(simplex, 2)
    if smallest(weights) > 0:
        normal = cross(b - a, c - a)
        nearest = normal * sign(dot(normal, nearest))
    else:
        edge = ti.select(weights[0] == 0, c - b, ti.select(weights[1] == 0, c - a, b - a))
        if ti.max(weights[0], weights[1], weights[2]) < 1:
            nearest = across(nearest, normalised(edge))
    return normalised(nearest)


@func
def closest_points(
    m: Memory, a: Struct, b: Struct, translation: Vec, guess: Vec, noise: Real, enough: Real
) -> tuple[Vec, Vec, Real]:
    """Returns the unit direction from b to a, a's closest point, and a lower bound on the distance in metres.

    The search starts along `guess`, with a moved by `translation`; the point is returned without that move. The bound
    is not positive if the cores touch or overlap, and the other two results then mean little. With hulls, the search
    ends once the bound is over `enough`.
    """
    simplex, on_a, weights = rows(zero(), zero(), zero()), rows(zero(), zero(), zero()), unit(0)
    direction, distance = guess, HUGE
    best, bound = guess, -HUGE
    for iteration in range(GJK_ITERATIONS):
        point = support(m, a, -direction)
        new = point + translation - support(m, b, direction)
        if iteration == 0:
            simplex, on_a = rows(new, new, new), rows(point, point, point)
        if dot(new, direction) >= bound:
            best, bound = direction, dot(new, direction)
        if ti.static(m.has.hulls):
            if bound > enough:
                break
        if iteration > 0 and (distance - bound < noise or distance < noise):
            break
        # The nearest point now lies on one of the three triangles that have the new corner.
        replaced, least = -1, distance * distance * (1 - GJK_PROGRESS) if iteration > 0 else HUGE
        for k in range(3):
            trial = _with_row(simplex, k, new)
            mix = nearest_on_triangle(row(trial, 0), row(trial, 1), row(trial, 2))
            if square(transpose_times(trial, mix)) < least:
                replaced, least, weights = k, square(transpose_times(trial, mix)), mix
        if replaced < 0:
            break
        simplex, on_a = _with_row(simplex, replaced, new), _with_row(on_a, replaced, point)
        direction, distance = _search_direction(simplex, weights), ti.sqrt(least)
        if square(direction) < NO_DIRECTION:
            break
    # The distance falls with every simplex, but the bound need not rise. So the last simplex has the best point.
    return best, transpose_times(on_a, weights), bound
