"""Mechanisms, as rows. Motors are left to `engine.motors`, since variants of one layout may differ in them."""

from typing import Any

import numpy as np

from tachphys.arrays import Floats
from tachphys.core.joint_tables import ABOUT, AT_LEAST, HOLDING, LIMIT, MOTOR, RUNS, SWING
from tachphys.core.positions import split
from tachphys.engine.contents import Contents
from tachphys.engine.joint_plan import FREE_COMPONENTS, Coordinate, JointPlan
from tachphys.engine.layout import Layout
from tachphys.model import turns
from tachphys.model.mechanisms import WORLD
from tachphys.scene.joints import JOINT_TYPES


def _frame(layout: Layout, plan: JointPlan, k: int) -> tuple[Floats, Floats, Floats, Floats]:
    """A body's centre, orientation, velocity and spin, as the scene gives them."""
    if k == WORLD:
        return np.zeros(3), np.array([1.0, 0, 0, 0]), np.zeros(3), np.zeros(3)
    spec = layout.bodies[k].spec
    velocity, spin = np.array(spec.velocity), np.array(spec.angular_velocity)
    if k in layout.carriers:
        velocity = velocity + np.cross(spin, layout.rotation[k] @ (layout.centre[k] - layout.bodies[k].centre_of_mass))
    return plan.centres[k], plan.facing[k], velocity, spin


def _add_joint(contents: Contents, layout: Layout, plan: JointPlan, j: int, links: dict[int, int], held: int) -> None:
    joint, parent, child, anchor = plan.joints[j], plan.parents[j], plan.children[j], plan.anchors[j]
    base, facing, carried, turning = _frame(layout, plan, parent)
    centre, orientation, velocity, spin = _frame(layout, plan, child)
    base = plan.parent_anchors[j] if parent == WORLD else base
    rotation, axis = turns.to_matrix(facing), np.array(joint.axis or (1.0, 0, 0))
    if plan.spans[j]:
        axis = anchor - plan.parent_anchors[j]
    axis /= np.abs(axis).max()
    axis /= np.linalg.norm(axis)
    cell, offset = split(base, layout.cell_size)
    contents.add(
        "joint",
        1,
        type=JOINT_TYPES.index(joint.type),
        free=sum(1 << k for k in FREE_COMPONENTS[joint.type]),
        parent=parent,
        child=child,
        parent_link=links.get(parent, -1),
        child_link=links[child],
        link=held,
        cell=cell,
        offset=offset,
        parent_lever=(plan.parent_anchors[j] - base) @ rotation,
        child_lever=(anchor - centre) @ turns.to_matrix(orientation),
        axis=axis @ rotation,
        rest=turns.compose(orientation * [1, -1, -1, -1], facing),
        start=joint.start_position * joint.unit - plan.spans[j],
        stiffness=joint.spring.stiffness if joint.spring else 0.0,
        rest_position=joint.spring.rest * joint.unit if joint.spring else 0.0,
        damping=joint.damping,
        armature=joint.armature,
    )
    slip = velocity + np.cross(spin, anchor - centre) - carried - np.cross(turning, anchor - base)
    rate: Any = [axis @ (spin - turning if joint.type == "hinge" else slip) * (joint.type != "weld"), 0, 0]
    if joint.type == "ball":
        rate = (spin - turning) @ rotation
    angle = plan.start_angles.get(j, 0.0) * (joint.type == "hinge")
    whole = round(angle / (2 * np.pi))
    contents.add("joint_state", 1, rate=rate, heading=rate, turns=whole, angle=angle - 2 * np.pi * whole)


def _add_rows(contents: Contents, plan: JointPlan, number: int, freedoms: dict[tuple[int, int], int]) -> None:
    """`freedoms` has the row in that table for each joint and component that has one."""
    mechanism, rows, counts = plan.mechanisms[number], plan.rows[number], contents.counts
    size, first_joint = sum(map(plan.freedoms, mechanism.links)), counts["joint"] - len(mechanism.joints)
    places = {j: first_joint + k for k, j in enumerate(mechanism.joints)}
    coordinates: dict[Coordinate, int] = {}
    for terms in dict.fromkeys(row.coordinate for row in rows):
        first = contents.add(
            "term",
            len(terms),
            joint=[places[j] for j, _, _ in terms],
            component=[component for _, component, _ in terms],
            freedom=[freedoms.get((j, component), -1) for j, component, _ in terms],
            weight=[weight for _, _, weight in terms],
        )
        rate = sum(abs(weight) / (plan.sizes[number] if component >= ABOUT else 1) for _, component, weight in terms)
        columns = {"first_term": first, "last_term": first + len(terms), "first_entry": contents.add("entry", size)}
        coordinates[terms] = contents.add("coordinate", 1, lever=1 / (rate or 1), **columns)
    for row in rows:
        contents.add(
            "row",
            1,
            kind=row.kind,
            coordinate=coordinates[row.coordinate],
            motor=contents.add("motor", 1) if row.kind == MOTOR else 0,
            first_entry=contents.add("entry", size + 2 * len(rows)),
            values=row.values,
        )
        contents.add("row_state", 1, status=AT_LEAST if row.kind == LIMIT else HOLDING)


def _add_mechanism(contents: Contents, layout: Layout, plan: JointPlan, number: int) -> dict[str, Any]:
    mechanism, counts = plan.mechanisms[number], contents.counts
    starts = {name: counts[name] for name in RUNS}
    links = {link.body: starts["link"] + k for k, link in enumerate(mechanism.links)}
    modes = sum(map(plan.freedoms, mechanism.links)) + len(plan.rows[number])
    freedoms: dict[tuple[int, int], int] = {}
    for link in mechanism.links:
        components = range(SWING) if link.joint is None else FREE_COMPONENTS[plan.joints[link.joint].type]
        first = contents.add("freedom", len(components), component=components)
        contents.add(
            "link",
            1,
            body=link.body,
            mechanism=number,
            parent=-1 if link.parent is None else links[link.parent],
            joint=-1 if link.joint is None else counts["joint"],
            first_freedom=first,
            last_freedom=first + len(components),
            first_reach=contents.add("reach", modes),
        )
        if link.joint is not None:
            _add_joint(contents, layout, plan, link.joint, links, links[link.body])
            freedoms |= {(link.joint, component): first + k for k, component in enumerate(components)}
    for j in mechanism.loops:
        _add_joint(contents, layout, plan, j, links, -1)
    _add_rows(contents, plan, number, freedoms)
    return {
        **{f"first_{name}": starts[name] for name in RUNS},
        **{f"last_{name}": counts[name] for name in RUNS},
        "first_mode": contents.add("mode", modes),
        "pinned": any(k in layout.carriers for k in links),
        "size": plan.sizes[number],
        "mass": sum(layout.carriers.get(k, layout.bodies[k]).mass for k in links),
    }


def add_mechanisms(contents: Contents, layout: Layout, plan: JointPlan, as_constraints: bool) -> None:
    """Due before any other constraint is defined. In explicit steps each is one, on the body that leads it."""
    link, leader = np.full(len(layout.bodies), -1), np.arange(len(layout.bodies))
    for number, mechanism in enumerate(plan.mechanisms):
        bodies = [each.body for each in mechanism.links]
        link[bodies], leader[bodies] = contents.counts["link"] + np.arange(len(bodies)), mechanism.leader
        contents.add("mechanism", 1, **_add_mechanism(contents, layout, plan, number))
        node, ends = layout.first_node[mechanism.leader], dict.fromkeys(("body_a", "body_b"), mechanism.leader)
        contents.add("definition", int(as_constraints), kind=1, source=number, nodes=node, weights=[1, 0, 0, 0], **ends)
    solids, counts = layout.solids, contents.counts
    contents.add("member", 1, link=-1)
    shift = layout.first_node[leader] - layout.first_node
    contents.add("member", len(solids), link=link[solids], leader=leader[solids], to_leader=shift[solids])
    counts.update(
        mechanism_state=counts["mechanism"],
        link_state=counts["link"],
        joint_pose=counts["joint"],
        joint_report=counts["joint"],
    )
    counts["motor"] = max(counts["motor"], 1)
