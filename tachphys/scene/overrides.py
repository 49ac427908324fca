"""Changes to a scene's tables by dotted key, as in --set torus.position.z=0.3."""

import copy
import tomllib
from collections.abc import Mapping
from typing import Any

from tachphys.scene.body import KINDS, KINDS_OF_KEY, Body
from tachphys.scene.forms import EXCLUSIVE_KEYS, MESH_KEYS
from tachphys.scene.names import plain
from tachphys.scene.reading import body_tables
from tachphys.scene.settings import SimulationSettings
from tachphys.scene.table import BadKey, KeyPath, shown, suggest
from tachphys.scene.values import read_choice

_VECTOR_KEYS = ("position", "rotation", "velocity", "angular_velocity", "force", "torque", "surface_velocity")
_STARTING_VALUES: dict[str, Any] = {
    **{key: [0.0, 0.0, 0.0] for key in (*_VECTOR_KEYS, "amplitude", "spacing")},
    "gravity": list(SimulationSettings.model_fields["gravity"].default),
    "orientation": [1.0, 0.0, 0.0, 0.0],
    "scale": [1.0, 1.0, 1.0],
    "count": [1, 1, 1],
    "motion": [],
    "pin": [],
}
"""What a key that the scene leaves out holds, when one of its parts is set."""


def parse_value(text: str) -> Any:
    """TOML, or else a bare word."""
    try:
        parsed = tomllib.loads(f"value = {text}")
    except (ValueError, RecursionError):
        return text.strip()
    return parsed["value"] if len(parsed) == 1 else text.strip()


def apply_overrides(tables: dict[str, Any], overrides: Mapping[str, Any]) -> None:
    """Changes the tables of a file in place. They are validated afterwards, which finds unknown keys and bad values."""
    for key, value in overrides.items():
        path = tuple(key.split("."))
        if len(path) < 2 or not all(path):
            problem = "is not a key that can be set. Name a table and a key, as in simulation.dt or BODY.friction."
            raise BadKey(problem, (key,))
        if path[0] in ("simulation", "solver"):
            table = tables.setdefault(path[0], {})
        else:
            table = _find_body(tables, path)
            explicit = {other.split(".")[1] for other in overrides if other.startswith(f"{path[0]}.")}
            for replaced in _replaced_keys(table, path, value) - explicit:
                table.pop(replaced, None)
        _assign(table, path, 1, copy.deepcopy(value))


def _find_body(tables: dict[str, Any], path: tuple[str, ...]) -> dict[str, Any]:
    bodies = {plain(str(body.get("name"))): body for body in body_tables(tables)}
    name = plain(path[0])
    if name not in bodies:
        raise BadKey(f"no body is called {name!r}. {suggest(name, ['simulation', 'solver', *bodies])}", path)
    if path[1] not in Body.model_fields:
        raise BadKey(f"unknown key. {suggest(path[1], Body.model_fields)}", path[:2])
    return bodies[name]


def _replaced_keys(body: dict[str, Any], path: tuple[str, ...], value: Any) -> set[str]:
    """The keys of the file that this override makes meaningless: density, when mass is set, and the like."""
    key = path[1]
    if key == "kind":
        try:
            kind = read_choice(value, KINDS)
        except BadKey:
            return set()
        return {other for other, kinds in KINDS_OF_KEY.items() if kind not in kinds}
    replaced = {other for pair in EXCLUSIVE_KEYS if key in pair for other in pair if other != key and other in body}
    if replaced and len(path) > 2:
        raise BadKey(f"cannot be set in part, as this body has {replaced.pop()} instead. Set all of {key}.", path)
    return replaced | set(MESH_KEYS) if key == "shape" else replaced


def _assign(container: Any, path: tuple[str, ...], depth: int, value: Any) -> None:
    part = path[depth]
    slot: Any = part
    if isinstance(container, list):
        slot = _index(container, part, path[: depth + 1])
        if slot == len(container):
            container.append({})
    elif not isinstance(container, dict):
        raise BadKey(f"holds {shown(container)}, which has no part {part!r}. Set the whole value.", path[:depth])
    if depth == len(path) - 1:
        container[slot] = value
        return
    current = container.get(slot) if isinstance(container, dict) else container[slot]
    container[slot] = _with_parts(part, current)
    _assign(container[slot], path, depth + 1, value)


def _with_parts(key: str, value: Any) -> Any:
    """A key's value, spelt so that one part of it can be changed."""
    if value is None:
        return copy.copy(_STARTING_VALUES.get(key, {}))
    if isinstance(value, int | float | str):
        return {"friction": {"static": value, "kinetic": value}, "scale": [value] * 3}.get(key, value)
    if key in ("motion", "pin") and isinstance(value, dict):
        return [value]
    return list(value) if isinstance(value, tuple) else value


def _index(items: list[Any], part: str, path: KeyPath) -> int:
    """Vectors go by axis or number. A list of tables goes by number, and grows by its next one."""
    if path[-2] in ("motion", "pin"):
        indices = {str(number): number for number in range(len(items) + 1)}
    else:
        axes = "wxyz" if path[-2] == "orientation" else "xyz"
        indices = dict(zip(axes, range(len(items)), strict=False)) | {str(n): n for n in range(len(items))}
    if part not in indices:
        raise BadKey(f"no such part. {suggest('', indices)}", path)
    return indices[part]
