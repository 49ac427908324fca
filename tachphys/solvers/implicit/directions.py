"""The three optimisers. Each turns the column `residual`, which is minus the gradient, into a direction in `way`."""

from tachphys.core.implicit_tables import MEMORIES
from tachphys.device.algebra import TINY, dot, times, zero
from tachphys.device.language import Int, Vec, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.device.stages import Count, Each, Once, Repeat, Stages, While, evaluate
from tachphys.solvers.implicit.common import in_solver, is_turn
from tachphys.solvers.implicit.contacts import CONTACTS, gathered, relative
from tachphys.solvers.implicit.elasticity import stiffness_times_way
from tachphys.solvers.implicit.preconditioner import CORRECT, file_tally, new_tally, preconditioned, smooth
from tachphys.solvers.implicit.sums import GROUP_COST, GROUPS, by_aggregate, overall

_MOST_PRODUCTS = 20_000


@func
def smooth_image(m: Memory, i: Int, vector: Row) -> Vec:
    """The Hessian of all but contact, times `way`."""
    image = vector.drag * vector.way
    if ti.static(m.has.soft):
        if not m.solver[0].whole_bodies:
            image += vector.scale * stiffness_times_way(m, vector)
    if ti.static(m.has.solids):
        if is_turn(m, i):
            image = times(m.trial[i].inertia, vector.way)
    return image


@func
def _smooth_group(m: Memory, g: Int) -> None:
    group, tally = m.group[g], new_tally()
    for i in range(group.first, group.last):
        smooth(m.vector[i], m.vector[i].residual, tally)
    file_tally(group, tally)


@func
def _descend(m: Memory, i: Int) -> None:
    m.vector[i].way = preconditioned(m, i)


_GRADIENT: Stages = (Each(GROUPS, _smooth_group, cost=GROUP_COST), *CORRECT, Each("unknowns", _descend))


# Newton's direction, by preconditioned conjugate gradients.


@func
def _begin_newton(m: Memory) -> None:
    solver = m.solver[0]
    solver.iterating, solver.iteration, solver.ratio = 1, 0, 0.0


@func
def _advance(m: Memory, g: Int) -> None:
    group, tally, solver = m.group[g], new_tally(), m.solver[0]
    ratio, begun = solver.ratio, solver.iteration > 0
    for i in range(group.first, group.last):
        vector = m.vector[i]
        residual, step = vector.residual, zero()
        if begun:
            residual, step = residual - ratio * vector.image, vector.step + ratio * vector.way
        vector.residual, vector.step = residual, step
        smooth(vector, residual, tally)
    file_tally(group, tally)


@func
def _turn_aside(m: Memory) -> None:
    solver = m.solver[0]
    sums, _ = overall(m)
    stalled = solver.iteration > 0 and (sums[1] <= 1 or solver.ratio == 0)
    solver.ratio = ti.select(solver.iteration > 0, sums[0] / (solver.product + TINY), 0.0)
    solver.product = sums[0]
    if solver.iteration == 0:
        solver.least_product = sums[0] * ti.select(solver.whole_bodies, 1e-4, 1e-16)
    if (
        stalled
        or not sums[0] > solver.least_product
        or solver.iteration >= ti.min(_MOST_PRODUCTS, 50 + 6 * m.world.unknowns)
    ):
        solver.iterating = 0
    solver.iteration += 1


@func
def _conjugate(m: Memory, i: Int) -> None:
    vector, solver = m.vector[i], m.solver[0]
    way = vector.step
    if solver.iterating:
        way = preconditioned(m, i) + ti.select(solver.iteration > 1, solver.ratio * vector.way, 0.0)
    vector.way = way


@func
def _push(m: Memory, c: Int) -> None:
    contact = m.contact[c]
    if contact.active:
        contact.rate = times(contact.hessian, relative(m, contact, "vector", "way"))


@func
def _multiply(m: Memory, i: Int) -> None:
    vector, image = m.vector[i], zero()
    if vector.free:
        image = smooth_image(m, i, vector) + gathered(m, i, vector, False)
    vector.image = image


@func
def _curve(m: Memory, g: Int) -> None:
    group, total = m.group[g], 0.0
    for i in range(group.first, group.last):
        total += m.vector[i].energy_scale * dot(m.vector[i].way, m.vector[i].image)
    group.sums = ti.Vector([total, 0.0, 0.0, 0.0])


@func
def _choose_length(m: Memory) -> None:
    solver = m.solver[0]
    sums, _ = overall(m)
    solver.ratio = ti.select(sums[0] > 0, solver.product / sums[0], 0.0)


def _while_iterating(count: Count) -> Count:
    return lambda m: m.solver[0].iterating * evaluate(m, count)


_NEWTON: Stages = (
    Once(_begin_newton),
    While(
        in_solver("iterating"),
        (
            Each(GROUPS, _advance, cost=GROUP_COST),
            *CORRECT,
            Once(_turn_aside),
            Each("unknowns", _conjugate),
            Each(_while_iterating(CONTACTS), _push),
            Each(_while_iterating("unknowns"), _multiply, cost=3),
            Each(_while_iterating(GROUPS), _curve, cost=GROUP_COST),
            by_aggregate("sums"),
            Once(_choose_length),
        ),
    ),
)


# L-BFGS, by the two-loop recursion. `remembered` counts the steps since the function last changed; the row after the
# newest lesson holds the residual at which the last step began.


@func
def _lessons(m: Memory) -> Int:
    return ti.min(m.solver[0].remembered, MEMORIES)


@formula
def _place(m: Memory, age: Int) -> Int:
    return (m.solver[0].remembered - 1 - age + MEMORIES + 1) % (MEMORIES + 1)


@formula
def _memory(m: Memory, age: Int, i: Int) -> Row:
    memory: Row = m.memory[_place(m, age) * m.world.unknowns + i]
    return memory


@func
def _learn(m: Memory, g: Int) -> None:
    group, total = m.group[g], 0.0
    for i in range(group.first, group.last):
        vector, newest = m.vector[i], _memory(m, 0, i)
        if m.solver[0].remembered > 0:
            newest.step = m.solver[0].length * vector.way
            newest.change -= vector.residual
            total += vector.energy_scale * dot(newest.step, newest.change)
        _memory(m, -1, i).change = vector.residual
    group.sums = ti.Vector([total, 0.0, 0.0, 0.0])


@func
def _keep_lesson(m: Memory) -> None:
    sums, _ = overall(m)
    m.lesson[_place(m, 0)].curvature = ti.select(sums[0] > 0, 1 / sums[0], 0.0)
    m.solver[0].iteration = 0


def _recursion(backwards: bool) -> Stages:
    """Newest first on the residual, then oldest first on the direction."""

    @formula
    def age(m: Memory) -> Int:
        return m.solver[0].iteration - (0 if backwards else 1)

    @func
    def project(m: Memory, g: Int) -> None:
        group, total = m.group[g], 0.0
        for i in range(group.first, group.last):
            if ti.static(backwards):
                total += m.vector[i].energy_scale * dot(_memory(m, age(m), i).step, m.vector[i].residual)
            else:
                total += m.vector[i].energy_scale * dot(_memory(m, age(m), i).change, m.vector[i].way)
        group.sums = ti.Vector([total, 0.0, 0.0, 0.0])

    @func
    def weigh(m: Memory) -> None:
        lesson = m.lesson[_place(m, age(m))]
        sums, _ = overall(m)
        lesson.share = ti.select(ti.static(backwards), 0.0, -lesson.share) + lesson.curvature * sums[0]

    @func
    def apply(m: Memory, i: Int) -> None:
        memory, share = _memory(m, age(m), i), m.lesson[_place(m, age(m))].share
        if ti.static(backwards):
            m.vector[i].residual -= share * memory.change
        else:
            m.vector[i].way -= share * memory.step

    @func
    def turn_page(m: Memory) -> None:
        m.solver[0].iteration += ti.static(1 if backwards else -1)

    body = (
        Each(GROUPS, project, cost=GROUP_COST),
        by_aggregate("sums"),
        Once(weigh),
        Each("unknowns", apply),
        Once(turn_page),
    )
    return (Repeat(_lessons, body),)


@func
def _remember(m: Memory) -> None:
    m.solver[0].remembered += 1


_LBFGS: Stages = (
    Each(GROUPS, _learn, cost=GROUP_COST),
    by_aggregate("sums"),
    Once(_keep_lesson),
    *_recursion(backwards=True),
    *_GRADIENT,
    *_recursion(backwards=False),
    Once(_remember),
)

DIRECTIONS = {"newton": _NEWTON, "lbfgs": _LBFGS, "gradient": _GRADIENT}
