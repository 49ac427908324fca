"""Makes fixed bodies that abut or overlap, and such parts of one body, act as one unbroken surface.

Each body alone has an edge at the seam, and a side below it, which would stop whatever slides or lands there. Such a
contact is recognised by four probes of the two surfaces. A step that is higher than the slop passes none of them.
"""

from tachphys.collision.bounds import overlap
from tachphys.collision.colliders import Solid, in_shape_axes, may_collide, solid_at
from tachphys.collision.distances import distance_to_solid
from tachphys.collision.hulls import furthest_vertex
from tachphys.collision.margins import slop_for
from tachphys.core.positions import between
from tachphys.core.tables import HULL, PLANE
from tachphys.core.tolerances.collision import (
    CONCAVE_SEAM_SINE,
    KEPT_AT_SEAM_COSINE,
    LEAST_SEAM_TILT,
    SEAM_COSINE,
    SEAM_PROBE_SLOPS,
)
from tachphys.device.algebra import HUGE, across, dot, length, normalised, square, transpose_times, zero
from tachphys.device.language import Bool, Int, Real, Struct, Vec, bundle, func, ti
from tachphys.device.memory import Memory

_FOOT, _COVER, _BEFORE, _BEYOND, _FOUND, _FAILED = range(6)
"""The probes: the body's nearest point, whether the neighbour covers that, and the surfaces on either side of it."""


@func
def _judge_probe(seam: Struct, distance: Real, normal: Vec) -> None:
    """Take in one probe's answer, and aim the next."""
    height, step = distance + dot(seam.foot - seam.probe, normal), SEAM_PROBE_SLOPS * seam.slop
    is_met = distance < HUGE
    if seam.stage == _FOOT:
        seam.foot = seam.probe - distance * normal
        seam.probe = seam.foot
    elif seam.stage == _COVER:
        is_met, seam.probe = distance < seam.slop, seam.point + (step - ti.min(seam.clear, 0.0)) * seam.normal
    elif seam.stage == _BEFORE:
        seam.before, seam.outwards = normal, across(seam.normal, normal)
        is_met = is_met and height < seam.slop and square(seam.outwards) > LEAST_SEAM_TILT**2
        if square(seam.outwards) > SEAM_COSINE**2:  # climb the buried side to where the neighbour's surface meets it
            seam.foot -= across(normal, seam.normal) * (ti.min(height, 0.0) / square(seam.outwards))
        seam.outwards = normalised(seam.outwards)
        seam.probe = seam.foot + step * (normal - seam.outwards / 2)
    else:
        is_met = is_met and height > -seam.slop and dot(normal, seam.before) > SEAM_COSINE
        seam.beyond, seam.foot = normal, seam.foot - height * normal
    seam.stage = ti.select(is_met, seam.stage + 1, _FAILED)


@func
def _probe_seam(m: Memory, body: Solid, other: Solid, seam: Struct, reach: Real) -> None:
    shape, offset = other.shape, between(m, m.node[body.node], m.node[other.node])
    local = in_shape_axes(m, other, seam.point - offset)
    is_near = shape.kind == PLANE or overlap(local - reach, local + reach, shape.low, shape.high)
    if ti.static(m.has.parts):
        # A neighbour that stays behind the contact's plane cannot make it false. Parts often end flush with each other.
        along = transpose_times(other.rotation, seam.normal)
        furthest = ti.select(along > 0, shape.high, shape.low)
        if ti.static(m.has.hulls):
            if is_near and shape.kind == HULL:
                furthest = m.hull[furthest_vertex(m, shape.hull_starts, along)].position
        beyond = dot(furthest - local, along) + seam.clear
        is_near = is_near and (shape.kind == PLANE or beyond > seam.slop)
    seam.stage, seam.probe = ti.select(is_near, _FOOT, _FAILED), seam.point - seam.clear * seam.normal
    while seam.stage < _FOUND:
        is_own = seam.stage == _FOOT or seam.stage == _BEYOND
        probed = solid_at(m, ti.select(is_own, body.collider, other.collider))
        distance, normal = distance_to_solid(m, probed, seam.probe - ti.select(is_own, zero(), offset), reach)
        _judge_probe(seam, distance, normal)


@func
def look_past_seam(m: Memory, mover: Int, body: Solid, contact: Struct, radius: Real, size: Real, reach: Real) -> Bool:
    """Give a contact at a seam the `normal` and `gap` of the unbroken surface. Returns whether it is still needed.

    `mover` is the collider that touches `body`. Its point is at `contact.arm` from that body's centre, is
    thickened by `radius`, lies within `reach` of the surface, and had its normal taken after `contact.travel`.
    """
    collider, is_needed = m.collider[body.collider], True
    slop = slop_for(size, m.world.rounding * (length(contact.arm) + body.radius))
    seam = bundle(
        stage=_FAILED,
        point=zero(),
        normal=contact.normal,
        clear=0.0,
        slop=slop,
        probe=zero(),
        foot=zero(),
        before=zero(),
        beyond=zero(),
        outwards=zero(),
    )
    # A round body's normal is that of the place where it will land, so the seam is looked for there too.
    for attempt in range(ti.select(square(contact.travel) > 0, 2, 1)):
        for k in range(collider.first_abutting, collider.last_abutting):
            other = m.abutting[k].collider
            if seam.stage != _FOUND and may_collide(m, mover, other):
                seam.point = contact.arm + attempt * contact.travel
                seam.clear = contact.gap + radius + attempt * dot(contact.travel, contact.normal)
                within = reach + radius + 2 * SEAM_PROBE_SLOPS * slop
                _probe_seam(m, body, solid_at(m, other), seam, within)
    if seam.stage == _FOUND:
        # The neighbour's own contact holds the mover, unless the surface rises beyond the seam. A ball's contacts
        # might both be at the seam, but each is exact with the new normal.
        rise = dot(seam.beyond, seam.outwards)
        normal = ti.select(rise < 0, seam.before, seam.beyond)
        is_needed = radius > 0 or rise > CONCAVE_SEAM_SINE or dot(normal, contact.normal) > KEPT_AT_SEAM_COSINE
        contact.normal, contact.gap = normal, dot(contact.arm - seam.foot, normal) - radius
    return is_needed
