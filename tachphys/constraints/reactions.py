"""Sums the contact impulses on each fixed body.

Any number of threads may add to one body. Sums of floats would depend on their order, so impulses are added as
44-bit fixed-point numbers, held in two integers.
"""

from tachphys.device.algebra import largest
from tachphys.device.language import Int, Vec, func, ti
from tachphys.device.memory import Memory, Row, slot

LOW_RANGE = 2**13


def deposit_unit(moving_mass: float) -> float:
    """The unit of the sums, in N·s. They overflow only if the scene's whole mass is stopped from 512 m/s in a step."""
    return moving_mass * 512 / (2**31 * LOW_RANGE)


@func
def deposit(body: Row, impulse: Vec) -> None:
    units = impulse / body.deposit_unit
    high = ti.floor(units / LOW_RANGE + 0.5)
    low = ti.floor(units - high * LOW_RANGE + 0.5)
    for k in ti.static(range(3)):
        ti.atomic_add(slot(body, "deposit_high", k), ti.cast(high[k], int))
        ti.atomic_add(slot(body, "deposit_low", k), ti.cast(low[k], int))


@func
def fixed_bodies(m: Memory) -> Int:
    return m.world.all_nodes - m.world.moving_nodes


@func
def collect_deposits(m: Memory, k: Int) -> None:
    body = m.body[m.node_state[m.world.moving_nodes + k].body]
    units = ti.cast(body.deposit_high, float) * LOW_RANGE + ti.cast(body.deposit_low, float)
    if largest(ti.abs(units)) != 0:  # a needless write would take the cache line from other threads
        body.impulse += units * body.deposit_unit
        body.deposit_high = 0
        body.deposit_low = 0
