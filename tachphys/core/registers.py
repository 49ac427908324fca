"""Keeps a GPU's kernels within its 255 registers."""

from tachphys.device.language import Int, Struct, formula, ti
from tachphys.device.memory import Memory


@formula
def keep_in_loop(m: Memory, turn: Int, name: str, *structs: Struct) -> None:
    """Makes a member of some structs seem to change in each turn of a loop, by a factor that is always 1.

    LLVM would otherwise work out the terms of all the loop's branches beforehand, and hold them all at once.
    """
    if m.has.lanes == 1:
        one = ti.cast(1 + m.world.stopped * turn, float)
        for struct in structs:
            getattr(struct, name)._assign(getattr(struct, name) * one)
