"""The kinds of constraint. Contacts come and go; the others *last*, and are defined once by the host.

Every kind is a module with four device functions, which the Gauss–Seidel solver calls in each step:

- `prepare(m, constraint, sides)`, before anything moves.
- `warm_start(m, constraint, sides)` applies the last step's impulse to `sides`.
- `solve(m, constraint, sides)` makes one pass, and returns the square of the greatest change of velocity.
- `finish(m, constraint, sides)` keeps what the next step needs, and reports reactions.

A lasting kind also has `define(bodies)`, which gives a `Definition` for each of its constraints in a scene, and a table
of its own name for their parameters. CONTRIBUTING.md adds one.
"""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType

from numpy.typing import ArrayLike

from tachphys.constraints.contact import manifold
from tachphys.core.tables import CONTACT
from tachphys.device.language import inline
from tachphys.device.memory import Memory

LASTING: tuple[str, ...] = ()
"""The names of their modules in this package."""


@dataclass(frozen=True)
class Definition:
    """A constraint between the centres of two bodies. The first is rigid, and the second rigid or fixed."""

    body_a: int
    body_b: int
    parameters: Mapping[str, ArrayLike]
    """The columns of its row in the kind's own table."""
    collide: bool = True
    """Whether the two bodies still touch each other."""


def lasting_kind(name: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{name}")


@inline
def kinds_in(m: Memory) -> list[tuple[int, ModuleType]]:
    """Those that the scene has, each with its number in the column `kind`."""
    return [(CONTACT, manifold), *enumerate(map(lasting_kind, m.has.lasting), 1)]
