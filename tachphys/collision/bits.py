"""Sets of up to 32 things, as the bits of an integer."""

from tachphys.device.language import Int, formula, ti


@formula
def lowest_bit(bits: Int) -> Int:
    """The index of the lowest set bit, read from its exponent as a float."""
    return ((ti.bit_cast(ti.cast(bits & -bits, ti.f32), ti.i32) >> 23) & 255) - 127
