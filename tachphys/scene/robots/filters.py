"""Which links of one file touch each other, and with what friction, by MuJoCo's rules."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tachphys.scene.pairs import Pair
from tachphys.scene.robots.compiling import Compiled
from tachphys.scene.robots.description import WORLD, Loop, Setting
from tachphys.scene.robots.links import Tree, is_enforced

_TOUCHING, _OVERLAPPING = 1e-6, -1e-5
"""In metres. Links of a URDF that are nearer than the first never collide. An MJCF's author has chosen filters with
MuJoCo's contact in mind, and a lid may rest on its box, so its links must overlap by the second."""


def read_pairs(compiled: Compiled, tree: Tree, loops: Sequence[Loop], start: Sequence[Setting]) -> list[Pair]:
    """`start` is where the joints are if a scene gives no pose."""
    model, links = compiled.model, tree.links
    rules, overlaps = _Rules(compiled, tree), _Overlaps(compiled, tree, start)
    joined = {(link.parent, k) for k, link in enumerate(links) if link.mount.type not in ("free", "fixed")}
    joined |= {(min(loop.parent, loop.child), max(loop.parent, loop.child)) for loop in loops}
    pairs = []
    for a, b in itertools.combinations([k for k, geoms in tree.solids.items() if geoms], 2):
        if links[a].mount.type == links[b].mount.type == "fixed":
            continue
        names, both = (links[a].name, links[b].name), f"{links[a].name} and {links[b].name}"
        meeting = rules.meeting(a, b)
        if meeting and rules.mechanism[a] == rules.mechanism[b] and any(overlaps.touch(*geoms) for geoms in meeting):
            compiled.notes.add(
                "these links touch at the zero pose, and so pass through each other unless a [[pair]] says "
                "collide = true: {}.",
                both,
            )
            meeting = {}
        if not meeting:
            pairs += [] if (a, b) in joined else [Pair(bodies=names, collide=False)]
            continue
        if len(meeting) < len(tree.solids[a]) * len(tree.solids[b]):
            compiled.notes.add("links collide as wholes, though the file lets only some geoms of these meet: {}.", both)
        keys: dict[str, Any] = {"collide": True} if (a, b) in joined else {}
        wanted, own = set(meeting.values()), set(model.geom_friction[tree.solids[a] + tree.solids[b], 0].tolist())
        if len(wanted) == 1 and wanted != own:
            keys["friction"] = wanted.pop()
        elif len(wanted) > 1:
            compiled.notes.unused("MuJoCo's mixing of friction between links whose own geoms differ in it")
        pairs += [Pair(bodies=names, **keys)] if keys else []
    for k, geoms in tree.solids.items():
        if model.geom_priority[geoms].any():
            compiled.notes.add(
                "priority decides friction only within the file. Against other bodies, these links follow "
                "friction_combine or a [[pair]]: {}.",
                links[k].name,
            )
    if not is_enforced(compiled, "contact") and any(tree.solids.values()):
        compiled.notes.add("the file disables contact. Its links pass through each other, but touch other bodies.")
    return pairs


class _Rules:
    def __init__(self, compiled: Compiled, tree: Tree) -> None:
        self._compiled, self._solids = compiled, tree.solids
        model, links = compiled.model, tree.links
        self._excluded = {(int(each) >> 16, int(each) & 0xFFFF) for each in model.exclude_signature}
        self._given = {frozenset((int(model.pair_geom1[k]), int(model.pair_geom2[k]))): k for k in range(model.npair)}
        bodies = {link: body for body, link in tree.of_body.items()}
        self._group: dict[int, int] = {WORLD: WORLD}
        """The first of the links that each is welded to."""
        self._above: dict[int, int] = {}
        """The group that each link's group hangs from, if the two are not to collide."""
        self.mechanism: dict[int, int] = {}
        """The first of the links that each is joined to."""
        for k, link in enumerate(links):
            is_root = link.parent == WORLD or link.mount.type == "free" or bool(link.body.shape)
            self.mechanism[k] = k if is_root else self.mechanism[link.parent]
            # MuJoCo lets what is fixed meet its children. URDF has no filters with which to say otherwise.
            is_world = link.mount.type == "fixed" and not compiled.document.is_urdf
            is_welded = link.mount.type in ("weld", "fixed") and not is_root
            self._group[k] = WORLD if is_world else self._group[link.parent] if is_welded else k
            parent = link.parent
            while parent != WORLD and parent not in bodies:  # It lies between two joints of one body.
                parent = links[parent].parent
            if is_welded:
                self._above[k] = self._above[link.parent]
            else:
                self._above[k] = WORLD if is_root or compiled.disables("filterparent") else self._group[parent]

    def meeting(self, a: int, b: int) -> dict[tuple[int, int], float]:
        """The pairs of these links' geoms that can touch, each with its friction."""
        model, group, above = self._compiled.model, self._group, self._above
        if not is_enforced(self._compiled, "contact"):
            return {}
        first, second = sorted(int(model.geom_bodyid[self._solids[k][0]]) for k in (a, b))
        is_filtered = (
            group[a] == group[b]
            or WORLD != above[a] == group[b]
            or WORLD != above[b] == group[a]
            or (first, second) in self._excluded
            or (second, first) in self._excluded
        )
        found: dict[tuple[int, int], float] = {}
        contype, conaffinity = model.geom_contype, model.geom_conaffinity
        for g, h in itertools.product(self._solids[a], self._solids[b]):
            if (k := self._given.get(frozenset((g, h)))) is not None:
                found[g, h] = float(model.pair_friction[k][0] * (model.pair_dim[k] > 1))
                if model.pair_dim[k] > 1 and model.pair_friction[k][0] != model.pair_friction[k][1]:
                    self._compiled.notes.unused("the second sliding friction of a <pair>")
            elif not is_filtered and (contype[g] & conaffinity[h] or contype[h] & conaffinity[g]):
                most = max(model.geom_priority[g], model.geom_priority[h])
                deciding = [geom for geom in (g, h) if model.geom_priority[geom] == most]
                found[g, h] = float(model.geom_friction[deciding, 0].max() * (model.geom_condim[deciding].max() > 1))
        return found


class _Overlaps:
    """With the links as the file draws them, and as they start by default. Meshes are taken as their hulls."""

    def __init__(self, compiled: Compiled, tree: Tree, start: Sequence[Setting]) -> None:
        self._mujoco, self._model = mujoco, model = compiled.mujoco, compiled.model
        self._near = _TOUCHING if compiled.document.is_urdf else _OVERLAPPING
        drawn, posed = mujoco.MjData(model), mujoco.MjData(model)
        for joint, link in tree.of_joint.items():
            posed.qpos[model.jnt_qposadr[joint] :][: len(start[link])] = start[link]
        self._states = [drawn] if np.array_equal(drawn.qpos, posed.qpos) else [drawn, posed]
        for data in self._states:
            mujoco.mj_kinematics(model, data)

    def touch(self, g: int, h: int) -> bool:
        reach = self._model.geom_rbound[g] + self._model.geom_rbound[h] + _TOUCHING
        return any(
            np.linalg.norm(data.geom_xpos[g] - data.geom_xpos[h]) < reach
            and self._mujoco.mj_geomDistance(self._model, data, g, h, 10 * _TOUCHING, None) < self._near
            for data in self._states
        )
