"""Sums of vectors that any number of threads may add to, with the same bits in any order and at any magnitude.

A sum is a long fixed-point number, from 2⁻¹¹⁰ to 2⁶⁵, with each digit in an integer of its own. A term is rounded to
its three leading digits, which keep at least 22 bits. Digits never carry, and have room for two million terms.
"""

from tachphys.collision.bits import lowest_bit
from tachphys.core.reaction_tables import BINS
from tachphys.device.algebra import as_bits, from_bits, largest, limited, vec, zero
from tachphys.device.language import Int, Real, Vec, formula, func, ti
from tachphys.device.memory import Row, set_slot, slot

_DIGIT_BITS, _DIGITS, _LEAST_POWER, _EXPONENT_BIAS = 11, 3, -110, 127


@formula
def _power_of_two(power: Int) -> Real:
    return from_bits((power + _EXPONENT_BIAS) << 23)


@func
def add_exactly(total: Row, term: Vec) -> None:
    size = largest(ti.abs(term))
    if size > 0:
        # The highest digit is the lowest one that holds the term as a signed number.
        power = (as_bits(size) >> 23) - _EXPONENT_BIAS + 1
        highest = limited(ti.max(power - _LEAST_POWER, 0) // _DIGIT_BITS, _DIGITS - 1, BINS - 1)
        rest = term * _power_of_two(-_LEAST_POWER - highest * _DIGIT_BITS)
        for lower in range(_DIGITS):
            digit = ti.floor(rest + 0.5)
            rest = (rest - digit) * 2**_DIGIT_BITS
            for k in ti.static(range(3)):
                ti.atomic_add(slot(total, "digits", 3 * (highest - lower) + k), ti.cast(digit[k], int))
        used = (2**_DIGITS - 1) << (highest - _DIGITS + 1)
        if used & ~total.used:
            ti.atomic_or(total.used, used)


@func
def take_sum(total: Row) -> Vec:
    """Leaves it at zero."""
    value, used = zero(), total.used
    if used != 0:  # a needless write would take the cache line from other threads
        total.used = 0
    while used != 0:
        place = lowest_bit(used)
        used &= used - 1
        digits = vec(*[slot(total, "digits", 3 * place + k) for k in ti.static(range(3))])
        value += ti.cast(digits, float) * _power_of_two(_LEAST_POWER + place * _DIGIT_BITS)
        for k in ti.static(range(3)):
            set_slot(total, "digits", 3 * place + k, 0)
    return value
