"""MuJoCo's tree of bodies as links, each held by one joint at most."""

from dataclasses import dataclass, field, replace
from typing import Any

from tachphys.errors import InputError
from tachphys.scene.body import Body
from tachphys.scene.robots.compiling import Compiled
from tachphys.scene.robots.description import WORLD, Link, Mount
from tachphys.scene.robots.geoms import Geoms
from tachphys.scene.robots.masses import Masses
from tachphys.scene.robots.poses import Pose, triple
from tachphys.scene.table import BadKey
from tachphys.scene.transmissions import UNBOUNDED


@dataclass
class Tree:
    links: list[Link] = field(default_factory=list)
    of_body: dict[int, int] = field(default_factory=lambda: {0: WORLD})
    """The link of each of MuJoCo's bodies, and below of each of its joints."""
    of_joint: dict[int, int] = field(default_factory=dict)
    solids: dict[int, list[int]] = field(default_factory=dict)
    """By link: the geoms that it collides with."""


def unique(name: str, taken: set[str]) -> str:
    """For what the file gives no name. It is added to `taken`."""
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def joint_names(compiled: Compiled) -> set[str]:
    return {*(compiled.name("joint", k) for k in range(compiled.model.njnt)), *compiled.extras.welds.values()}


def read_tree(compiled: Compiled, base: str | None) -> Tree:
    model, tree, geoms = compiled.model, Tree(), Geoms(compiled)
    mounts = _mounts(compiled, base)
    masses = Masses(model, [body for body, found in mounts.items() if found[0][1].type != "fixed"], compiled.notes)
    taken = {compiled.name("body", body) for body in range(1, model.nbody)} | joint_names(compiled)

    def add(name: str, parent: int, pose: Pose, mount: Mount, keys: dict[str, Any], own: list[int]) -> int:
        if mount.type == "weld":
            mount = replace(mount, name=compiled.extras.welds.get(name) or unique(f"{name}_weld", taken))
        try:
            body = Body(name="link", kind="fixed" if mount.type == "fixed" else "rigid", **keys)
        except BadKey as fault:
            raise InputError(f"the link {name!r}: {'.'.join(map(str, fault.path[1:]))}: {fault.problem}") from None
        tree.solids[len(tree.links)] = [geom for geom in own if geoms.collides(geom)]
        tree.links.append(Link(name, parent, pose, mount, body))
        return len(tree.links) - 1

    for body in range(model.nbody):
        name, own = compiled.name("body", body), geoms.of_body(body)
        planes = [geom for geom in own if geoms.type(geom) == "plane"]
        own = [geom for geom in own if geom not in planes]
        keys = geoms.shape_keys(own)
        if body == 0 and own:
            add(unique("world", taken), WORLD, Pose(), Mount("fixed"), keys, own)
        elif body:
            link = tree.of_body[int(model.body_parentid[body])]
            pose = Pose.of(model.body_pos[body], model.body_quat[body])
            *before, (last, mount) = mounts[body]
            for joint, between in before:
                shapeless = {"parts": [], **masses.stand_in()}
                link = tree.of_joint[joint] = add(
                    unique(f"{between.name}_link", taken), link, pose, between, shapeless, []
                )
                pose = Pose()
            if name in compiled.extras.friction:
                keys["friction"] = compiled.extras.friction[name]
            if mount.type != "fixed":
                keys |= masses.keys(body, name)
            link = tree.of_body[body] = add(name, link, pose, mount, keys, own)
            tree.links[link] = replace(tree.links[link], gravcomp=float(model.body_gravcomp[body]))
            if last is not None:
                tree.of_joint[last] = link
        # A plane is a body of its own, since it cannot be a part.
        for geom in planes:
            if body and mounts[body][0][1].type != "fixed":
                raise InputError(f"the link {name!r} has a plane, and so cannot be free.")
            if geoms.collides(geom):
                keys = {"shape": {"type": "plane"}, **geoms.contact_keys(geom)}
                plane = unique(model.geom(geom).name or "floor", taken)
                add(plane, tree.of_body[body], geoms.pose(geom), Mount("fixed"), keys, [geom])
            else:
                compiled.notes.unused("planes that touch nothing")
    if not tree.links:
        raise InputError("it has no bodies. If it is meant to be included by another file, give that one.")
    return tree


def _mounts(compiled: Compiled, base: str | None) -> dict[int, list[tuple[Any, Mount]]]:
    """For each body, in order: MuJoCo's joint or None, and the mount that stands for it."""
    model, mounts = compiled.model, dict[int, list[tuple[Any, Mount]]]()
    bases = _bases(compiled, base)
    for body in range(1, model.nbody):
        name, parent = compiled.name("body", body), int(model.body_parentid[body])
        joints = range(model.body_jntadr[body], model.body_jntadr[body] + model.body_jntnum[body])
        if body in bases:
            mounts[body] = [(None, Mount("free" if base == "free" else "fixed"))]
        elif name in compiled.extras.floating:
            mounts[body] = [(None, Mount("free"))]
        elif joints:
            mounts[body] = [(joint, _mount(compiled, joint)) for joint in joints]
        else:
            mounts[body] = [(None, Mount("weld" if parent and mounts[parent][0][1].type != "fixed" else "fixed"))]
            if model.body_mocapid[body] >= 0:
                compiled.notes.add("these mocap bodies stay where the file puts them: {}.", name)
    return mounts


def _bases(compiled: Compiled, base: str | None) -> list[int]:
    """The bodies that `base` is about. A file may also hold loose objects and furniture, which have no joints."""
    model = compiled.model
    if base is None:
        return []
    roots = [body for body in range(1, model.nbody) if model.body_parentid[body] == 0 and model.body_mocapid[body] < 0]
    joints = [(int(model.jnt_bodyid[k]), compiled.word("mjtJoint", model.jnt_type[k])) for k in range(model.njnt)]
    jointed = {body for body, kind in joints if kind != "free"}
    roots = [root for root in roots if root in {model.body_rootid[body] for body in jointed}] or roots
    if base == "free" and roots and jointed.issuperset(roots):
        name = compiled.name("body", roots[0])
        raise BadKey(f"cannot be free, as the file joins {name!r} to the world by a joint. Remove this key.", ("base",))
    return [root for root in roots if root not in jointed]


def _mount(compiled: Compiled, joint: int) -> Mount:
    model, name = compiled.model, compiled.name("joint", joint)
    kind: Any = compiled.word("mjtJoint", model.jnt_type[joint]).replace("slide", "slider")
    place, freedom = model.jnt_qposadr[joint], model.jnt_dofadr[joint]
    is_passive = not compiled.disables("passive")
    laws = {
        "friction": model.dof_frictionloss[freedom] * is_enforced(compiled, "frictionloss"),
        "damping": model.dof_damping[freedom] * (is_passive and not compiled.disables("damper")),
        "armature": model.dof_armature[freedom],
        "stiffness": model.jnt_stiffness[joint] * (is_passive and not compiled.disables("spring")),
    }
    if min(laws.values()) < 0:
        raise InputError(f"the joint {name!r} has a negative {min(laws, key=laws.__getitem__)}. Correct it.")
    if kind == "free":
        if any(laws.values()):
            compiled.notes.add("a free joint's damping, armature, friction and spring are ignored: {}.", name)
        return Mount("free", name)
    is_limited = model.jnt_limited[joint] and is_enforced(compiled, "limit")
    least, most = model.jnt_range[joint].tolist() if is_limited else UNBOUNDED
    least = min(least, 0.0) if kind == "ball" else least
    max_force = compiled.extras.max_force.get(name)
    if model.jnt_actfrclimited[joint]:
        max_force = float(abs(model.jnt_actfrcrange[joint]).min())
    return Mount(
        kind,
        name,
        triple(model.jnt_pos[joint]),
        triple(model.jnt_axis[joint]),
        reference=0.0 if kind == "ball" else float(model.qpos0[place]),
        limits=(least, most),
        rest=0.0 if kind == "ball" else float(model.qpos_spring[place]),
        max_force=max_force,
        max_speed=compiled.extras.max_speed.get(name),
        **{key: float(value) for key, value in laws.items()},
    )


def is_enforced(compiled: Compiled, constraint: str) -> bool:
    return not (compiled.disables("constraint") or compiled.disables(constraint))
