"""Searches of a convex hull, in its own axes. Most take a few steps however many vertices it has."""

from tachphys.core.hull_tables import START_CELLS
from tachphys.device.algebra import HUGE, TINY, dot, largest, limited, row, unit
from tachphys.device.language import Int, Real, Vec, func, ti
from tachphys.device.memory import Memory, Row


@func
def furthest_vertex(m: Memory, starts: Int, direction: Vec) -> Int:
    """Climbs along edges from a vertex that is nearly right. On a convex surface the first top is the highest."""
    scaled = (direction / (largest(ti.abs(direction)) + TINY) + 1) * (START_CELLS / 2)
    cell = limited(ti.cast(scaled, int), 0, START_CELLS - 1)
    best = m.hull_start[starts + (cell[0] * START_CELLS + cell[1]) * START_CELLS + cell[2]].vertex
    top, before = dot(m.hull[best].position, direction), -1
    while best != before:
        before = best
        for k in range(m.hull[before].first_edge, m.hull[before].last_edge):
            vertex = m.hull_edge[k].vertex
            height = dot(m.hull[vertex].position, direction)
            best, top = ti.select(height > top, vertex, best), ti.select(height > top, height, top)
    return best


@func
def facing_face(m: Memory, starts: Int, direction: Vec) -> Int:
    """The face that would touch a plane: the better one beside the flattest edge of the furthest vertex.

    The face whose normal is nearest to the direction need not hold an edge on which the hull rests.
    """
    top = m.hull[furthest_vertex(m, starts, direction)]
    flattest, least = top.first_edge, HUGE
    for k in range(top.first_edge, top.last_edge):
        edge = m.hull_edge[k]
        slope = dot(top.position - m.hull[edge.vertex].position, direction) * edge.inverse_length
        if slope < least:
            flattest, least = k, slope
    faces = m.hull_edge[flattest].faces
    lead = dot(row(m.hull_face[faces[0]].axes, 2) - row(m.hull_face[faces[1]].axes, 2), direction)
    return ti.select(lead >= 0, faces[0], faces[1])


@func
def height_over_hull(m: Memory, shape: Row, point: Vec, reach: Real) -> tuple[Real, Vec]:
    """The greatest height over the plane of a face, and that face's normal; or HUGE, if it is beyond `reach`.

    That is the signed distance, except beside an edge or a vertex, where it is less.
    """
    height, normal = -HUGE, unit(2)
    for k in range(shape.first_hull_face, shape.last_hull_face):
        face = m.hull_face[k]
        over = dot(point - face.centre, row(face.axes, 2))
        if over > height:
            height, normal = over, row(face.axes, 2)
            if over > reach:
                height = HUGE
                break
    return height, normal
