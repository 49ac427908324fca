"""A mechanism at the start of an attempt at a step: its first guess, its laws, and its part in the integrator."""

from tachphys.core.implicit_tables import BDF2, STATIC
from tachphys.core.joint_tables import ABOUT, CLOSURE, LIMIT
from tachphys.core.rotors import rotor_of
from tachphys.core.tolerances.implicit_joints import (
    LEAST_FREEDOM_INERTIA,
    MOST_RINGING_SHORTENING,
    QUICKEST_RINGING,
    STATIC_STRICTNESS,
)
from tachphys.core.tolerances.joints import RETRY_PHASES, RINGING_PHASE
from tachphys.core.union_find import unite
from tachphys.device.algebra import HUGE, as_bits, times, zero
from tachphys.device.language import Int, func, ti
from tachphys.device.memory import Memory
from tachphys.mechanisms.coordinates import find_modes, sum_terms
from tachphys.mechanisms.laws import is_live
from tachphys.mechanisms.readings import ringing_of
from tachphys.solvers.implicit.common import diagonal
from tachphys.solvers.implicit.inertia import in_world
from tachphys.solvers.implicit.joint_laws import armature_of, begin_law, is_by_force
from tachphys.solvers.implicit.joint_travel import begin_joint
from tachphys.solvers.implicit.links import read_pair, unknowns_of, write_pair


@func
def begin(m: Memory, index: Int) -> None:
    """Ends ready to be factored with its masses and its closures, which shows those that are redundant."""
    mechanism, linkage, clock, dt, mass = m.mechanism[index], m.linkage[index], m.clock[0], m.world.dt, 0.0
    mechanism.kick = dt
    for j in range(mechanism.first_joint, mechanism.last_joint):
        begin_joint(m, j)
    for k in range(mechanism.first_link, mechanism.last_link):
        link, step = m.link[k], m.link_step[k]
        body, moving = m.body[link.body], ti.select(clock.rule == STATIC, 0.0, dt)
        split_move, split_turn = read_pair(m, link.body, "unknown", "split_move")
        move = m.unknown[body.node].velocity * moving + split_move * (dt / clock.bounce_step)
        write_pair(
            m, link.body, "trial", "move", move, rotor_of(m, body).spin * moving + split_turn * (dt / clock.bounce_step)
        )
        step.move, step.turn, step.arm_turn, mass = zero(), zero(), zero(), mass + m.node[body.node].mass
    geared = 0.0
    for n in range(linkage.first_law, linkage.last_law):
        law = m.law[n]
        row = m.row[law.row]
        law.live = is_live(m, row) and (row.kind <= LIMIT or not clock.depenetrating)
        law.weight, law.force = ti.select(row.kind == CLOSURE, HUGE, armature_of(m, law)), 0.0
        geared = ti.max(geared, armature_of(m, law) / m.coordinate[row.coordinate].lever ** 2)
        if law.freedom >= 0 and row.kind == CLOSURE:
            law.weight = 0.0
    linkage.apparent_mass = mass / (mechanism.last_link - mechanism.first_link) + geared


@func
def set_laws(m: Memory, index: Int) -> None:
    mechanism, linkage, ringing = m.mechanism[index], m.linkage[index], 0.0
    for k in range(mechanism.first_link, mechanism.last_link):
        m.link_step[k].arm_turn = m.trial[unknowns_of(m, m.link[k])[1]].move
    strictness = ti.select(ti.static(m.has.soft) and m.clock[0].rule == STATIC, STATIC_STRICTNESS, 1.0)
    for f in range(mechanism.first_freedom, mechanism.last_freedom):
        freedom = m.freedom[f]
        usual = linkage.apparent_mass * ti.select(freedom.component < ABOUT, 1.0, mechanism.size**2)
        m.freedom_step[f].weight = strictness * ti.min(freedom.scale**2, 1 / (LEAST_FREEDOM_INERTIA * usual))
    for n in range(linkage.first_law, linkage.last_law):
        law = m.law[n]
        row, coordinate = m.row[law.row], m.coordinate[m.row[law.row].coordinate]
        if law.live:
            sum_terms(m, coordinate)
            if not coordinate.live:
                find_modes(m, mechanism, coordinate)
            begin_law(m, index, n)
            law.live = not (row.kind == CLOSURE and row.live and row.dependent)
            if is_by_force(m, row):
                quick = ringing_of(m.motor[row.motor].stiffness, m.motor[row.motor].damping, coordinate.mobility)
                ringing = ti.max(
                    ringing, ti.select(quick * m.clock[0].whole_step ** 2 < QUICKEST_RINGING**2, quick, 0.0)
                )
    rate = linkage.resolves * ti.min(ti.sqrt(ringing) / RINGING_PHASE, MOST_RINGING_SHORTENING / m.clock[0].whole_step)
    m.linkage_history[index].step_rate = rate
    if rate * m.world.dt > RETRY_PHASES and m.clock[0].rule != STATIC:
        ti.atomic_min(m.solver[0].earliest, as_bits(1 / rate))


@func
def ask_for_step(m: Memory, index: Int) -> None:
    rate = as_bits(m.linkage_history[index].step_rate)
    if rate > m.solver[0].fastest:
        ti.atomic_max(m.solver[0].fastest, rate)


@func
def unite_links(m: Memory, index: Int) -> None:
    mechanism = m.mechanism[index]
    for k in range(mechanism.first_link, mechanism.last_link):
        unite(m.step_island, m.link[mechanism.first_link].body, m.link[k].body)
        for g in range(m.link_step[k].first_group, m.link_step[k].last_group):
            unite(m.step_island, m.link[k].body, m.rider_group[g].pad)


@func
def _is_touching(m: Memory, index: Int) -> Int:
    """Whether `inertia.predict` has given any of its links or pinned nodes backward Euler's b and w."""
    mechanism, touching = m.mechanism[index], False
    for k in range(mechanism.first_link, mechanism.last_link):
        touching = touching or m.trial[m.body[m.link[k].body].node].velocity_weight == m.world.dt
        for g in range(m.link_step[k].first_group, m.link_step[k].last_group):
            group = m.rider_group[g]
            for r in range(group.first, ti.select(group.pinned, group.last, 0)):
                touching = touching or m.trial[m.rider[r].node].velocity_weight == m.world.dt
    return touching


@func
def predict(m: Memory, index: Int) -> None:
    """All its links take one b and w, those that a soft node would.

    So does a turn, in the link's own axes (Simo and Wong, 1991): under Newmark's rule that keeps energy exactly.
    """
    mechanism, linkage, clock, dt = m.mechanism[index], m.linkage[index], m.clock[0], m.world.dt
    share, weight, history = 0.5, dt / 2, 0.0
    if _is_touching(m, index) or clock.rule == STATIC:
        share, weight = 1.0, dt
    elif clock.rule == BDF2:
        share, weight, history = 1.0, clock.force_weight, clock.history_weight
    linkage.end_share, linkage.velocity_weight, linkage.last_move_weight = share, weight, history
    for k in range(mechanism.first_link, mechanism.last_link):
        body = m.body[m.link[k].body]
        node, turn = unknowns_of(m, m.link[k])
        for part in range(2):
            i = ti.select(part, turn, node)
            unknown, trial = m.unknown[i], m.trial[i]
            velocity, carried = unknown.velocity, clock.history_weight * unknown.last_change
            inertia = diagonal(m.node[node].mass)
            if part:
                velocity, carried = rotor_of(m, body).spin, times(rotor_of(m, body).inverse_inertia, carried)
                inertia = in_world(body, body.rotation, 1 / body.inverse_moments)
            base = velocity * ((1 - share) * dt) + history * unknown.last_move
            base += unknown.split_move * (dt / clock.bounce_step)
            trial.predicted, trial.velocity_weight = base + weight * (velocity + carried), weight
            trial.base_move = base + (part * weight) * velocity
            trial.inertia = inertia / (weight * clock.force_weight)
