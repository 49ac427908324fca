"""A mechanism's part in finding a direction, and in the line search along it."""

from collections.abc import Callable

from tachphys.core.implicit_tables import STATIC
from tachphys.core.tolerances.implicit_joints import ANCHORED_REGULARISATION
from tachphys.device.algebra import TINY, length, product, times, transposed, vec, zero
from tachphys.device.language import Int, Mat, Real, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.mechanisms.geometry import components
from tachphys.solvers.implicit.common import cross_matrix, diagonal
from tachphys.solvers.implicit.joint_laws import response
from tachphys.solvers.implicit.joint_travel import apply_loads, measure_direction, spread, summed
from tachphys.solvers.implicit.link_balance import load_with_residuals
from tachphys.solvers.implicit.link_tree import gearing, pass_up, solve_tree
from tachphys.solvers.implicit.links import island_of, unknowns_of
from tachphys.solvers.implicit.rolling import is_rolling_row
from tachphys.solvers.implicit.scales import usual_acceleration


@func
def _regularise(m: Memory, index: Int) -> None:
    """The weak spring of `inertia.regularise`, at one rate for all its links, and by the size of the mechanism."""
    mechanism, force, mass = m.mechanism[index], 0.0, 0.0
    for k in range(mechanism.first_link, mechanism.last_link):
        body, step = m.body[m.link[k].body], m.link_step[k]
        own, touching = m.node[body.node].mass, m.trial[body.node].contact
        for g in range(step.first_group, step.last_group):
            touching += m.rider_group[g].pull
        force += length(touching) + own * (length(body.acceleration) + usual_acceleration(body))
        force += length(body.torque) / mechanism.size
        mass += own
    for n in range(m.linkage[index].first_law, m.linkage[index].last_law):
        law = m.law[n]
        if law.curvature == 0:
            force += ti.abs(law.force) / m.coordinate[m.row[law.row].coordinate].lever
    rate = force / (mass * mechanism.size) * ti.select(m.linkage[index].anchored, ANCHORED_REGULARISATION, 1.0)
    for k in range(mechanism.first_link, mechanism.last_link):
        node, turn = unknowns_of(m, m.link[k])
        m.vector[node].mass_term, m.trial[turn].inertia = rate * m.node[node].mass, rate * m.link[k].inertia


@func
def _contact_blocks(m: Memory, k: Int) -> tuple[Mat, Mat, Mat]:
    """What is added to a link's Hessian about its centre: for a slide, between a slide and a turn, and for a turn."""
    sliding, coupling, turning, step = diagonal(0.0), diagonal(0.0), diagonal(0.0), m.link_step[k]
    vector = m.vector[unknowns_of(m, m.link[k])[1]]
    for n in range(vector.first_incidence, vector.first_incidence + vector.incidences):
        code = m.incidence[n].code
        contact = m.contact[code >> 3]
        if contact.active:
            if is_rolling_row(m, contact):
                turning += contact.rolling_radius**2 * contact.hessian
            else:
                arm = cross_matrix(ti.select((code & 7) == 4, contact.lever_a, contact.lever_b))
                levered = product(arm, contact.hessian)
                sliding, coupling = sliding + contact.hessian, coupling + levered
                turning += product(levered, transposed(arm))
    for g in range(step.first_group, step.last_group):
        group = m.rider_group[g]
        sliding, coupling, turning = sliding + group.sliding, coupling + group.coupling, turning + group.turning
    return sliding, coupling, turning + step.stiffness


@func
def _mass_for_stiffness(m: Memory, mechanism: Row) -> Real:
    """The tree holds masses, so the Hessian is put into it times this, in s²."""
    node = m.body[m.link[mechanism.first_link].body].node
    return m.node[node].mass / m.vector[node].mass_term


@func
def add_blocks(m: Memory, index: Int) -> None:
    """Between `link_tree.PLACE` and `FACTOR`, which then give the inverse of the mechanism's own Hessian."""
    mechanism, linkage = m.mechanism[index], m.linkage[index]
    if m.clock[0].rule == STATIC and not (m.solver[0].regularised or m.clock[0].depenetrating):
        _regularise(m, index)
    scale = _mass_for_stiffness(m, mechanism)
    for k in range(mechanism.first_link, mechanism.last_link):
        link, lever = m.link[k], cross_matrix(m.link[k].lever)
        sliding, coupling, turning = _contact_blocks(m, k)
        shifted = coupling - product(lever, sliding)
        link.linear_inertia += scale * sliding
        link.mixed_inertia += scale * transposed(shifted)
        link.angular_inertia += scale * (turning + product(shifted, lever) - product(lever, transposed(coupling)))
        node, turn = unknowns_of(m, link)
        m.vector[node].inverse_block, m.vector[turn].inverse_block = 0.0, 0.0
    for n in range(linkage.first_law, linkage.last_law):
        law = m.law[n]
        law.weight, law.aim = ti.select(law.live, scale * law.curvature, 0.0), 0.0


@func
def note_felt(m: Memory, index: Int) -> None:
    """Due after `FACTOR`."""
    scale = _mass_for_stiffness(m, m.mechanism[index])
    for n in range(m.linkage[index].first_law, m.linkage[index].last_law):
        law = m.law[n]
        if law.weight > 0:
            mobility = m.coordinate[m.row[law.row].coordinate].mobility
            if law.freedom >= 0:
                freedom = m.freedom[law.freedom]
                mobility = gearing(m, law) ** 2 / ti.max(1 / freedom.scale**2 - freedom.added, TINY)
            law.felt = 1 / (scale * mobility + TINY)


@func
def precondition(m: Memory, index: Int) -> None:
    """Due after `preconditioner.CORRECT`, whose sums it adds to."""
    mechanism, work = m.mechanism[index], 0.0
    load_with_residuals(m, mechanism)
    imbalance, scale = pass_up(m, mechanism), _mass_for_stiffness(m, mechanism)
    for k in range(mechanism.first_link, mechanism.last_link):
        m.link[k].force *= scale
        m.link[k].moment *= scale
    solve_tree(m, index)
    for i in range(mechanism.last_freedom - mechanism.first_freedom):
        work += m.mode[mechanism.first_mode + i].pending ** 2
    for place in range(mechanism.holding):
        row = m.row[m.row[mechanism.first_row + place].ranked]
        work += ti.select(row.dependent, 0.0, row.compliance * row.impulse**2)
    island = island_of(m, mechanism)
    m.aggregate[m.linkage[index].aggregate].sums = vec(
        island.energy_scale * work / scale, imbalance / island.target, 0.0, 0.0
    )


def multiply(with_laws: bool) -> Callable[..., None]:
    """Adds to `product`. The line search leaves the laws out, since it follows them exactly."""

    @func
    def add_product(m: Memory, index: Int) -> None:
        mechanism, linkage = m.mechanism[index], m.linkage[index]
        measure_direction(m, mechanism)
        for j in range(mechanism.first_joint, mechanism.last_joint):
            step = m.joint_step[j]
            sway = step.sway * linkage.end_share
            step.load = components(vec(0.0, sway * step.rate[1], sway * step.rate[2]), zero(), 0.0)
        for n in range(linkage.first_law, linkage.last_law):
            law = m.law[n]
            if law.live:
                law.rate = summed(m, law, "rate")
                if ti.static(with_laws):
                    spread(m, law, "load", law.curvature * law.rate)
        apply_loads(m, mechanism, "vector", "product")
        for k in range(mechanism.first_link, mechanism.last_link):
            turning = m.vector[unknowns_of(m, m.link[k])[1]]
            turning.product += times(m.link_step[k].stiffness, turning.direction)

    return add_product


@func
def probe(m: Memory, index: Int) -> None:
    linkage, slope, curvature = m.linkage[index], 0.0, 0.0
    for n in range(linkage.first_law, linkage.last_law):
        law = m.law[n]
        if law.live:
            force, stiffness = response(law, law.excess + m.solver[0].length * law.rate)
            slope, curvature = slope + law.rate * (law.force - force), curvature + stiffness * law.rate**2
    scale = m.vector[m.body[m.link[m.mechanism[index].first_link].body].node].energy_scale
    linkage.sums = scale * ti.Vector([slope, curvature])


@func
def move_laws(m: Memory, index: Int) -> None:
    for n in range(m.linkage[index].first_law, m.linkage[index].last_law):
        if m.law[n].live:
            m.law[n].excess += m.solver[0].length * m.law[n].rate
