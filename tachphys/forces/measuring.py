"""What is read of each tetrahedron at the end of a frame."""

from tachphys.core.positions import between
from tachphys.core.tables import LANE_BITS, LANES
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
from tachphys.device.language import Int, func, ti
from tachphys.device.memory import Memory, slot
from tachphys.forces.materials import materials_in
from tachphys.forces.tetrahedra import corners, gradient, inverse_edges, shape_gradients

_FLAT = 1e-3
"""A crushed element is taken to keep this share of its volume, or of its size, so that its readings stay finite."""


@func
def measure_element(m: Memory, t: Int) -> None:
    """Energy, stress, and how stiff each corner is now, from which the host scales the stable step."""
    block, lane, out = m.block[t >> LANE_BITS], t & (LANES - 1), m.strain[t]
    body = m.body[block.body]
    a, b, c, d = corners(m, block, lane)
    inverse, rest_volume = inverse_edges(block, lane), slot(block, "volume", lane)
    deformation = gradient(inverse, rows(between(m, a, b), between(m, a, c), between(m, a, d)))
    areas = cofactors(deformation)
    volume = dot(row(deformation, 0), row(areas, 0))
    stress, shear, normals = 0 * deformation, 0.0, areas
    for number, material in ti.static(materials_in(m)):
        if body.material == number:
            out.energy = rest_volume * material.energy(deformation, body.shear, body.lame)
            stress = material.stress(deformation, body.shear, body.lame)
            shear, normals = material.stiffening(deformation, body.shear, body.lame)
    cauchy = product(transposed(stress), deformation) / ti.max(ti.abs(volume), _FLAT)
    deviator = plus_diagonal(cauchy, -trace(cauchy) / 3)
    out.von_mises = ti.sqrt(1.5 * contraction(deviator, deviator))
    bulk, slopes = body.lame + 5 / 6 * body.shear, shape_gradients(block, lane)
    stiffness = vec(0.0, 0.0, 0.0, 0.0)
    for k in ti.static(range(4)):
        slope = row(slopes, 0) + row(slopes, 1) + row(slopes, 2)
        if ti.static(k > 0):
            slope = row(slopes, ti.static(k - 1))
        stiffness[k] = shear * square(slope) + bulk * square(transpose_times(normals, slope))
    out.stiffness = rest_volume * stiffness
    metric = product(deformation, transposed(deformation))
    out.stretch = contraction(metric, metric) / ti.max(contraction(deformation, deformation), _FLAT**2)
