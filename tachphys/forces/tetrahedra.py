"""Linear tetrahedra: from nodes to deformation, and from stress to the force on each corner.

The materials are isotropic, so each element may use rest axes of its own. In those that follow its first edge and
face, the matrix of rest edges is triangular. Matrices here are transposed: the rows of `deformation` are F's columns.
"""

from types import ModuleType

from tachphys.core.positions import between
from tachphys.core.tables import COROTATED, LANE_BITS, LANES, NEO_HOOKEAN, Features
from tachphys.device.algebra import (
    cofactors,
    contraction,
    dot,
    plus_diagonal,
    product,
    row,
    rows,
    square,
    trace,
    transpose_times,
    transposed,
    vec,
    zero,
)
from tachphys.device.language import Int, Mat, Ref, Vec, at, formula, func, inline, let, tensor, ti
from tachphys.device.memory import ADDRESS_MASK, Memory, Row, set_slot, slot
from tachphys.device.stages import Each, Stages, only
from tachphys.forces import viscosity
from tachphys.forces.materials import corotated, neo_hookean


@formula
def _gradient(inverse: Vec, edges: Mat) -> Mat:
    """The transposed gradient of a field, from its differences along the three edges."""
    b, (first, second, third) = [at(inverse, k) for k in range(6)], (row(edges, k) for k in range(3))
    return rows(b[0] * first, b[1] * first + b[2] * second, b[3] * first + b[4] * second + b[5] * third)


@formula
def _edge_forces(inverse: Vec, stress: Mat) -> Mat:
    """The adjoint of `_gradient`: a row for the far end of each edge."""
    b, (x, y, z) = [at(inverse, k) for k in range(6)], (row(stress, k) for k in range(3))
    return rows(b[0] * x + b[1] * y + b[3] * z, b[2] * y + b[4] * z, b[5] * z)


@formula
def _corners(m: Memory, block: Row, lane: Int) -> tuple[Row, ...]:
    return tuple(m.node[slot(block, "nodes", k * LANES + lane)] for k in range(4))


@formula
def _inverse_edges(block: Row, lane: Int) -> Vec:
    return vec(*(slot(block, "inverse_edges", k * LANES + lane) for k in range(6)))


@inline
def _lanes(m: Memory, entries: int = 9) -> Mat:
    """A 3 × 3 matrix for each of a thread's tetrahedra, with the same entry of all of them side by side."""
    return let(tensor([0.0] * (entries * m.has.lanes)))


@inline
def _get(m: Memory, lanes: Mat, k: Int) -> Mat:
    return let(tensor([[at(lanes, (3 * i + j) * m.has.lanes + k) for j in range(3)] for i in range(3)]))


@inline
def _put(m: Memory, lanes: Mat, k: Int, matrix: Mat) -> None:
    matrix = let(matrix)
    for entry in range(9):
        at(lanes, entry * m.has.lanes + k)._assign(at(matrix, *divmod(entry, 3)))


@inline
def _materials(m: Memory) -> list[tuple[int, ModuleType]]:
    """Those that the scene may use, each with its number in the table `body`."""
    return [(NEO_HOOKEAN, neo_hookean)] + [(COROTATED, corotated)] * m.has.corotated


@func
def _load_edges(m: Memory, block: Row, first: Int, edges: Ref) -> None:
    """In single precision each edge is read as one vector of four, and the spare entries end up after the matrices."""
    if ti.static(m.has.single):
        whole = _lanes(m, 12)
        for k in range(m.has.lanes):
            a, b, c, d = _corners(m, block, first + k)
            for i, tip in ti.static(enumerate((b, c, d))):
                edge = ti.cast(tip.fine - a.fine, float)
                for j in ti.static(range(4)):
                    whole[4 * (i * m.has.lanes + k) + j] = edge[j]
        for k in range(m.has.lanes):
            for i, j in ti.static(ti.ndrange(3, 4)):
                edges[ti.static(3 * i + j if j < 3 else 9 + i) * m.has.lanes + k] = whole[4 * (i * m.has.lanes + k) + j]
    else:
        for k in range(m.has.lanes):
            a, b, c, d = _corners(m, block, first + k)
            _put(m, edges, k, rows(between(m, a, b), between(m, a, c), between(m, a, d)))


@func
def force_threads(m: Memory) -> Int:
    return m.world.tetrahedra // m.has.lanes


@func
def corner_forces(m: Memory, thread: Int) -> None:
    """LLVM vectorises a long loop over lanes only if it has no branch and writes no table, hence the many loops."""
    index, first = thread * m.has.lanes >> LANE_BITS, thread * m.has.lanes & (LANES - 1)
    block = m.block[index]
    body = m.body[block.body]
    shear, lame, damping, dt = body.shear, body.lame, body.stiffness_damping, m.world.dt
    unit = body.fine_unit if ti.static(m.has.single) else 1.0
    deformations, stresses = _lanes(m, 12), _lanes(m)
    _load_edges(m, block, first, deformations)
    for k in range(m.has.lanes):
        _put(m, deformations, k, _gradient(_inverse_edges(block, first + k) * unit, _get(m, deformations, k)))
    for number, material in ti.static(_materials(m)):
        if body.material == number:
            for k in range(m.has.lanes):
                _put(m, stresses, k, material.stress(_get(m, deformations, k), shear, lame))
    if damping > 0:
        rates = _lanes(m)
        for k in range(m.has.lanes):
            a, b, c, d = _corners(m, block, first + k)
            _put(m, rates, k, rows(b.velocity - a.velocity, c.velocity - a.velocity, d.velocity - a.velocity))
        for k in range(m.has.lanes):
            _put(m, rates, k, _gradient(_inverse_edges(block, first + k), _get(m, rates, k)))
        for k in range(m.has.lanes):
            viscous = viscosity.stress(_get(m, deformations, k), _get(m, rates, k), dt, damping * shear, damping * lame)
            _put(m, stresses, k, _get(m, stresses, k) + viscous)
    for k in range(m.has.lanes):
        inverse = _inverse_edges(block, first + k) * -slot(block, "volume", first + k)
        _put(m, stresses, k, _edge_forces(inverse, _get(m, stresses, k)))
    out = m.block_force[index]
    for k in range(m.has.lanes):
        pulls = _get(m, stresses, k)
        for j in ti.static(range(3)):
            set_slot(out, "forces", j * LANES + first + k, -(pulls[0, j] + pulls[1, j] + pulls[2, j]))
            for i in ti.static(range(3)):
                set_slot(out, "forces", (3 * i + 3 + j) * LANES + first + k, pulls[i, j])


@func
def node_force(m: Memory, node_state: Row) -> Vec:
    """A gather in fixed order gives the same bits on every run, as atomic additions would not."""
    force, start, corners = zero(), m.block_force[0], m.corner[node_state.first_corner]
    for k in range((node_state.last_corner - node_state.first_corner) & ADDRESS_MASK // 2):
        place = slot(corners, "index", k) & ADDRESS_MASK // 2
        force += vec(
            slot(start, "forces", place), slot(start, "forces", place + LANES), slot(start, "forces", place + 2 * LANES)
        )
    return force


@formula
def corner_at(place: Int) -> tuple[Int, Int]:
    """The tetrahedron and its corner, for a place in `block_force`."""
    corner = let(ti.cast(ti.cast(place >> LANE_BITS, ti.u32) // ti.cast(let(3), ti.u32), int))
    return (corner >> 2) * LANES + (place & (LANES - 1)), corner & 3


@func
def measure_element(m: Memory, t: Int) -> None:
    """Energy, stress, and how stiff each corner is now, from which the host scales the stable step."""
    block, lane, out = m.block[t >> LANE_BITS], t & (LANES - 1), m.strain[t]
    body = m.body[block.body]
    a, b, c, d = _corners(m, block, lane)
    inverse, rest_volume = _inverse_edges(block, lane), slot(block, "volume", lane)
    deformation = _gradient(inverse, rows(between(m, a, b), between(m, a, c), between(m, a, d)))
    areas = cofactors(deformation)
    volume = dot(row(deformation, 0), row(areas, 0))
    stress = 0 * deformation
    for number, material in ti.static(_materials(m)):
        if body.material == number:
            out.energy = rest_volume * material.energy(deformation, body.shear, body.lame)
            stress = material.stress(deformation, body.shear, body.lame)
    cauchy = product(transposed(stress), deformation) / ti.max(ti.abs(volume), 1e-3)
    deviator = plus_diagonal(cauchy, -trace(cauchy) / 3)
    out.von_mises = ti.sqrt(1.5 * contraction(deviator, deviator))

    # The Hessian has a shear part, a volume part along the deformed face normals, and a part that grows with pressure.
    stretch = contraction(deformation, deformation)
    bulk = body.lame + 5 / 6 * body.shear
    shear = body.shear + bulk * ti.abs(volume - 1) * ti.sqrt(stretch / 3) / 2
    if body.material == COROTATED:
        areas, shear = plus_diagonal(0 * areas, 1.0), body.shear
    slopes = _edge_forces(inverse, plus_diagonal(0 * areas, 1.0))
    stiffness = vec(0.0, 0.0, 0.0, 0.0)
    for k in ti.static(range(4)):
        slope = row(slopes, 0) + row(slopes, 1) + row(slopes, 2)
        if ti.static(k > 0):
            slope = row(slopes, ti.static(k - 1))
        stiffness[k] = shear * square(slope) + bulk * square(transpose_times(areas, slope))
    out.stiffness = rest_volume * stiffness
    metric = product(deformation, transposed(deformation))
    out.stretch = contraction(metric, metric) / ti.max(stretch, 1e-6)


def explicit_forces(has: Features) -> Stages:
    return only(has.soft, Each(force_threads, corner_forces, vector=True, cost=8))
