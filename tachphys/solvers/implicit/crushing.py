"""Under the barrier model, an element that has lost most of its volume resists like a barrier too.

The materials let a hard blow turn elements inside out. Their surface would then be tangled with itself for good, since
it can never cross back. The added energy is K J₀ (1/x + 2 ln x − x), for x = J / J₀ < 1, with K = λ + 2μ.
"""

from tachphys.core.tolerances.implicit_contact import CRUSHING_FLOOR, CRUSHING_ONSET
from tachphys.device.algebra import cofactors, outer, rows, vec
from tachphys.device.language import Mat, Real, Vec, at, formula, let, ti
from tachphys.solvers.implicit.common import determinant


@formula
def _slopes(volume: Real, shear: Real, lame: Real) -> tuple[Real, Real]:
    """The energy's first and second derivatives by J."""
    floored = let(ti.max(volume, CRUSHING_FLOOR))
    excess, modulus = let(ti.max(CRUSHING_ONSET / floored - 1, 0.0)), let(lame + 2 * shear)
    second = let(2 * modulus * excess * (excess + 1) / floored)
    return let(second * (volume - floored) - modulus * excess * excess), second


@formula
def stress(deformation: Mat, shear: Real, lame: Real) -> Mat:
    return _slopes(determinant(deformation), shear, lame)[0] * cofactors(deformation)


@formula
def curvatures(stretches: Vec, shear: Real, lame: Real) -> tuple[Mat, Vec, Vec]:
    """The energy's second derivatives in principal axes, in the form that the materials give theirs."""
    x, y, z = (at(stretches, k) for k in range(3))
    areas = vec(y * z, x * z, x * y)
    first, second = _slopes(x * y * z, shear, lame)
    scaling = second * outer(areas, areas) + first * rows(vec(0.0, z, y), vec(z, 0.0, x), vec(y, x, 0.0))
    return scaling, let(-first * stretches), let(first * stretches)
