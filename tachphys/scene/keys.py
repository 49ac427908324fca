"""Which table a dotted key is about: a body, joint, robot or region by its name, or a pair by its number."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tachphys.scene.body import Body
from tachphys.scene.joints import Joint, Motor
from tachphys.scene.names import plain
from tachphys.scene.reading import listed_tables
from tachphys.scene.regions import Region
from tachphys.scene.robots.keys import KEYFRAME, JointKeys, LinkKeys
from tachphys.scene.robots.robot import Robot
from tachphys.scene.table import BadKey, suggest

_SETTINGS = ("simulation", "solver")
_NAMED = ("body", "joint", "robot", "region")
_KEYS = {"body": Body.model_fields, "joint": Joint.model_fields, "region": Region.model_fields}
_OF_EACH = {"motors": Motor.model_fields, "links": LinkKeys.model_fields, "joints": JointKeys.model_fields}
_BY_NAME = ("pose", "controls", *_OF_EACH)
"""A robot's keys that hold a table of the names in its file, which keep their dots."""


@dataclass(frozen=True, eq=False)
class Key:
    kind: str
    """The table's name in a file, such as "solver" or "joint"."""
    table: dict[str, Any]
    path: tuple[str, ...]
    """What the key calls the table, such as "jaw" or "pair.0", and then the way into it."""

    @property
    def place_of_motor(self) -> int | None:
        """Which part of `path` is a motor, if one is."""
        return {("joint", "motor"): 1, ("robot", "motors"): 2}.get((self.kind, self.path[1]))


def split_key(key: str) -> tuple[str, ...]:
    """A table's name, and the parts after it. `pair.` means a pair only before a number."""
    first, *parts = key.split(".")
    if first == "pair" and parts and parts[0].isascii() and parts[0].isdigit():
        return (f"pair.{parts[0].lstrip('0') or 0}", *parts[1:])
    return (first, *parts)


def find_key(tables: dict[str, Any], key: str) -> Key:
    """In the tables of a file that has not been validated yet. The next pair, or a table of settings, may be added."""
    path = split_key(key)
    if len(path) < 2 or not all(path):
        problem = "is not a key that can be set. Name a table and a key, as in simulation.dt or BODY.friction."
        raise BadKey(problem, (key,))
    name = plain(path[0])
    if name in _SETTINGS:
        return Key(name, tables.setdefault(name, {}), path)
    if name.startswith("pair."):
        return Key("pair", _pair(tables, path), path)
    named = {plain(str(table.get("name"))): (kind, table) for kind in _NAMED for table in listed_tables(tables, kind)}
    if name in named:
        kind, table = named[name]
        if kind == "robot":
            if path[1] == "pose" and len(path) > 2 and isinstance(table.get("pose"), str):
                table["pose"] = {KEYFRAME: table["pose"]}
            return Key(kind, table, _with_whole_name(table, path))
        if path[1] not in _KEYS[kind]:
            raise BadKey(f"unknown key. {suggest(path[1], _KEYS[kind])}", path[:2])
        return Key(kind, table, path)
    robots = [other for other, (kind, _) in named.items() if kind == "robot" and name.startswith(f"{other}/")]
    if robots:
        robot = max(robots, key=len)
        return Key(
            "robot", named[robot][1], _piece_of_robot(named[robot][1], robot, (name[len(robot) + 1 :], *path[1:]), key)
        )
    if name == "pair":
        raise BadKey(f"pairs go by number, from 0, as in pair.0.{path[-1]}.", path)
    kinds = " or ".join(kind for kind in _NAMED if kind == "body" or listed_tables(tables, kind))
    raise BadKey(f"no {kinds} is called {name!r}. {suggest(name, [*_SETTINGS, *named])}", path)


def _pair(tables: dict[str, Any], path: tuple[str, ...]) -> dict[str, Any]:
    pairs = listed_tables(tables, "pair")
    by_name = {f"pair.{number}": pair for number, pair in enumerate(pairs)}
    if path[0] in by_name:
        return by_name[path[0]]
    if path[0] != f"pair.{len(pairs)}" or path[1] != "bodies":
        known = f"The scene has {len(pairs)}, numbered from 0." if pairs else "The scene has none."
        raise BadKey(f"no such pair. {known} To add one, first set pair.{len(pairs)}.bodies.", path[:1])
    added: dict[str, Any] = {}
    tables["pair"] = [*pairs, added]
    return added


def _with_whole_name(robot: Mapping[str, Any], path: tuple[str, ...]) -> tuple[str, ...]:
    """("arm", "motors", "wrist", "1", "force") becomes ("arm", "motors", "wrist.1", "force")."""
    if path[1] not in _BY_NAME or len(path) < 4:
        return path
    given = robot.get(path[1])
    names = given if isinstance(given, Mapping) else {}

    def ends_a_name(end: int) -> bool:
        name = ".".join(path[2:end])
        if path[1] in _OF_EACH:
            return name in names if end == len(path) else path[end] in _OF_EACH[path[1]]
        # Only a schedule has parts, and they are numbers.
        return name in names and (end == len(path) or (isinstance(names[name], list) and path[end].isdigit()))

    end = next((end for end in range(len(path), 2, -1) if ends_a_name(end)), len(path))
    return (*path[:2], ".".join(path[2:end]), *path[end:])


def _piece_of_robot(table: Mapping[str, Any], robot: str, parts: tuple[str, ...], key: str) -> tuple[str, ...]:
    """arm/wrist.motor.force is arm.motors.wrist.force, and arm/wrist.damping is arm.joints.wrist.damping."""
    if "motor" in parts[1:]:
        place = len(parts) - 1 - parts[::-1].index("motor")
        return (robot, "motors", ".".join(parts[:place]), *parts[place + 1 :])
    description = Robot._described(table)
    names = {"links": [link.name for link in description.links], "joints": list(description.joints())}
    for end in range(len(parts) - 1, 0, -1):
        name, kinds = ".".join(parts[:end]), [kind for kind in names if ".".join(parts[:end]) in names[kind]]
        fitting = [kind for kind in kinds if parts[end] in _OF_EACH[kind]]
        if len(fitting) == 1:
            return (robot, fitting[0], name, *parts[end:])
        if fitting:
            spellings = " or ".join(".".join((robot, kind, *parts)) for kind in fitting)
            raise BadKey(f"a link and a joint are both called {name!r}. Set {spellings}.", (key,))
        if kinds:
            known = [each for kind in kinds for each in _OF_EACH[kind]] + ["motor"] * ("joints" in kinds)
            problem = f"cannot be set on a robot's {kinds[0][:-1]}. {suggest(parts[end], known)}"
            raise BadKey(f"{problem} To move it, set {robot}.pose.JOINT or {robot}.position.", (key,))
    known = [*names["links"], *names["joints"]]
    raise BadKey(f"the robot has no link or moving joint called {parts[0]!r}. {suggest(parts[0], known)}", (key,))
