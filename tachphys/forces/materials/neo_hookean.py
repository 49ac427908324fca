"""The stable Neo-Hookean solid of Smith, de Goes and Kim (2018), defined for every F, inverted ones too.

    Ψ = m/2 (I − 3 − log((I + 1) / 4)) − μ (J − 1) + l/2 (J − 1)²,    I = |F|², J = det F

m = 4μ/3 and l = λ + 5μ/6 make it agree with linear elasticity at small strain.
"""

import math

from tachphys.device.algebra import (
    as_bits,
    cofactors,
    contraction,
    dot,
    from_bits,
    outer,
    plus_diagonal,
    product,
    row,
    rows,
    square,
    trace,
    transposed,
    vec,
)
from tachphys.device.language import Mat, Real, Vec, at, formula, func, let, ti


@formula
def stress(deformation: Mat, shear: Real, lame: Real) -> Mat:
    """The first Piola–Kirchhoff stress ∂Ψ/∂F. Given Fᵀ, it returns the transpose."""
    areas = cofactors(deformation)
    stretch = contraction(deformation, deformation)
    pressure = let((lame + 5 / 6 * shear) * (dot(row(deformation, 0), row(areas, 0)) - 1) - shear)
    return let(4 / 3 * shear * stretch / (stretch + 1)) * deformation + pressure * areas


_SERIES_RANGE = 0.25
"""Up to this |z|, the series below is exact in single precision and within 2e-9 in double."""
_LOG_TWO = math.log(2)


@formula
def _excess_over_log(x: Real) -> Real:
    """x − log(1 + x), from log(1 + x) = 2 artanh z, which keeps its digits when x is small.

    A large x first has a power of two taken out. A call of the logarithm would keep the CPU from taking lanes at once.
    """
    is_small = let(ti.abs(x) <= _SERIES_RANGE * (2 + x))
    power = let(ti.select(is_small, 0, (as_bits((1 + x) * math.sqrt(2)) >> 23) - 127))
    reduced = let(ti.select(is_small, x, (1 + x) * from_bits((127 - power) << 23) - 1))
    z, series = let(reduced / (2 + reduced)), 0.0
    for odd in range(13, 1, -2):
        series = let((series + 1 / odd) * z * z)
    return reduced * z - 2 * z * series + (x - reduced - ti.cast(power, float) * _LOG_TWO)


@func
def energy(deformation: Mat, shear: Real, lame: Real) -> Real:
    """Ψ in J/m³, written in the strain A = FᵀF − 1 so that its first-order terms cancel on paper, not in rounding.

    J² = det(1 + A) = 1 + tr A + c, where c holds the higher invariants; so tr A / 2 − (J − 1) = ((J − 1)² − c) / 2.
    """
    strain = plus_diagonal(product(deformation, transposed(deformation)), -1.0)
    minors = cofactors(strain)
    higher = trace(minors) + dot(row(strain, 0), row(minors, 0))
    dilation = dot(row(deformation, 0), row(cofactors(deformation), 0)) - 1
    distortion = (dilation * dilation - higher) / 2 + 2 / 3 * _excess_over_log(trace(strain) / 4)
    return shear * distortion + (lame + 5 / 6 * shear) / 2 * dilation * dilation


@formula
def curvatures(stretches: Vec, shear: Real, lame: Real) -> tuple[Mat, Vec, Vec]:
    """The Hessian of Ψ in principal axes: ∂²Ψ/∂σᵢ∂σⱼ, and its eigenvalues for a shear and a twist about each axis."""
    x, y, z = (at(stretches, k) for k in range(3))
    stretch, areas, bulk = square(stretches), vec(y * z, x * z, x * y), let(lame + 5 / 6 * shear)
    spring, pressure = let(4 / 3 * shear * stretch / (stretch + 1)), let(bulk * (x * y * z - 1) - shear)
    scaling = (
        outer(stretches, stretches) * let(8 / 3 * shear / ((stretch + 1) * (stretch + 1)))
        + bulk * outer(areas, areas)
        + pressure * rows(vec(0.0, z, y), vec(z, 0.0, x), vec(y, x, 0.0))
    )
    return plus_diagonal(scaling, spring), let(spring - pressure * stretches), let(spring + pressure * stretches)


@formula
def stiffening(deformation: Mat, shear: Real, lame: Real) -> tuple[Real, Mat]:
    """The Hessian has a shear part, a part that grows with pressure, and a volume part along the deformed normals."""
    areas = cofactors(deformation)
    dilation, stretch = dot(row(deformation, 0), row(areas, 0)) - 1, contraction(deformation, deformation)
    return let(shear + (lame + 5 / 6 * shear) * ti.abs(dilation) * ti.sqrt(stretch / 3) / 2), areas
