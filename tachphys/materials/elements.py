"""Linear tetrahedra: from nodes to deformation, and from stress to the force on each corner.

The materials are isotropic, so each element may use rest axes of its own. In those that follow its first edge and
face, the matrix of rest edges is triangular. Matrices here are transposed: the rows of `deformation` are F's columns.
"""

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
)
from tachphys.device.language import Int, Mat, Real, Vec, at, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.materials import corotated, neo_hookean, viscosity
from tachphys.state.positions import between
from tachphys.state.tables import COROTATED


@formula
def _gradient(inverse: Vec, first: Vec, second: Vec, third: Vec) -> Mat:
    """The transposed gradient of a field, from its differences along the three edges."""
    b = [at(inverse, k) for k in range(6)]
    return rows(b[0] * first, b[1] * first + b[2] * second, b[3] * first + b[4] * second + b[5] * third)


@formula
def _edge_forces(inverse: Vec, stress: Mat) -> Mat:
    """The adjoint of `_gradient`: a row for the far end of each edge."""
    b, (x, y, z) = [at(inverse, k) for k in range(6)], (row(stress, k) for k in range(3))
    return rows(b[0] * x + b[1] * y + b[3] * z, b[2] * y + b[4] * z, b[5] * z)


@formula
def _corners(m: Memory, element: Row) -> tuple[Row, ...]:
    return tuple(m.node[at(element.nodes, k)] for k in range(4))


@func
def _elastic_stress(m: Memory, body: Row, deformation: Mat) -> Mat:
    stress = neo_hookean.stress(deformation, body.shear, body.lame)
    if ti.static(m.has.corotated):
        if body.material == COROTATED:
            stress = corotated.stress(deformation, body.shear, body.lame)
    return stress


@func
def corner_forces(m: Memory, t: Int) -> None:
    element = m.tetrahedron[t]
    body = m.body[element.body]
    a, b, c, d = _corners(m, element)
    inverse = element.inverse_edges
    deformation = _gradient(inverse, between(m, a, b), between(m, a, c), between(m, a, d))
    stress = _elastic_stress(m, body, deformation)
    damping = body.stiffness_damping
    if damping > 0:
        base = a.velocity
        rate = _gradient(inverse, b.velocity - base, c.velocity - base, d.velocity - base)
        stress += viscosity.stress(deformation, rate, m.world.dt, damping * body.shear, damping * body.lame)
    pulls = _edge_forces(inverse * -element.volume, stress)
    m.corner_force[4 * t].force = -(row(pulls, 0) + row(pulls, 1) + row(pulls, 2))
    for k in ti.static(range(3)):
        m.corner_force[4 * t + k + 1].force = row(pulls, k)


@func
def _energy(m: Memory, body: Row, deformation: Mat) -> Real:
    energy = neo_hookean.energy(deformation, body.shear, body.lame)
    if ti.static(m.has.corotated):
        if body.material == COROTATED:
            energy = corotated.energy(deformation, body.shear, body.lame)
    return energy


@func
def measure_element(m: Memory, t: Int) -> None:
    """Energy, stress, and how stiff each corner is now, from which the host scales the stable step."""
    element, out = m.tetrahedron[t], m.strain[t]
    body = m.body[element.body]
    a, b, c, d = _corners(m, element)
    inverse = element.inverse_edges
    deformation = _gradient(inverse, between(m, a, b), between(m, a, c), between(m, a, d))
    areas = cofactors(deformation)
    volume = dot(row(deformation, 0), row(areas, 0))
    out.energy = element.volume * _energy(m, body, deformation)
    cauchy = product(transposed(_elastic_stress(m, body, deformation)), deformation) / ti.max(ti.abs(volume), 1e-3)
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
    out.stiffness = element.volume * stiffness
    metric = product(deformation, transposed(deformation))
    out.stretch = contraction(metric, metric) / ti.max(stretch, 1e-6)
