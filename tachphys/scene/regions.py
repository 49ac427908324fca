"""One [[region]] table: a box that counts what is in it, and may remove it."""

from collections.abc import Sequence, Set
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from tachphys.scene.body import read_name
from tachphys.scene.names import plain
from tachphys.scene.table import BadKey, Table, reading_named
from tachphys.scene.values import Triple, list_of, read_real

_Corner = Annotated[Triple, BeforeValidator(list_of(3, read_real))]


class Region(Table):
    """A region of a scene. It takes the keys of a [[region]] table; see docs/scenes.md."""

    name: Annotated[str, BeforeValidator(read_name)]
    min: _Corner
    """In world axes. Either corner may be infinite."""
    max: _Corner
    remove: bool = False

    def __init__(self, /, **keys: Any) -> None:
        with reading_named(keys, "region"):
            super().__init__(**keys)

    @model_validator(mode="after")
    def _has_a_volume(self) -> Self:
        for axis, low, high in zip("xyz", self.min, self.max, strict=True):
            if low > high:
                raise BadKey(f"is above max along {axis} ({low:g} > {high:g}). Swap the two.", ("min",))
            if low == high:
                raise BadKey(f"equals max along {axis}, so nothing can be inside. Move them apart.", ("min",))
        return self


def check_regions(regions: Sequence[Region], taken: Set[str]) -> None:
    """`taken` has the names of the bodies, joints and robots."""
    seen: set[str] = set()
    for region in regions:
        if (name := plain(region.name)) in taken or name in seen:
            owner = "another region" if name in seen else "a body, joint or robot"
            raise BadKey(f"duplicate name: {owner} is already called {region.name!r}.", (region.name, "name"))
        seen.add(name)
