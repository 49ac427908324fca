"""The tables of convex hulls: see `collision.hulls`. Vectors are in the shape's own axes."""

from tachphys.device.schema import Table, real, whole

START_CELLS = 4
"""Directions are sorted into a cube with this many cells along each side."""

HULL_TABLES = {
    "hull": Table(state=False, position=real(3), first_edge=whole(), last_edge=whole()),  # a vertex
    "hull_edge": Table(state=False, vertex=whole(), faces=whole(2), inverse_length=real()),  # from each end
    "hull_face": Table(state=False, centre=real(3), axes=real(3, 3), first_corner=whole(), last_corner=whole()),
    "hull_corner": Table(state=False, vertex=whole(), place=real(3)),  # in its face's axes, whose last is the normal
    "hull_start": Table(state=False, vertex=whole()),  # the one that lies furthest towards each cell
}
