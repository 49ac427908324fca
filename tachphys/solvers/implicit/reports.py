"""How a mover tells its island of its load, imbalance and mismatch: see `convergence`."""

from tachphys.core.tolerances.implicit import ACCURACY, NOT_FINITE, NOT_FINITE_MARK
from tachphys.device.algebra import as_bits
from tachphys.device.language import Bool, Int, Real, formula, func, ti
from tachphys.device.memory import Memory, Row


@formula
def _ordered(value: Real) -> Int:
    """Bits that order as the values do, with any that is not finite above the rest."""
    return as_bits(ti.select(value < NOT_FINITE, ti.max(value, 0.0), NOT_FINITE_MARK))


@formula
def reference_load(m: Memory, load: Real, mass: Real) -> Real:
    """The load; or if the scene sets a tolerance, the load that would be allowed an error of that distance."""
    tolerance, dt = m.clock[0].tolerance, m.world.dt
    return ti.select(tolerance > 0, mass * (tolerance / (ACCURACY * dt * dt)) ** 2, load)


@func
def report_to_island(island: Row, load: Real, imbalance: Real, mismatch: Real, touching: Bool) -> None:
    """Takes in one mover's figures. A needless write would take the cache line from other threads."""
    if _ordered(load) > island.load:
        ti.atomic_max(island.load, _ordered(load))
    if _ordered(imbalance) > island.imbalance:
        ti.atomic_max(island.imbalance, _ordered(imbalance))
    if _ordered(mismatch) > island.mismatch:
        ti.atomic_max(island.mismatch, _ordered(mismatch))
    if touching and not island.touching:
        island.touching = 1
