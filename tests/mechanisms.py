"""Mechanisms that the tests share. Every scene has the same mix of features, so one compiled program runs them all."""

import numpy as np
import rigs
from rigs import G, box

import tachphys

_BYSTANDERS = [box("post", 0.1, (60, 0, 0), "fixed"), box("sign", 0.1, (60, 0, 0.2))]
_THEIR_JOINT = {"name": "nail", "type": "weld", "parent": "post", "child": "sign"}


def joint(name, kind, child, anchor=None, **keys):
    if kind == "hinge":
        keys.setdefault("axis", [0, 1, 0])
    return {"name": name, "type": kind, "child": child, "anchor": anchor} | keys


def scene(bodies, joints, duration, **simulation):
    simulation = {"duration": duration} | simulation
    return tachphys.Scene(simulation=simulation, bodies=[*bodies, *_BYSTANDERS], joints=[*joints, _THEIR_JOINT])


def run(bodies, joints, duration, **simulation):
    return tachphys.run(scene(bodies, joints, duration, **simulation), frames=False, **rigs.OPTIONS)


def point(result, name, local):
    """(frames, 3): where a point of a body is."""
    return result.body(name).position + rigs.rotations(result, name).apply(local)


def bar(name, start, end, y=0.0, **keys):
    """Between two points (x, z), with its own x along it."""
    (x, z), (dx, dz) = np.add(start, end) / 2, np.subtract(end, start)
    rotation = [0, -float(np.degrees(np.arctan2(dz, dx))), 0]
    return box(name, (np.hypot(dx, dz), 0.005, 0.01), (x, y, z), rotation=rotation, **keys)


CORNERS = np.array([(0, 0), (0, 0.05), (0.16, 0.12), (0.2, 0)])


def four_bar(closure="hinge", **keys):
    """A crank and rocker. `keys` adds to the joints a, b, c and d, at the corners in turn."""
    a, b, c, d = CORNERS
    bodies = [bar("crank", a, b), bar("coupler", b, c, 0.01), bar("rocker", d, c, 0.02)]
    ends = [
        ("a", a, "crank", None),
        ("b", b, "coupler", "crank"),
        ("d", d, "rocker", None),
        ("c", c, "rocker", "coupler"),
    ]
    return bodies, [
        joint(name, closure if name == "c" else "hinge", child, [x, 0, z], parent=parent, **keys.get(name, {}))
        for name, (x, z), child, parent in ends
    ]


def chain(mass_ratio, kind="hinge"):
    """Ten links of 0.1 m, level, the last one heavy."""
    bodies = [box(f"link{k}", (0.1, 0.02, 0.02), (0.05 + 0.1 * k, 0, 0), mass=0.1) for k in range(10)]
    bodies[-1]["mass"] *= mass_ratio
    parents = [None, *(body["name"] for body in bodies)]
    return bodies, [joint(f"j{k}", kind, f"link{k}", [0.1 * k, 0, 0], parent=parents[k]) for k in range(10)]


def jaws(share, mass=0.5, jaw_mass=0.02, friction=0.6, geared=False, height=0.3):
    """Two jaws, each pressing a part with a share of mg / 2μ."""
    force = share * mass * G / (2 * friction)
    bodies = [box("part", (0.04, 0.04, height), (0, 0, 0), mass=mass, friction=friction)]
    bodies += [
        box(name, (0.01, 0.03, 0.03), (x, 0, 0), mass=jaw_mass) for name, x in (("left", -0.025), ("right", 0.025))
    ]
    follows = {"mimic": {"joint": "l"}} if geared else {"motor": {"force": force}}
    return bodies, [
        joint("l", "slider", "left", axis=[1, 0, 0], motor={"force": force * (1 + geared)}),
        joint("r", "slider", "right", axis=[-1, 0, 0], **follows),
    ]
