"""The tables of the variational solver. Under explicit steps each has one unused row.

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
"""Unknowns, or contacts, that one thread sums."""
MEMORIES = 6
"""Steps that L-BFGS remembers."""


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
"""Scratch for sums over unknowns: see variational.sums."""

_clock = Table(
    state=True,
    # Settings.
    scheme=whole(),
    beta=real(),
    gamma=real(),
    longest=real(),  # step that is stable
    haste=real(),  # the inverse of the most that a node may move in a step, in its own sizes
    turn=real(),  # the most that a body may turn in a step
    unbounded=whole(),  # no contact can be missed, however far a step goes
    smallest=real(),  # of the moving bodies' sizes
    quickest=real(),  # of the aggregates' frequencies
    slowest=real(),
    all_loose=whole(),
    tolerance=real(),  # in metres, if the scene sets one
    iterations=whole(),
    creep=real(),  # the speed below which smoothed friction lets go, if the scene sets one
    grid_size=real(),
    groups=whole(),
    aggregates=whole(),
    edges=whole(),
    vertices=whole(),
    # Time. `world.dt` is the step being tried; the host's step is split into as many as it needs.
    whole_step=real(),
    left=real(),  # of the host's step
    span=real(),  # the step that error control would like
    landing=real(),  # if positive, the step that ends at an impact
    previous=real(),  # the last step taken
    rule=whole(),
    last_rule=whole(),
    calm=whole(),  # backward Euler steps still to take
    jarred=whole(),  # a rigid body was struck in the last step
    attempts=whole(),  # at this step so far
    failures=whole(),  # in the host's step
    legs=whole(),  # of this quasi-static step, each cut short at the reach of its contacts
    hinted=whole(),  # contacts are to be sought along the last attempt
    bounce_step=real(),  # the step for which bounces were worked out
    unchecked=whole(),  # barrier: the start has yet to be searched for crossings
    unsettled=whole(),  # barrier: bodies that start in touch have yet to be parted
    # The rule's weights: see variational.inertia.
    duration=real(),
    carry=real(),
    elastic_share=real(),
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
    on_the_beat=whole(),  # the step ended one of the host's
    cut_short=whole(),
    rounds=whole(),  # linearisations of elasticity
    passes=whole(),  # since the last of them
    moves=whole(),  # line searches in this step
    updates=whole(),  # of the multipliers in this step
    to_update=whole(),
    to_assemble=whole(),
    assembled=whole(),
    assembled_for=real(2),  # the elastic share and the inverse step
    stale=real(),  # how far the bodies have strayed from the Hessian
    steadied=whole(),
    whole_bodies=whole(),  # see whole_bodies
    landed=whole(),  # a stiff body meets something new in this step
    to_move=whole(),
    model_solved=whole(),
    imbalance=real(),
    verdicts=whole(),  # a bit for each that some island gave in this pass: see convergence
    first_imbalance=real(),
    budget=real(),  # of deformation before elasticity is linearised again
    strained=real(),
    shifted=real(),  # the mean move since then, in sizes
    fastest=whole(),  # these are the bits of single-precision numbers
    worst=whole(),  # the greatest imbalance of an island that has not converged
    earliest=whole(),
    clear_until=whole(),
    culprit=whole(),
    # Directions.
    iterating=whole(),
    iteration=whole(),
    product=real(),
    least_product=real(),
    ratio=real(),
    remembered=whole(),
    # Line search.
    searching=whole(),
    trials=whole(),
    length=real(),
    shortest=real(),
    longest=real(),
    limit=real(),
    slope=real(),
    curvature=real(),
    # Barrier.
    following=whole(),
    share=real(),
    behind=real(),  # the share of the prescribed motion that the safe state has yet to make
    caught_up=whole(),
    cleared=whole(),  # the pairs' clearances hold for the start of this step
)

IMPLICIT_TABLES: dict[str, Table] = {
    "clock": _clock,
    "unknown": Table(
        state=True,
        body=whole(),
        aggregate=whole(),
        firmness=real(),  # N/m: the mean diagonal of a soft node's stiffness at rest
        size=real(),  # the move, or turn, against its neighbours that counts as a strain of 1
        velocity=real(3),  # at the start of the step. For a turn, angular momentum
        elastic=real(3),  # gradient of the elastic energy there
        last_move=real(3),
        last_change=real(3),  # of velocity
        last_kick=real(3),  # impulse from contact
        gone=real(3),  # in the earlier legs of a quasi-static step
        hint=real(3),
        split_move=real(3),  # from a bounce: a displacement that gives no speed
    ),
    "hold": Table(state=True, body=whole(), sliding=whole(), force=real(3)),  # a soft node's last touches
    "aggregate": Table(  # a soft body, or a run of other unknowns
        state=True,
        **_sums,
        first=whole(),  # its groups
        last=whole(),
        body=whole(),  # −1 unless soft
        loose=whole(),  # soft, with no pins
        touching=whole(),
        struck=whole(),  # in this step
        lively=whole(),  # steps for which an impact is still being followed
        mass=real(),
        sound=real(),  # its speed
        frequency=real(),  # that over the body's size
        centre=real(3),  # from the first node
        velocity=real(3),
        spin=real(3),
        inverse_inertia=real(3, 3),
        force=real(3),  # from contact, in the last step
        peak=real(),
        elapsed=real(),  # since the impact began
        flights=whole(),  # steps since it last touched anything, up to 2
        spin_momentum=real(3),
        error=real(),
        care=real(),  # the weight of its imbalance
        pins=whole(),
        stillness=real(),  # a pinned body's vibration is followed unless a step's error is less than this
        sway=real(3),  # the velocity of its centre against its pins, in the last step
        sway_change=real(3),  # per second
        sway_peak=real(),
        **{
            name: real(3, 3) for name in ("slide_inverse_mass", "lean", "turn_inverse_mass")
        },  # the factors of the coarse matrix
        slide=real(3),  # the coarse correction
        turn=real(3),
    ),
    "solver": _solver,
    "balance": Table(  # of each mover; the root's row holds the island's figures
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
        coast=real(3),  # move = coast + lag × final velocity
        lag=real(),
        aim=real(3),  # where inertia alone would take it
        inertia=real(3, 3),  # per unit displacement
        elastic=real(3),
        gradient=real(3),  # of all but contact
        contact=real(3),  # force
        load=real(),
        island=whole(),
        mismatch=real(),  # these two are its part of those of its contacts
        held_load=real(),
        lightness=real(),  # inverse mass
        diagonal=real(3, 3),
        start=real(3),  # from the aggregate's centre
        margin=real(),
        wander=whole(),  # a body's first node: the bits of the furthest that any vertex moves apart from it
        first_contact=whole(),  # those that it owns
        contact_count=whole(),
    ),
    "vector": Table(  # of each unknown: what conjugate gradients use
        state=False,
        way=real(3),
        image=real(3),
        residual=real(3),
        smoothed=real(3),
        step=real(3),
        inverse_mass=real(3, 3),
        arm=real(3),
        drag=real(),
        scale=real(),  # of the stiffness matrix, which may be that of an earlier step
        weight=real(),  # of its squared force, in the measure of imbalance
        energy_scale=real(),  # its island's
        free=whole(),
        first_spring=whole(),
        last_spring=whole(),
        first_tie=whole(),
        tie_count=whole(),
    ),
    "memory": Table(state=False, step=real(3), change=real(3)),
    "lesson": Table(state=False, curvature=real(), share=real()),
    "element_block": Table(state=False, block=real(3, 3)),  # six to an element
    "edge": Table(state=False, forward=whole(), backward=whole(), first=whole(), last=whole()),
    "share": Table(state=False, index=whole()),  # by edge: twice the block, plus 1 if it is the wrong way round
    "spring": Table(state=False, node=whole(), columns=real(3, 4)),  # the stiffness matrix by rows, less its diagonal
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
        source=whole(),  # portable: its point, or −1 for a touch. Barrier: its feature's bit, if that was hit
        proxies=whole(2),
        active=whole(),
        island=whole(),
        mismatch=real(),  # see convergence
        distance=real(),  # at which the barrier begins; 0 under the portable model
        normal=real(3),
        gap=real(),  # at the end of the step
        slip=real(3),
        first_gap=real(),
        inverse_mass=real(),  # its inverse mass
        stiffness=real(),
        friction=real(),
        bound=real(),  # on the force of friction, lagged
        caution=real(),  # see line_search
        relaxation=real(),
        last_shortfall=real(),
        floor=real(),  # barrier: below this gap it goes on as a spring
        multiplier=real(3),
        force=real(3),
        hessian=real(3, 3),
        rate=real(3),  # scratch
    ),
    "contact_group": Table(state=False, sums=real(2)),
    "tie": Table(state=False, code=whole()),  # by unknown: 8 × contact + slot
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
        inward=real(3),  # how it is drawn in while touching bodies are parted
        mass=real(),  # of its body
        firmness=real(),  # the median of its body's nodes; 0 for a solid
        # From where its node began the step:
        start=real(3),
        safe=real(3),
        tried=real(3),
        end=real(3),
    ),
    "triangle": Table(state=False, vertices=whole(3), owns=whole(), fat_margin=real()),
}
