"""The stiffness part of Rayleigh damping, as a stress from the rate of Green's strain.

At small strain it is β K v. It vanishes for any rigid motion and exerts no net torque.
"""

from tachphys.device.algebra import dot, row, rows
from tachphys.device.language import Mat, Real, formula, let


@formula
def stress(deformation: Mat, rate: Mat, dt: Real, shear: Real, lame: Real) -> Mat:
    """Takes Fᵀ and its rate over the last step, with moduli already multiplied by β; returns the transposed stress."""
    # The nodes moved along chords. With F taken at their middle, the rate is exactly the change of strain over dt.
    middle = let(deformation - let(dt / 2) * rate)
    f, g, v = ([row(matrix, k) for k in range(3)] for matrix in (deformation, middle, rate))
    stretching = [dot(g[k], v[k]) for k in range(3)]
    swelling = let(lame * (stretching[0] + stretching[1] + stretching[2]))
    xx, yy, zz = (let(2 * shear * part + swelling) for part in stretching)
    xy, xz, yz = (let(shear * (dot(g[i], v[j]) + dot(g[j], v[i]))) for i, j in ((0, 1), (0, 2), (1, 2)))
    return rows(
        xx * f[0] + xy * f[1] + xz * f[2],
        xy * f[0] + yy * f[1] + yz * f[2],
        xz * f[0] + yz * f[1] + zz * f[2],
    )
