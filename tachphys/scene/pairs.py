"""One [[pair]] table: how two bodies meet, whatever each has of its own."""

from collections.abc import Mapping, Sequence, Set
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from tachphys.scene.names import plain
from tachphys.scene.parts import Friction, read_friction
from tachphys.scene.table import BadKey, Table, shown, suggest
from tachphys.scene.values import Fraction, NotNegative

CONTACT_KEYS = ("friction", "restitution", "rolling_friction")
"""What a body, a part and a pair may each say of a contact."""


def _read_two_names(value: Any) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or len(value) != 2 or not all(isinstance(name, str) for name in value):
        raise BadKey(f'must be the names of two bodies, such as ["box", "floor"], not {shown(value)}.')
    return tuple(value)


class Pair(Table):
    """A pair of a scene. It takes the keys of a [[pair]] table; see docs/scenes.md. What is None is left as it was."""

    bodies: Annotated[tuple[str, str], BeforeValidator(_read_two_names)]
    friction: Annotated[Friction | None, BeforeValidator(read_friction)] = None
    restitution: Fraction | None = None
    rolling_friction: NotNegative | None = None
    collide: bool | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.collide is None and all(getattr(self, key) is None for key in CONTACT_KEYS):
            raise BadKey("changes nothing. Add friction, restitution, rolling_friction or collide.")
        return self


def check_pairs(pairs: Sequence[Pair], kinds: Mapping[str, str], names: Set[str]) -> None:
    """`kinds` has each body's kind by name. `names` also has those of the tables that stand for their copies."""
    for number, pair in enumerate(pairs):
        for name in pair.bodies:
            if plain(name) not in names:
                raise BadKey(f"no body is called {name!r}. {suggest(name, sorted(names))}", ("pair", number, "bodies"))
        if pair.bodies[0] == pair.bodies[1] and kinds.get(pair.bodies[0]) in ("rigid", "fixed"):
            problem = f"{pair.bodies[0]!r} is one solid, which never touches itself. Name another body, or add repeat."
            raise BadKey(problem, ("pair", number, "bodies"))
