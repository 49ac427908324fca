"""One [[pair]] table: how two bodies meet, whatever each has of its own."""

from collections.abc import Iterable, Sequence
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


def check_pairs(pairs: Sequence[Pair], names: Iterable[str]) -> None:
    """`names` has those of the bodies, and of the tables that stand for their copies."""
    known = dict.fromkeys(map(plain, names)) if pairs else {}
    for number, pair in enumerate(pairs):
        for name in pair.bodies:
            if plain(name) not in known:
                raise BadKey(f"no body is called {name!r}. {suggest(name, known)}", ("pair", number, "bodies"))
