"""The tables of a scene that has only particles and fixed bodies, and takes explicit steps.

Such a scene may hold millions of grains, each in about 14 pairs and 4.5 contacts, so every column counts. These are the
tables of `core.tables` with stand-ins for most columns. Kernel code is the same, and so is every bit of the result.

- A contact has two nodes and one point, which lies in the same row of `point`.
- What only a contact with a fixed body needs is in `wall`. The world's `points` counts that table's rows.
- The old contacts are a copy, by rank, of what the new ones inherit. They are not in the snapshot.
- Columns that no frame leaves to the next lie in tables that are not state, and those share their memory.
"""

import functools
from typing import Any

from tachphys.collision.margins import slop_for
from tachphys.constraints.sides import least_tolerance
from tachphys.core.friction import pair_friction, pair_restitution, pair_rolling_friction
from tachphys.core.grain_tables import GRAIN_COLUMNS, PACK_TABLES, with_spin
from tachphys.core.rotors import rotor_index
from tachphys.core.tables import (
    BODY_PROXY,
    CONTACT,
    GRAIN_PROXY,
    JOINTED_SCHEMA,
    LINKED_SCHEMA,
    NOT_PINNED,
    SCHEMA,
    UNCOLOURED,
    Features,
)
from tachphys.core.tolerances.collision import NOISE_LENGTHS
from tachphys.core.tolerances.contact import GRAIN_RECYCLING
from tachphys.core.traffic_tables import with_traffic
from tachphys.device.algebra import HUGE, vec
from tachphys.device.language import Int, Real, Vec, at, ti
from tachphys.device.memory import Memory, Row
from tachphys.device.schema import (
    Bits,
    Column,
    Constant,
    Derived,
    Moved,
    Packing,
    Schema,
    Sparse,
    StandIn,
    Table,
    real,
    whole,
)
from tachphys.model.records import FREE

_FULL = SCHEMA.tables
_INDEX = Derived(lambda m, row, i: i, lambda m, rows, i: i)


def _zero(*names: str) -> dict[str, Any]:
    """For columns that are always 0, or that nothing reads."""
    return dict.fromkeys(names, Constant())


def _split(name: str, parts: dict[str, tuple[str, ...]], /, **changes: Any) -> dict[str, Table]:
    """A table, and *parts* that take some of its columns out of the snapshot."""
    columns = _FULL[name].columns
    moved = {column: Moved(part) for part, names in parts.items() for column in names}
    return {name: _FULL[name].changed(**moved, **changes)} | {
        part: Table(state=False, **{column: columns[column] for column in names}) for part, names in parts.items()
    }


def _body(m: Memory, contact: Row, side: int) -> Row:
    body: Row = m.body[m.node_state[at(contact.nodes, side)].body]
    return body


def _body_of_side(side: int) -> Derived:
    return Derived(
        lambda m, row, i: m.node_state[at(row.nodes, side)].body,
        lambda m, rows, i: m.node_state.body[rows.nodes[:, side]],
    )


def _lever_a(contacts: str) -> Derived:
    return Derived(
        lambda m, point, i: -_body(m, getattr(m, contacts)[i], 0).radius * point.normal,
        lambda m, points, i: -m.body.radius[getattr(m, contacts).body_a[i], None] * points.normal,
    )


def _noise_of_grains(m: Memory, contact: Row, i: Int) -> Real:
    """As `grains.touch_grain` gives it."""
    return NOISE_LENGTHS * m.world.rounding * _body(m, contact, 0).radius


def _nodes_of_pair(m: Memory, manifold: Row, i: Int) -> Vec:
    pair = m.pair[manifold.source]
    return vec(pair.a, ti.select(pair.b < m.world.first_face, pair.b, m.body[m.proxy[pair.b].body].node))


def _fixed_row(m: Memory, row: Row, i: Int) -> Int:
    """For a node or a proxy. Those of the fixed bodies follow those of the grains."""
    return rotor_index(m, i)


def _own_wall(m: Memory, contact: Row, i: Int) -> Int:
    return contact.wall


_TWO_SIDES: dict[str, Any] = {
    "kind": Constant(CONTACT),
    "nodes": whole(2),
    "weights": Constant((1, -1)),
    "body_a": _body_of_side(0),
    "body_b": _body_of_side(1),
    "first": _INDEX,
    "last": Derived(lambda m, row, i: i + 1, lambda m, rows, i: i + 1),
}
_ON_WALL: dict[str, Any] = {
    "feature": Sparse("wall", _own_wall),
    "noise": Sparse("wall", _own_wall, _noise_of_grains),
}
_PARTNER = Derived(lambda m, row, i: at(row.nodes, 1))
"""It only tells contacts apart, which a node does as well as a proxy."""


def _reshaped(name: str, /, **changes: Any) -> Table:
    """With the weights of two nodes, and its row of `wall`."""
    return _FULL[name].changed(weights=real(2), wall=whole()).changed(**changes)


def _only(name: str, kept: tuple[str, ...], /, **changes: Any) -> Table:
    """Not state, and with no columns but these. Code that asks for another does not compile."""
    columns = _FULL[name].columns | {"weights": real(2), "packed": whole()}
    return Table(state=False, **{column: columns[column] for column in (*kept, *changes)}).changed(**changes)


def _contact_tables(coloured: bool) -> dict[str, Table]:
    colour: Any = whole() if coloured else Constant(UNCOLOURED)
    in_step: dict[str, StandIn] = {name: Moved("solving") for name in ("closing", "friction", "rebound")}
    return {
        "constraint": _reshaped(
            "constraint",
            **_TWO_SIDES,
            **_ON_WALL,
            **_zero("rotor_a", "impulse", "rolling", "rim_velocity", "leeway"),
            packed=whole(),
            wall=Bits("constraint", "packed", 1, 30),
            patch_owner=Constant(-1),
            partner=_PARTNER,
            colour=colour,
            island=Derived(lambda m, row, i: m.island[m.world.bodies + at(row.nodes, 0)].root),
            rotor_b=Derived(lambda m, row, i: rotor_index(m, at(row.nodes, 1))),
            inverse_mass=Derived(
                lambda m, row, i: m.node[at(row.nodes, 0)].inverse_mass + m.node[at(row.nodes, 1)].inverse_mass
            ),
            size=Derived(lambda m, row, i: ti.min(_body(m, row, 0).size, _body(m, row, 1).size)),
            slop=Derived(lambda m, row, i: slop_for(row.size, row.noise)),
            least_tolerance=Derived(lambda m, row, i: least_tolerance(_body(m, row, 0), _body(m, row, 1), row.size)),
            friction=Derived(lambda m, row, i: pair_friction(m, row.body_a, row.body_b)),
            restitution=Derived(lambda m, row, i: pair_restitution(m, row.body_a, row.body_b)),
            belt_velocity=Sparse("wall", _own_wall),
            tolerance=Moved("solving"),
            rebound=Moved("settling"),
            depth=Moved("settling"),
            definition=Moved("settling", "number"),
            overlapping=Moved("settling", "number"),
        ),
        "point": _FULL["point"].changed(
            **_zero("feature", "area", "coupling"),
            **in_step,
            sliding=Bits("constraint", "packed", 0, 1),
            lever_a=_lever_a("constraint"),
            lever_b=Sparse("wall", lambda m, point, i: m.constraint[i].wall),
            normal_mass=Moved("solving", "mass"),
            tangent_mass=Moved("solving", "mass"),
            push=Moved("settling"),
        ),
        "wall": Table(state=True, feature=whole(), noise=real(), lever_b=real(3), belt_velocity=real(3)),
        "solving": Table(state=False, tolerance=real(), closing=real(), mass=real(), friction=real(), rebound=real()),
        "settling": Table(  # `number` is the definition while a contact is built, and then whether it overlaps
            state=False, number=whole(), depth=real(), rebound=real(), push=real()
        ),
        "old_constraint": _only(
            "old_constraint",
            ("unsolved",),
            **_TWO_SIDES,
            **_zero("impulse"),
            partner=_PARTNER,
            colour=colour,
            packed=whole(),
            feature=Bits("old_constraint", "packed", 1, 30),
        ),
        "old_point": _only(
            "old_point",
            ("normal", "impulse"),
            **_zero("feature"),
            sliding=Bits("old_constraint", "packed", 0, 1),
            lever_a=_lever_a("old_constraint"),
        ),
        "old_order": _only("old_order", (), constraint=_INDEX),
        "definition": _reshaped(
            "definition",
            **_TWO_SIDES | {"nodes": Derived(_nodes_of_pair)},
            **_ON_WALL,
            most_depth=Constant(HUGE),
            **_zero("leeway"),
        ),
        "found_point": _FULL["found_point"].changed(
            **_zero("feature", "area", "lever_a"), lever_b=Sparse("wall", lambda m, point, i: m.definition[i].wall)
        ),
        "leftover": _FULL["leftover"].changed(**({} if coloured else _zero("first"))),
    }


def _grain_tables(coloured: bool) -> dict[str, Table]:
    return {
        "node": _FULL["node"].changed(**_zero("fine")),
        **_split(
            "node_state",
            {"node_rest": ("body", "size", "fat_margin", "gripped", "free", "split_move")},
            **_zero("touches", "twisted", "met_soft"),
            **_zero("incoming", "impulse", "overlap", "clearance"),
            pin=Constant(NOT_PINNED),
            label=Constant(FREE),
            swept=Sparse("fixed_node", _fixed_row),
            travelled=Sparse("fixed_node", _fixed_row),
            watched=Sparse("fixed_node", _fixed_row, lambda m, row, i: 1),
            recycle_distance=Sparse("fixed_node", _fixed_row, lambda m, row, i: GRAIN_RECYCLING * row.size),
        ),
        "fixed_node": Table(state=True, watched=whole(), swept=real(), travelled=real(), recycle_distance=real()),
        "fixed_proxy": Table(state=True, allowance=real()),
        "rest": _FULL["rest"].changed(**_zero("anchor", "first_neighbour", "last_neighbour")),
        "claim": _FULL["claim"].changed(
            **(_zero("load", "partition") if coloured else _zero("priority", "colours", "clashes"))
        ),
        **_split(
            "island",
            {"island_rest": ("parent", "carried_debt", "sweep_limit")},
            revised=Moved("island_rest", "parent"),  # these two are for steps, and those for finding the islands
            ran_out=Moved("island_rest", "carried_debt"),
            **_zero("edges", "rigid_edges", "driven", "heaviest", "lightest", "travel", "deepest", "crowded"),
            **_zero("delay", "carried_delay", "balancing", "unbalanced", "rationed"),
            **({} if coloured else _zero("out_of_colours")),
            points=Derived(lambda m, island, i: island.constraints),
        ),
        **_split(
            "proxy",
            {"proxy_rest": ("body", "paired"), "box": ("low", "high", "margin", "fat_margin"), "cell": ("place",)},
            **_zero("normal", "spread", "centre"),
            allowance=Sparse("fixed_proxy", _fixed_row),
            kind=Derived(lambda m, proxy, i: ti.select(i < m.world.first_face, GRAIN_PROXY, BODY_PROXY)),
            item=Derived(lambda m, proxy, i: ti.select(i < m.world.first_face, i, proxy.body)),
            collider=Derived(lambda m, proxy, i: m.body[proxy.body].collider),
        ),
        **_split(
            "pair",
            {"pair_owner": ("a",), "pair_rank": ("manifolds",)},
            first_constraint=Moved("pair_rank", "manifolds"),
        ),
        # The pairs' second proxies are written only when they are sorted.
        **_split("found_pair", {"found_partner": ("b",)}, ordinal=Moved("pair", "b")),
    }


def _restored(table: Table, original: str, /, **changes: Any) -> Table:
    """With other stand-ins for columns that may have one already, or that a scene with spin adds."""
    added = {name: each for name, each in GRAIN_COLUMNS.get(original, {}).items() if isinstance(each, Column)}
    shapes = _FULL[original].columns | added
    return table.changed(**{name: shapes[name] for name in changes}).changed(**changes)


def _spinning_tables(tables: dict[str, Table]) -> dict[str, Table]:
    """What `contact.spheres` needs instead. Only a wall's gap is kept, and split impulses are not used."""

    def lever_a(contacts: str) -> Derived:
        return Derived(
            lambda m, point, i: -m.node[at(getattr(m, contacts)[i].nodes, 0)].radius * point.normal,
            lambda m, points, i: -m.node.radius[getattr(m, contacts).nodes[i, 0], None] * points.normal,
        )

    in_step = ("closing", "normal_mass", "tangent_mass", "friction", "rolling")
    found_on_wall = Sparse("wall", lambda m, point, i: m.definition[i].wall)
    changes: dict[str, dict[str, Any]] = {
        "node": GRAIN_COLUMNS["node"] | {"mass": Moved("node_rest")},  # the rest then fill one cache line
        "node_state": {
            **_zero("held", "split_move"),
            "free": Moved("node"),
            "gripped": Constant(1),
            "recycle_distance": real(),
        },
        "constraint": {
            **_zero("island", "unsolved", "tolerance", "rebound", "overlapping"),
            "impulse": real(3),
            "rolling": Derived(lambda m, row, i: pair_rolling_friction(m, row.body_a, row.body_b)),
        },
        "point": {
            **dict.fromkeys(in_step, Moved("solving")),
            **_zero("rebound", "push"),
            "owed": real(),
            "gap": Sparse("wall", lambda m, point, i: m.constraint[i].wall),
            "lever_a": lever_a("constraint"),
        },
        "old_constraint": {"impulse": real(3), **_zero("unsolved")},
        "old_point": {"owed": real(), "lever_a": lever_a("old_constraint")},
        "found_point": {"normal": found_on_wall, "gap": found_on_wall},
    }
    return {name: _restored(tables[name], name, **each) for name, each in changes.items()} | {
        "world": tables["world"].changed(**GRAIN_COLUMNS["world"]),
        "node_rest": Table(state=False, body=whole(), mass=real(), size=real(), fat_margin=real()),
        "wall": tables["wall"].changed(normal=real(3), gap=real()),
        "solving": Table(state=False, **dict.fromkeys(in_step, real())),
        "settling": Table(state=False, number=whole(), depth=real()),
    }


@functools.cache
def compact_schema(coloured: bool, partitions: bool, spinning: bool = False, /) -> Schema:
    """The arguments are those of `Features`."""
    of_contacts = ("point", "old_point", "solving", "settling", *["found_point"] * partitions)
    rows_of = {
        **dict.fromkeys(of_contacts, "constraint"),
        **dict.fromkeys(("proxy_rest", "box", "cell"), "proxy"),
        **dict.fromkeys(("pair_owner", "pair_rank", "found_partner"), "pair"),
        **dict.fromkeys(("fixed_node", "fixed_proxy"), "rotor"),
        "node_rest": "node_state",
        "island_rest": "island",
    }
    in_use = {
        **dict.fromkeys(("constraint", "point", "order"), "constraints"),
        **dict.fromkeys(("old_constraint", "old_point"), "old_constraints"),
        "pair": "pairs",
        "wall": "points",
    }
    # Each group lists its tables in the order in which they are needed, from when the contacts are set aside: by the
    # broad phase, the narrow phase, the building of constraints, and the steps.
    reals: tuple[tuple[str, ...], ...] = (
        ("occupant", "found_point", "settling"),
        ("old_point", "solving"),
        *[("box", "point")] * partitions,
    )
    wholes: tuple[tuple[str, ...], ...] = (
        ("found_pair", "pair_rank"),
        ("partner", "definition"),
        ("found_partner", "constraint"),
        ("cell", "leftover"),
        ("occupant", "settling"),
        ("bucket", "order"),
    )
    tables = _FULL | _grain_tables(coloured) | _contact_tables(coloured)
    if spinning:
        tables |= _spinning_tables(tables) | PACK_TABLES
        reals = ((*reals[0], "rolling_pack"), ("old_point", "sphere_pack"), ("old_constraint", "solving"), *reals[2:])
        wholes = ((*wholes[0], "sphere_pack"), *wholes[1:])
    return Schema(Packing(rows_of, in_use, (reals, wholes)), **tables)


def schema_for(has: Features) -> Schema:
    return with_traffic(_without_traffic(has)) if has.traffic else _without_traffic(has)


def _without_traffic(has: Features) -> Schema:
    if has.compact:
        return compact_schema(has.coloured, has.partitions, has.spinning)
    schema = LINKED_SCHEMA if has.linked else JOINTED_SCHEMA if has.joints else SCHEMA
    return with_spin(schema) if has.spinning else schema
