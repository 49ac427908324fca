"""What implicit steps add to the rows of mechanisms and carriers."""

import math

import numpy as np

from tachphys.core.joint_tables import ABOUT, BY_FORCE, MOTOR, SWING
from tachphys.device.algebra import HUGE
from tachphys.engine.contents import Contents
from tachphys.engine.joint_plan import FREE_COMPONENTS, JointPlan
from tachphys.engine.layout import Layout
from tachphys.scene import Joint


def _add_passive_law(contents: Contents, joint: Joint, term: dict[str, int], size: float, modes: int) -> None:
    """Explicit steps give a joint's spring, damper and armature to its freedom. Here they are a row."""
    stiffness, rest = (joint.spring.stiffness, joint.spring.rest * joint.unit) if joint.spring else (0.0, 0.0)
    if stiffness or joint.damping or joint.armature:
        first, lever = contents.add("term", 1, weight=1, **term), size if term["component"] >= ABOUT else 1.0
        entries = contents.add("entry", modes)
        coordinate = contents.add(
            "coordinate", 1, first_term=first, last_term=first + 1, first_entry=entries, lever=lever
        )
        law = {"bias": stiffness * rest, "stiffness": stiffness, "damping": joint.damping, "armature": joint.armature}
        motor = contents.add("motor", 1, kind=BY_FORCE, passive=1, force_range=[-HUGE, HUGE], **law)
        contents.add("row_state", 1)
        row = contents.add("row", 1, kind=MOTOR, coordinate=coordinate, motor=motor)
        contents.add("law", 1, row=row, freedom=term["freedom"])


def _add_laws(contents: Contents, plan: JointPlan) -> list[tuple[int, int]]:
    """Returns each mechanism's run of them. The tables are counted along as `joint_rows` filled them."""
    runs, first_row, first_joint, first_freedom = [], 0, 0, 0
    for mechanism, rows, size in zip(plan.mechanisms, plan.rows, plan.sizes, strict=True):
        first, modes, freedoms = contents.counts["law"], sum(map(plan.freedoms, mechanism.links)), {}
        places = {j: first_joint + k for k, j in enumerate(mechanism.joints)}
        for link in mechanism.links:
            for k, component in enumerate(() if link.joint is None else FREE_COMPONENTS[plan.joints[link.joint].type]):
                assert link.joint is not None
                freedoms[link.joint, component] = first_freedom + k
                term = {"joint": places[link.joint], "component": component, "freedom": first_freedom + k}
                _add_passive_law(contents, plan.joints[link.joint], term, size, modes)
            first_freedom += plan.freedoms(link)
        alone = [freedoms.get(row.coordinate[0][:2], -1) if len(row.coordinate) == 1 else -1 for row in rows]
        contents.add("law", len(rows), row=first_row + np.arange(len(rows)), freedom=alone)
        runs.append((first, contents.counts["law"]))
        first_row, first_joint = first_row + len(rows), first_joint + len(mechanism.joints)
    return runs


def _add_lone_link(contents: Contents, layout: Layout, k: int) -> None:
    carrier, number = layout.carriers[k], contents.counts["mechanism"]
    first = contents.add("freedom", SWING, component=range(SWING))
    link = contents.add(
        "link", 1, body=k, mechanism=number, parent=-1, joint=-1, first_freedom=first, last_freedom=first + SWING
    )
    contents.add(
        "mechanism",
        1,
        first_link=link,
        last_link=link + 1,
        first_freedom=first,
        last_freedom=first + SWING,
        first_mode=contents.add("mode", SWING),
        size=math.sqrt(np.trace(carrier.inertia) / carrier.mass),
        mass=carrier.mass,
    )


def add_links(contents: Contents, layout: Layout, groups: dict[int, tuple[int, int]], resolves: bool) -> None:
    """Due after the mechanisms and the other aggregates. `groups` has each carrier's run of `rider_group`."""
    plan, counts = layout.joints, contents.counts
    mechanisms, runs = (plan.mechanisms, _add_laws(contents, plan)) if plan else ([], [])
    bodies = [link.body for mechanism in mechanisms for link in mechanism.links]
    anchored = [any(link.parent is None and link.joint is not None for link in each.links) for each in mechanisms]
    for k in sorted(layout.carriers.keys() - set(bodies)):
        _add_lone_link(contents, layout, k)
        bodies, runs, anchored = [*bodies, k], [*runs, (0, 0)], [*anchored, False]
    links = np.full(len(layout.bodies), -1)
    links[bodies] = np.arange(len(bodies))
    contents.add("body_link", len(links), link=links)
    first_group, last_group = np.array([groups.get(k, (0, 0)) for k in bodies]).T
    contents.add("link_step", len(bodies), first_group=first_group, last_group=last_group)
    aggregates = contents.add("aggregate", len(runs), body=-1, mass=1.0) + np.arange(len(runs))
    first_law, last_law = np.array(runs).T
    columns = {"first_law": first_law, "last_law": last_law, "anchored": anchored, "resolves": resolves}
    contents.add("linkage", len(runs), aggregate=aggregates, **columns)
    sizes = {
        **dict.fromkeys(("mechanism_state", "linkage_history"), len(runs)),
        **dict.fromkeys(("joint_step", "joint_history"), counts["joint"]),
        "link_state": len(bodies),
        "freedom_step": counts["freedom"],
        "law_history": counts["law"],
    }
    counts.update({table: max(rows, 1) for table, rows in sizes.items()})
