"""The small tables inside a [[robot]], which go by the names in its file."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator

from tachphys.scene.names import plain
from tachphys.scene.parts import Friction, read_friction
from tachphys.scene.table import BadKey, Table, reading_key, shown
from tachphys.scene.values import (
    Amount,
    Fraction,
    NotNegative,
    Number,
    Vector,
    list_of,
    read_number,
    read_quaternion,
    read_real,
    read_vector,
)

_Value = TypeVar("_Value")
_Table = TypeVar("_Table", bound=Table)
KEYFRAME = "keyframe"
"""In a pose that is a table, this key may name the keyframe that its other keys change."""


class ByName(dict[str, _Value]):
    """Treat it as read-only. It has a hash, as the rest of a scene does."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


class LinkKeys(Table):
    """What a scene may change of a link, with a body's meanings. What is None is as the file has it."""

    friction: Annotated[Friction | None, BeforeValidator(read_friction)] = None
    rolling_friction: NotNegative | None = None
    restitution: Fraction | None = None
    mass: Amount | None = None
    """The inertia changes in proportion."""
    force: Vector | None = None
    torque: Vector | None = None


class SpringKeys(Table):
    stiffness: NotNegative | None = None
    rest: Number | None = None


class JointKeys(Table):
    """Likewise of a joint."""

    limits: Annotated[tuple[float, float], BeforeValidator(list_of(2, read_real))] | None = None
    friction: NotNegative | None = None
    damping: NotNegative | None = None
    armature: NotNegative | None = None
    spring: SpringKeys | None = None


def given_keys(table: Table) -> dict[str, Any]:
    return {key: value for key, value in table if value is not None}


def by_name(read: Callable[[Any], _Value], example: str) -> Callable[[Any], ByName[_Value]]:
    def read_all(value: Any) -> ByName[_Value]:
        if not isinstance(value, Mapping):
            raise BadKey(f"must be a table of names from the robot's file, such as {example}, not {shown(value)}.")
        found = ByName[_Value]()
        for name, entry in value.items():
            with reading_key(str(name)):
                found[plain(str(name))] = read(entry)
        return found

    return read_all


def table_of(kind: type[_Table]) -> Callable[[Any], _Table]:
    def read(value: Any) -> _Table:
        if isinstance(value, kind):
            return value
        if not isinstance(value, Mapping):
            raise BadKey(f"must be a table, such as {{ key = value }}, not {shown(value)}.")
        return kind(**value)

    return read


def read_pose(value: Any) -> str | ByName[Any]:
    def read(entry: Any) -> Any:
        if isinstance(entry, list | tuple) or getattr(entry, "shape", None):
            return read_quaternion(entry) if len(entry) == 4 else read_vector(entry)
        return read_number(entry)

    if isinstance(value, str):
        return value
    keyframe = (
        {KEYFRAME: value[KEYFRAME]} if isinstance(value, Mapping) and isinstance(value.get(KEYFRAME), str) else {}
    )
    others = {key: entry for key, entry in value.items() if key not in keyframe} if keyframe else value
    return ByName(keyframe | by_name(read, "{ elbow = 45 }")(others))
