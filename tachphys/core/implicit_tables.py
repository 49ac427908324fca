"""The tables of the implicit solver. Under explicit steps each has one unused row.

An *unknown* is a 3-vector: the displacement of a node in one step, or the turn of a rigid or fixed body. Nodes come
first, in their own order; then turns; and last one that is always zero, for the unused slots of a contact.
"""

from dataclasses import dataclass

from tachphys.device.schema import Table, real, whole

EULER, NEWMARK, STATIC, BDF2 = range(4)
"""Rules for one step. As a run's scheme, BDF2 stands for TR-BDF2, which picks among the rules."""
UNHELD, CROSSING, NO_ROOM, DIVERGED = range(1, 5)
"""Values of `world.fault`."""
UNBALANCED, TO_UPDATE, TO_MOVE, AT_MARGIN = 1, 2, 4, 8
"""The bits of an island's verdict: it has not converged; its multipliers need an update; its unknowns need a move; or
in a quasi-static step, it has gone as far as its contacts were looked for."""
LONE_POINT = 65
"""The column `owns` of a triangle that stands for one point: the bit for its first vertex, and one to mark it."""
GROUP = 32
"""The number of unknowns, or of contacts, that one thread sums."""
HISTORY = 6
"""The steps that L-BFGS keeps."""


@dataclass(frozen=True)
class Implicit:
    """What an implicit scene needs, as far as it changes which code is compiled."""

    barrier: bool
    optimizer: str
    wide: bool
    """Whether the device can work out a strain in double precision."""
    rolling: bool
    """Whether rolling friction can act on a rigid body."""


_sums = {
    "sums": real(4),
    "peaks": real(2),
    "linear": real(3),
    "angular": real(3),
    "moment": real(3),
    **{name: real(3, 3) for name in ("sliding", "coupling", "turning")},
}
"""Scratch for sums over unknowns: see solvers.implicit.sums."""

_clock = Table(
    state=True,
    # Settings.
    scheme=whole(),
    beta=real(),
    gamma=real(),
    stable_step=real(),
    travel_rate=real(),  # the inverse of the most that a node may move in a step, in its own sizes
    turn_limit=real(),  # the most that a body may turn in a step
    unbounded=whole(),  # no contact can be missed, however far a step goes
    smallest_size=real(),  # of the moving bodies
    highest_frequency=real(),  # of the soft bodies
    lowest_frequency=real(),
    all_unpinned=whole(),
    tolerance=real(),  # in metres, if the scene sets one
    iterations=whole(),
    creep_speed=real(),  # the speed below which smoothed friction lets go, if the scene sets one
    grid_size=real(),
    groups=whole(),
    aggregates=whole(),
    edges=whole(),
    vertices=whole(),
    # Time. `world.dt` is the step being tried; the host's step is split into as many as it needs.
    whole_step=real(),
    time_left=real(),  # of the host's step
    wanted_step=real(),  # the step that error control would like
    impact_step=real(),  # if positive, the step that ends at an impact
    previous_step=real(),
    rule=whole(),
    last_rule=whole(),
    euler_steps=whole(),  # still to take
    rigid_impact=whole(),  # steps for which BDF2 is kept off, since a rigid body was struck
    attempts=whole(),  # at this step so far
    failures=whole(),  # in the host's step
    increments=whole(),  # of this quasi-static step, each cut short at the speculative margin
    hinted=whole(),  # contacts are to be sought along the last attempt
    bounce_step=real(),  # the step for which bounces were worked out
    unchecked=whole(),  # barrier: the start has yet to be searched for crossings
    depenetrating=whole(),  # barrier: bodies that start in touch have yet to be parted
    # The rule's weights: see solvers.implicit.inertia.
    force_weight=real(),
    history_weight=real(),
    elastic_weight=real(),
    driving=real(),  # 0 while driven bodies wait
    loaded=real(),  # 0 while touching bodies are parted
)

_solver = Table(
    state=False,
    **_sums,
    contacts=whole(),
    touches=whole(),
    solving=whole(),
    inner=whole(),
    converged=whole(),
    abandoned=whole(),
    accepted=whole(),
    ends_whole_step=whole(),
    cut_short=whole(),
    rounds=whole(),  # linearisations of elasticity
    passes=whole(),  # since the last of them
    moves=whole(),  # line searches in this step
    updates=whole(),  # of the multipliers in this step
    to_update=whole(),
    to_assemble=whole(),
    assembled=whole(),
    assembled_for=real(2),  # the elastic weight and the inverse step
    hessian_drift=real(),  # the strain and turn since the Hessian was assembled
    regularised=whole(),
    whole_bodies=whole(),  # see whole_bodies
    landed=whole(),  # a stiff body meets something new in this step
    to_move=whole(),
    model_solved=whole(),
    imbalance=real(),
    verdicts=whole(),  # a bit for each that some island gave in this pass: see convergence
    first_imbalance=real(),
    trust_radius=real(),  # the strain allowed before elasticity is linearised again
    strained=real(),
    moved=real(),  # since then, in sizes
    fastest=whole(),  # these are the bits of single-precision numbers
    worst=whole(),  # the greatest imbalance of an island that has not converged
    earliest=whole(),
    clear_until=whole(),
    struck=whole(),  # a body met an impact in this step
    crossing_pair=whole(),  # the first that starts intersecting
    # Directions.
    iterating=whole(),
    iteration=whole(),
    product=real(),
    least_product=real(),
    ratio=real(),
    history_length=whole(),
    # Line search.
    searching=whole(),
    trials=whole(),
    length=real(),
    lower=real(),  # the bracket
    upper=real(),
    limit=real(),
    slope=real(),
    curvature=real(),
    # Barrier.
    sweeping=whole(),
    ccd_fraction=real(),  # of the way from the safe state to the trial move
    motion_left=real(),  # the share of the prescribed motion that the safe state has yet to make
    trial_is_safe=whole(),
    cleared=whole(),  # the pairs' clearances hold for the start of this step
)

IMPLICIT_TABLES: dict[str, Table] = {
    "clock": _clock,
    "unknown": Table(
        state=True,
        body=whole(),
        aggregate=whole(),
        stiffness=real(),  # N/m: the mean diagonal of a soft node's stiffness at rest
        size=real(),  # the move, or turn, against its neighbours that counts as a strain of 1
        velocity=real(3),  # at the start of the step. For a turn, angular momentum
        elastic=real(3),  # gradient of the elastic energy there
        last_move=real(3),
        last_change=real(3),  # of velocity
        last_impulse=real(3),  # from contact
        earlier_move=real(3),  # in the earlier increments of a quasi-static step
        hint=real(3),  # the move of the last attempt, along which contacts are sought
        split_move=real(3),  # from a bounce: a displacement that gives no speed
    ),
    "last_touch": Table(state=True, collider=whole(), sliding=whole(), force=real(3)),  # warm starts of soft nodes
    "aggregate": Table(  # a soft body, or a run of other unknowns
        state=True,
        **_sums,
        first=whole(),  # its groups
        last=whole(),
        body=whole(),  # −1 unless soft
        unpinned=whole(),  # and soft
        touching=whole(),
        struck=whole(),  # in this step
        impact_steps=whole(),  # for which an impact is still being resolved
        mass=real(),
        sound_speed=real(),
        frequency=real(),  # that over the body's size
        centre=real(3),  # from the first node
        velocity=real(3),
        spin=real(3),
        inverse_inertia=real(3, 3),
        force=real(3),  # from contact, in the last step
        peak=real(),
        elapsed=real(),  # since the impact began
        flight_steps=whole(),  # since it last touched anything, up to 2
        spin_momentum=real(3),
        error=real(),
        imbalance_weight=real(),
        pins=whole(),
        vibration_tolerance=real(),  # a pinned body's vibration is resolved unless a step's error is less than this
        vibration_velocity=real(3),  # of its centre against its pins, in the last step
        vibration_acceleration=real(3),
        vibration_peak=real(),
        inverse_sliding=real(3, 3),  # these three are the block factors of the coarse matrix
        elimination=real(3, 3),
        inverse_turning=real(3, 3),
        translation=real(3),  # the coarse correction
        turn=real(3),
    ),
    "solver": _solver,
    "step_island": Table(  # of each mover; the root's row holds the island's figures
        state=False,
        parent=whole(),
        root=whole(),
        movers=whole(),
        # The greatest among its movers, as the bits of single-precision numbers:
        load=whole(),
        imbalance=whole(),
        mismatch=whole(),
        touching=whole(),
        at_margin=whole(),  # quasi-static: it has gone about as far as its contacts were looked for
        margin_updates=whole(),  # of its multipliers, after which it could move again
        verdict=whole(),
        last_mismatch=real(),  # in the pass before
        energy_scale=real(),  # the factor on its energy in this round
        target=real(),  # the imbalance at which conjugate gradients may stop
    ),
    "barrier": Table(  # of each body
        state=False,
        distance=real(),  # the greatest at which its barrier may begin
        least_distance=real(),  # and the least that its rounding allows
    ),
    "group": Table(state=False, **_sums, first=whole(), last=whole()),
    "trial": Table(  # of each unknown, within a step
        state=False,
        move=real(3),
        safe=real(3),  # barrier: as far as it has come with nothing crossing. Else the first guess
        base_move=real(3),  # move = base_move + velocity_weight × final velocity
        velocity_weight=real(),
        predicted=real(3),  # where inertia alone would take it
        inertia=real(3, 3),  # per unit displacement
        elastic=real(3),
        gradient=real(3),  # of all but contact
        unbalanced=real(3),  # of a pinned node: the force that its pin needs, beside inertia and contact
        contact=real(3),  # force
        load=real(),
        island=whole(),
        mismatch=real(),  # these two are its part of those of its contacts
        held_load=real(),
        inverse_mass=real(),
        diagonal=real(3, 3),
        start=real(3),  # from the aggregate's centre
        margin=real(),
        relative_travel=whole(),  # a body's first node: the bits of the furthest that any vertex moves apart from it
        first_contact=whole(),  # those that it owns
        contact_count=whole(),
    ),
    "vector": Table(  # of each unknown: what conjugate gradients use
        state=False,
        direction=real(3),
        product=real(3),  # of the Hessian and the direction
        residual=real(3),
        block_solved=real(3),  # the inverse block times the residual
        step=real(3),
        inverse_block=real(3, 3),
        arm=real(3),
        mass_term=real(),  # of the Hessian: inertia, mass damping and regularisation
        stiffness_scale=real(),  # of the matrix, which may be that of an earlier step
        weight=real(),  # of its squared force, in the measure of imbalance
        energy_scale=real(),  # its island's
        free=whole(),
        first_entry=whole(),
        last_entry=whole(),
        first_incidence=whole(),
        incidences=whole(),
    ),
    "history": Table(state=False, step=real(3), change=real(3)),  # L-BFGS's s and y
    "history_scalars": Table(state=False, inverse_curvature=real(), coefficient=real()),  # and its ρ and α
    "element_block": Table(state=False, block=real(3, 3)),  # six to an element
    "edge": Table(state=False, forward=whole(), backward=whole(), first=whole(), last=whole()),
    "edge_block": Table(state=False, index=whole()),  # by edge: twice an element's block, plus 1 if transposed
    "matrix_entry": Table(state=False, node=whole(), columns=real(3, 4)),  # of stiffness, by rows, off the diagonal
    "contact": Table(
        state=False,
        unknowns=whole(6),  # four nodes, then the turns of a and b
        weights=real(4),
        lever_a=real(3),
        lever_b=real(3),
        rolling_radius=real(),  # positive only in a row of rolling friction
        first_point=whole(),  # of such a row's manifold
        body_a=whole(),
        body_b=whole(),
        source=whole(),  # portable: its point or constraint, or −1 for a touch. Barrier: its feature's bit, if hit
        proxies=whole(2),
        active=whole(),
        island=whole(),
        mismatch=real(),  # see convergence
        distance=real(),  # at which the barrier begins; 0 under the portable model
        normal=real(3),
        gap=real(),  # at the end of the step
        slip=real(3),
        first_gap=real(),
        inverse_mass=real(),  # effective
        stiffness=real(),
        friction=real(),
        friction_bound=real(),  # lagged
        sticking_blend=real(),  # see line_search
        relaxation=real(),
        last_shortfall=real(),
        linear_below=real(),  # barrier: below this gap it goes on as a spring
        multiplier=real(3),
        force=real(3),
        hessian=real(3, 3),
        rate=real(3),  # its motion along the search direction, or the Hessian times that
    ),
    "contact_group": Table(state=False, sums=real(2)),
    "incidence": Table(state=False, code=whole()),  # by unknown: 8 × contact + slot
    "source": Table(  # of contacts: a constraint, or a pair of triangles
        state=False,
        count=whole(),
        first=whole(),
        near=whole(),  # a bit for each feature
        hit=whole(),
        clearance=real(),  # how much further its sides can move before any feature is near
    ),
    "vertex": Table(
        state=False,
        node=whole(),
        body=whole(),
        mount=whole(),  # the fixed body that a pinned node is set into, or −1
        local=real(3),  # solids: in body axes, from the centre
        inward=real(3),  # its inset while touching bodies are parted
        mass=real(),  # of its body
        stiffness=real(),  # the median of its body's nodes; 0 for a solid
        # From where its node began the step:
        start=real(3),
        safe=real(3),
        tried=real(3),
        end=real(3),
    ),
    "triangle": Table(state=False, vertices=whole(3), owns=whole(), fat_margin=real()),
}
