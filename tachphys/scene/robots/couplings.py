"""MuJoCo's equalities, tendons and actuators, as loops and transmissions."""

from collections import Counter
from dataclasses import replace
from typing import Any

from tachphys.scene.robots.compiling import Compiled
from tachphys.scene.robots.description import WORLD, Loop
from tachphys.scene.robots.links import Tree, is_enforced, joint_names, unique
from tachphys.scene.robots.poses import Pose, triple, turn
from tachphys.scene.transmissions import UNBOUNDED, Actuator, Coupling, Tendon, Terms

_POLYNOMIALS = (
    "jnt_stiffnesspoly",
    "dof_dampingpoly",
    "tendon_stiffnesspoly",
    "tendon_dampingpoly",
    "actuator_dampingpoly",
)


def read_equalities(compiled: Compiled, tree: Tree) -> tuple[list[Loop], list[Coupling]]:
    model, loops, couplings = compiled.model, list[Loop](), list[Coupling]()
    taken = joint_names(compiled) | {name for link in tree.links for name in (link.name, link.mount.name)}
    for k in range(model.neq if is_enforced(compiled, "equality") else 0):
        kind, name = compiled.word("mjtEq", model.eq_type[k]), unique(compiled.name("equality", k), taken)
        if not model.eq_active0[k]:
            compiled.notes.add("these equalities are not active, and are left out: {}.", name)
        elif kind in ("connect", "weld"):
            loops += _loop(compiled, tree, k, name, kind)
        elif kind in ("joint", "tendon") and (coupling := _coupling(compiled, k, name, kind)):
            couplings.append(coupling)
        else:
            compiled.notes.add(
                "equalities of flexes and spatial tendons are not supported, and are left out: {}.", name
            )
    return loops, couplings


def _loop(compiled: Compiled, tree: Tree, k: int, name: str, kind: str) -> list[Loop]:
    model, data = compiled.model, compiled.model.eq_data[k]
    ends = [int(model.eq_obj1id[k]), int(model.eq_obj2id[k])]
    if compiled.word("mjtObj", model.eq_objtype[k]) == "site":
        frames = [Pose.of(model.site_pos[site], model.site_quat[site]) for site in ends]
        ends = [int(model.site_bodyid[site]) for site in ends]
    elif kind == "connect":
        frames = [Pose(triple(data[:3])), Pose(triple(data[3:6]))]
    else:
        frames = [Pose(triple(data[3:6]), turn(data[6:10])), Pose(triple(data[:3]))]
    sides = [(tree.of_body[body], frame) for body, frame in zip(ends, frames, strict=True)]
    moving = [side for side in sides if side[0] != WORLD and tree.links[side[0]].mount.type != "fixed"]
    if not moving or sides[0][0] == sides[1][0]:
        return []
    (child, on_child), (parent, on_parent) = sides if sides[0] in moving else sides[::-1]
    # The last number of a weld scales its torque.
    return [Loop(name, "weld" if kind == "weld" and data[10] else "ball", parent, child, on_parent, on_child)]


def _coupling(compiled: Compiled, k: int, name: str, kind: str) -> Coupling | None:
    """MuJoCo's is y − y₀ = a + b (x − x₀) + …, between two joints or two tendons."""
    model = compiled.model
    length, ratio, *higher = model.eq_data[k][:5].tolist()
    terms: list[tuple[str, float]] = []
    for index, weight in ((int(model.eq_obj1id[k]), 1.0), (int(model.eq_obj2id[k]), -ratio)):
        if index < 0:
            higher = []
        elif kind == "joint":
            terms.append((compiled.name("joint", index), weight))
            length += weight * float(model.qpos0[model.jnt_qposadr[index]])
        elif found := _terms(compiled, index):
            terms += [(joint, weight * share) for joint, share in found]
            length += weight * float(model.tendon_length0[index])
        else:
            return None
    if any(higher):
        compiled.notes.add("only the constant and linear terms of these equalities' polycoef are kept: {}.", name)
    return Coupling(name, tuple(terms), length)


def _terms(compiled: Compiled, tendon: int) -> Terms:
    """Empty for a spatial tendon."""
    model = compiled.model
    wraps = range(model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon])
    if any(compiled.word("mjtWrap", model.wrap_type[k]) != "joint" for k in wraps):
        return ()
    return tuple((compiled.name("joint", int(model.wrap_objid[k])), float(model.wrap_prm[k])) for k in wraps)


def read_tendons(compiled: Compiled) -> list[Tendon]:
    """Those that do something of their own."""
    model, tendons = compiled.model, []
    if any(getattr(model, column).any() for column in _POLYNOMIALS if hasattr(model, column)):
        compiled.notes.unused("the higher terms of stiffness and damping")
    is_passive = not compiled.disables("passive")
    for k in range(model.ntendon):
        name, (rest, slack_until) = compiled.name("tendon", k), model.tendon_lengthspring[k].tolist()
        if not (terms := _terms(compiled, k)):
            compiled.notes.add("spatial tendons are not supported, and are left out: {}.", name)
            continue
        stiffness = float(model.tendon_stiffness[k] * (is_passive and not compiled.disables("spring")))
        if stiffness and rest != slack_until:
            compiled.notes.add(
                "these tendons' springs are at rest in the middle of springlength, and never slack: {}.", name
            )
        tendon = Tendon(
            name,
            terms,
            _range(model.tendon_limited[k] and is_enforced(compiled, "limit"), model.tendon_range[k]),
            friction=float(model.tendon_frictionloss[k] * is_enforced(compiled, "frictionloss")),
            damping=float(model.tendon_damping[k] * (is_passive and not compiled.disables("damper"))),
            armature=_entry(model, "tendon_armature", k),
            stiffness=stiffness,
            rest=(rest + slack_until) / 2 if stiffness else 0.0,
        )
        if tendon != Tendon(name, terms):
            tendons.append(tendon)
    return tendons


def read_actuators(compiled: Compiled) -> tuple[list[Actuator | Tendon], dict[str, str]]:
    """Also gives those that are left out, and why."""
    model, left_out = compiled.model, dict[str, str]()
    found: list[Actuator | Tendon] = []
    targets = [
        ("tendon" if compiled.word("mjtTrn", kind) == "tendon" else "jnt", int(ids[0]))
        for kind, ids in zip(model.actuator_trntype, model.actuator_trnid, strict=True)
    ]
    sharing = Counter(targets)
    for k, (table, target) in enumerate(targets):
        name = compiled.name("actuator", k)
        if reason := _unsupported(compiled, k, target):
            left_out[name] = reason
            compiled.notes.add(f"actuators {reason} are left out: {{}}.", name)
            continue
        if compiled.word("mjtDyn", model.actuator_dyntype[k]) != "none":
            compiled.notes.add("these actuators follow their controls at once, without their filters: {}.", name)
        control, output = control_index(model, k), int(_entry(model, "actuator_outadr", k, k))
        gear = float(model.actuator_gear[output][0])
        terms = _terms(compiled, target) if table == "tendon" else ((compiled.name("joint", target), 1.0),)
        terms = tuple((joint, gear * weight) for joint, weight in terms)
        is_biased = compiled.word("mjtBias", model.actuator_biastype[k]) == "affine"
        bias, per_length, per_speed = model.actuator_biasprm[k][:3].tolist() if is_biased else (0.0, 0.0, 0.0)
        is_clamped = model.actuator_ctrllimited[control] and not compiled.disables("clampctrl")
        actuator = Actuator(
            name,
            terms,
            gain=float(model.actuator_gainprm[k][0]),
            bias=bias,
            stiffness=0.0 - per_length,
            damping=0.0 - per_speed,
            control_range=_range(is_clamped, model.actuator_ctrlrange[control]),
            force_range=_range(model.actuator_forcelimited[k], model.actuator_forcerange[k]),
        )
        if gear and _entry(model, f"{table}_actfrclimited", target):
            if sharing[table, target] > 1:
                compiled.notes.add("actuatorfrcrange bounds each of these actuators, and not their sum: {}.", name)
            least, most = sorted((getattr(model, f"{table}_actfrcrange")[target] / gear).tolist())
            low, high = (min(max(bound, least), most) for bound in actuator.force_range)
            actuator = replace(actuator, force_range=(low, high))
        if table == "tendon" and any(model.jnt_actfrclimited[model.joint(joint).id] for joint, _ in terms):
            compiled.notes.add("the actuatorfrcrange of joints does not bound these actuators on tendons: {}.", name)
        found.append(actuator)
        damping, armature = _entry(model, "actuator_damping", k), _entry(model, "actuator_armature", k)
        if damping or armature:
            found.append(Tendon(f"{name} rotor", terms, damping=damping, armature=armature))
    return found, left_out


def _unsupported(compiled: Compiled, k: int, target: int) -> str | None:
    model = compiled.model
    transmission = compiled.word("mjtTrn", model.actuator_trntype[k])
    if compiled.disables("actuation") or model.opt.disableactuator >> min(max(model.actuator_group[k], 0), 31) & 1:
        return "that the file disables"
    if transmission not in ("joint", "jointinparent", "tendon"):
        return f"that act on a {transmission}"
    if transmission == "tendon" and not _terms(compiled, target):
        return "on spatial tendons"
    if transmission != "tendon" and (kind := compiled.word("mjtJoint", model.jnt_type[target])) in ("ball", "free"):
        return f"on {kind} joints"
    if model.actuator_plugin[k] >= 0:
        return "that are plugins"
    for enumeration, key, known in (
        ("mjtDyn", "dyntype", ("none", "filter", "filterexact")),
        ("mjtGain", "gaintype", ("fixed",)),
        ("mjtBias", "biastype", ("none", "affine")),
    ):
        if (kind := compiled.word(enumeration, getattr(model, f"actuator_{key}")[k])) not in known:
            return f"with the {key} {kind}"
    if compiled.word("mjtBias", model.actuator_biastype[k]) == "affine" and model.actuator_biasprm[k][1:3].max() > 0:
        return "with a negative stiffness or damping"
    return None


def control_index(model: Any, actuator: int) -> int:
    return int(_entry(model, "actuator_ctrladr", actuator, actuator))


def _entry(model: Any, column: str, row: int, default: float = 0.0) -> float:
    """Of a column that older versions of MuJoCo lack."""
    return float(getattr(model, column)[row]) if hasattr(model, column) else default


def _range(is_limited: object, bounds: Any) -> tuple[float, float]:
    return (float(bounds[0]), float(bounds[1])) if is_limited else UNBOUNDED
