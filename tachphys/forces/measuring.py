"""What is read of each tetrahedron at the end of a frame."""

from tachphys.device.algebra import (
    cofactors,
    contraction,
    dot,
    plus_diagonal,
    product,
    row,
    square,
    trace,
    transpose_times,
    transposed,
    vec,
)
from tachphys.device.language import Int, Mat, Real, formula, func, ti
from tachphys.device.memory import Memory, slot
from tachphys.forces.clusters import add_corners, by_cluster, new_corners, node_total, put_corner
from tachphys.forces.explicit_kinematics import lanes, load_deformations
from tachphys.forces.lanes import get_lane, new_lanes
from tachphys.forces.materials import materials_in
from tachphys.forces.tetrahedra import shape_gradients

_FLAT = 1e-3
"""A crushed element is taken to keep this share of its volume, or of its size, so that its readings stay finite."""


@formula
def _von_mises(deformation: Mat, stress: Mat) -> Real:
    volume = dot(row(deformation, 0), row(cofactors(deformation), 0))
    cauchy = product(transposed(stress), deformation) / ti.max(ti.abs(volume), _FLAT)
    deviator = plus_diagonal(cauchy, -trace(cauchy) / 3)
    return ti.sqrt(1.5 * contraction(deviator, deviator))


@formula
def _stretch(deformation: Mat) -> Real:
    metric = product(deformation, transposed(deformation))
    return contraction(metric, metric) / ti.max(contraction(deformation, deformation), _FLAT**2)


@func
def _measure_elements(m: Memory, index: Int, first: Int) -> None:
    """Energy, stress, and how stiff each corner is now, from which the host scales the stable step."""
    count = ti.static(lanes(m))
    block = m.block[index]
    body = m.body[block.body]
    shear, lame, bulk = body.shear, body.lame, body.lame + 5 / 6 * body.shear
    deformations, von_mises, at_corners = new_lanes(count), new_lanes(count, 1), new_corners(count)
    energies = new_lanes(count, 1)
    load_deformations(m, block, first, deformations)
    for number, material in ti.static(materials_in(m)):
        if body.material == number:
            for k in range(count):
                deformation, volume = get_lane(deformations, count, k), slot(block, "volume", first + k)
                von_mises[k] = _von_mises(deformation, material.stress(deformation, shear, lame))
                energies[k] = volume / 4 * material.energy(deformation, shear, lame)
            for k in range(count):
                deformation, volume = get_lane(deformations, count, k), slot(block, "volume", first + k)
                energy, stretch = energies[k], _stretch(deformation)
                modulus, normals = material.stiffening(deformation, shear, lame)
                slopes = shape_gradients(block, first + k)
                b, c, d = row(slopes, 0), row(slopes, 1), row(slopes, 2)
                for corner, slope in ti.static(enumerate((b + c + d, b, c, d))):
                    stiffness = modulus * square(slope) + bulk * square(transpose_times(normals, slope))
                    put_corner(at_corners, count, k, corner, vec(volume * stiffness, energy, 0.0, stretch))
    add_corners(m, index, first, count, at_corners, 0, True)
    for k in range(count):
        m.strain[slot(block, "elements", first + k)].von_mises = von_mises[k]


MEASURE_ELEMENTS = by_cluster(_measure_elements, lanes, cost=8)


@func
def node_readings(m: Memory, i: Int) -> tuple[Real, Real, Real]:
    """Of the elements around soft node i: their stiffness in N/m, its share of their energy, and their most stretch."""
    total = node_total(m, i, 0, True)
    return total[0], total[1], total[3]
