"""One [[body]] table."""

import itertools
import os
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, PlainValidator, model_validator

from tachphys.arrays import Floats
from tachphys.scene.parts import Damping, Friction, MotionKey, Oscillation, Pin, Repeat, read_friction
from tachphys.scene.rotations import unit_quaternion
from tachphys.scene.shapes import Plane, Shape, read_shape
from tachphys.scene.table import BadKey, Table, shown
from tachphys.scene.values import (
    ZERO,
    Amount,
    Amounts,
    Fraction,
    Length,
    NotNegative,
    Place,
    Positive,
    Quaternion,
    Triple,
    Vector,
    as_list,
    number_that,
    one_of,
    read_scale,
)

Kind = Literal["soft", "rigid", "fixed", "particles"]
Units = Literal["m", "cm", "mm", "in"]
UpAxis = Literal["y", "z"]
Material = Literal["neo-hookean", "corotated"]

KINDS: tuple[str, ...] = get_args(Kind)
KINDS_OF_KEY: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("velocity", "angular_velocity", "density", "mass", "force"), ("soft", "rigid", "particles")),
    **dict.fromkeys(("young", "poisson", "material", "damping", "self_contact", "pin"), ("soft",)),
    **dict.fromkeys(("inertia", "torque"), ("rigid",)),
    **dict.fromkeys(("motion", "oscillation", "surface_velocity"), ("fixed",)),
    "restitution": ("rigid", "particles", "fixed"),
    "rolling_friction": ("rigid", "fixed"),
    "radius": ("particles",),
}
"""The keys that only some kinds of body have."""
MESH_KEYS = ("units", "up", "scale")
EXCLUSIVE_KEYS = (("shape", "mesh"), ("density", "mass"), ("rotation", "orientation"))


def read_name(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise BadKey(f'must be text in quotes, such as "box", not {shown(value)}.')
    if "." in value:
        raise BadKey("must not hold a dot, which separates the parts of a key. Use _ or - instead.")
    if value in ("simulation", "solver"):
        raise BadKey(f"{value!r} is taken by the [{value}] table. Choose another name.")
    if not value.isprintable() and any(unicodedata.category(letter) in ("Cc", "Cs") for letter in value):
        raise BadKey("must not hold tabs, line breaks or other control characters.")
    return value


def _read_path(value: Any) -> Path:
    if not isinstance(value, str | os.PathLike) or not str(value).strip() or "\0" in str(value):
        raise BadKey(f"must be the path of a mesh file, in quotes, not {shown(value)}.")
    return Path(value).absolute()


_read_poisson = number_that(lambda x: -1 < x < 0.5, "above -1 and below 0.5 (try 0.49 for rubber)")


class Body(Table):
    """A body of a scene. It takes the keys of a [[body]] table, with dicts for nested tables; see docs/scenes.md."""

    name: Annotated[str, BeforeValidator(read_name)]
    kind: Annotated[Kind, one_of(KINDS)]
    shape: Annotated[Shape | None, PlainValidator(read_shape)] = None
    mesh: Annotated[Path, BeforeValidator(_read_path)] | None = None
    units: Annotated[Units, one_of(get_args(Units))] = "m"
    up: Annotated[UpAxis, one_of(get_args(UpAxis))] | None = None
    """None is the file's own: y for glTF, what a COLLADA file states, and else z."""
    scale: Annotated[Triple, BeforeValidator(read_scale)] = (1.0, 1.0, 1.0)
    resolution: Positive | None = None
    radius: Length | None = None
    position: Place = ZERO
    rotation: Vector | None = None
    orientation: Quaternion | None = None
    velocity: Vector = ZERO
    angular_velocity: Vector = ZERO
    density: Amount = 1000.0
    """Unused where `mass` is given."""
    mass: Amount | None = None
    inertia: Amounts | None = None
    young: Amount | None = None
    poisson: Annotated[float, BeforeValidator(_read_poisson)] = 0.3
    material: Annotated[Material, one_of(get_args(Material))] = "neo-hookean"
    damping: Damping | None = None
    """None is a light stiffness part, chosen from the body."""
    self_contact: bool = True
    friction: Annotated[Friction | None, BeforeValidator(read_friction)] = None
    """None is that of the body it touches."""
    rolling_friction: NotNegative = 0.0
    """In metres: the greatest torque against rolling and twisting, over the normal force."""
    restitution: Fraction = 0.0
    force: Vector = ZERO
    torque: Vector = ZERO
    pin: Annotated[tuple[Pin, ...], BeforeValidator(as_list)] = ()
    motion: Annotated[tuple[MotionKey, ...], BeforeValidator(as_list)] = ()
    oscillation: Oscillation | None = None
    surface_velocity: Vector = ZERO
    repeat: Repeat | None = None

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except BadKey as fault:
            name = keys.get("name")
            named = isinstance(name, str) and name.strip() and name.isprintable()
            raise BadKey(fault.problem, (str(name) if named else "body", *fault.path)) from None

    @property
    def quaternion(self) -> Floats:
        """(4,) w, x, y, z: the body-to-world rotation at time 0, from `rotation` or `orientation`."""
        return unit_quaternion(self.rotation, self.orientation)

    def copy_names(self) -> list[str]:
        """The names of the bodies that this table stands for."""
        return [f"{self.name}[{number}]" for number in range(self.repeat.copies)] if self.repeat else [self.name]

    def copies(self) -> list["Body"]:
        """The bodies that this table stands for, each with `repeat` None."""
        if self.repeat is None:
            return [self]
        dx, dy, dz = self.repeat.spacing
        cells = itertools.product(*map(range, reversed(self.repeat.count)))
        return [
            self._moved(name, (i * dx, j * dy, k * dz))
            for name, (k, j, i) in zip(self.copy_names(), cells, strict=True)
        ]

    def _moved(self, name: str, offset: Triple) -> "Body":
        def shifted(point: Triple) -> Triple:
            return (point[0] + offset[0], point[1] + offset[1], point[2] + offset[2])

        motion = tuple(
            key.model_copy(update={"position": shifted(key.position)}) if key.position else key for key in self.motion
        )
        return self.model_copy(
            update={"name": name, "position": shifted(self.position), "motion": motion, "repeat": None}
        )

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        self._check_keys_apply()
        self._check_required_keys()
        self._check_inertia()
        self._check_motion()
        return self

    def _check_keys_apply(self) -> None:
        # A key at its default value asks for nothing, so it is let through on any body.
        given = [key for key in _DEFAULTS if key in self.model_fields_set]
        changed = [key for key in given if getattr(self, key) != _DEFAULTS[key]]
        for key in changed:
            kinds = KINDS_OF_KEY.get(key, KINDS)
            if self.kind not in kinds:
                raise BadKey(not_for_kind(key, self.kind), (key,))
            if key in MESH_KEYS and self.mesh is None:
                raise BadKey("applies only to a mesh file. Remove it; a shape's sizes are in metres.", (key,))
        for first, second in EXCLUSIVE_KEYS:
            if all(key in given and getattr(self, key) is not None for key in (first, second)):
                raise BadKey(f"cannot be given together with {first}. Remove one of the two.", (second,))

    def _check_required_keys(self) -> None:
        if self.shape is None and self.mesh is None:
            raise BadKey('is required, or else mesh. Add, say, shape = { type = "sphere", radius = 0.1 }.', ("shape",))
        if isinstance(self.shape, Plane) and self.kind != "fixed":
            raise BadKey('a plane has no end and cannot move freely. Set kind = "fixed", or use a box.', ("shape",))
        if self.kind == "soft" and self.young is None:
            raise BadKey("is required for a soft body. Add Young's modulus in pascals, such as 1e5.", ("young",))
        if self.kind == "particles" and self.radius is None:
            raise BadKey("is required for particles. Add the grains' radius in metres.", ("radius",))

    def _check_inertia(self) -> None:
        if self.inertia is None:
            return
        least, middle, largest = sorted(self.inertia)
        # A thin plate is on the limit, and data sheets round its moments to three digits or so.
        if largest > 1.01 * (least + middle):
            problem = (
                f"no body has these moments: the largest ({largest:g}) exceeds the sum of the other two "
                f"({least + middle:g}). Correct them, or remove the key to have them computed."
            )
            raise BadKey(problem, ("inertia",))

    def _check_motion(self) -> None:
        for number, (before, key) in enumerate(itertools.pairwise(self.motion), start=1):
            if key.time <= before.time:
                problem = f"{key.time:g} s is not after the key before ({before.time:g} s). Put keys in order of time."
                raise BadKey(problem, ("motion", number, "time"))


_DEFAULTS = {key: field.default for key, field in Body.model_fields.items() if not field.is_required()}


def not_for_kind(key: str, kind: str) -> str:
    """Why a body of this kind cannot take this key."""
    kinds = " or ".join(f'"{name}"' for name in KINDS_OF_KEY[key])
    remedy = "Remove it, or change the kind."
    if kind == "fixed" and key in ("velocity", "angular_velocity"):
        remedy = "Drive a fixed body with motion, oscillation or surface_velocity."
    return f'applies only where kind is {kinds}, and this body is "{kind}". {remedy}'
