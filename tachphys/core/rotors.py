"""Nodes that turn. Each has a row of the table `rotor`, and all other nodes share row 0, which stays zero."""

from tachphys.device.language import Int, formula, ti
from tachphys.device.memory import Memory, Row


@formula
def rotor_index(m: Memory, node: Int) -> Int:
    return ti.max(node - m.world.first_turning + 1, 0)


@formula
def rotor_of(m: Memory, body: Row) -> Row:
    """That of a rigid or fixed body's centre. For any other body, the one that never turns."""
    rotor: Row = m.rotor[rotor_index(m, body.node)]
    return rotor
