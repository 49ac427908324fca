"""The implicit steps of one frame, from top to bottom."""

from tachphys.contact.reactions import fixed_bodies
from tachphys.device.language import Bool, Int, func
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Kernel, Once, Repeat, Stage, Stages, While
from tachphys.state.tables import Features
from tachphys.variational import barrier_contacts, barrier_law, following, portable_contacts, portable_law
from tachphys.variational.bounces import bounces
from tachphys.variational.commit import COMMIT, drive
from tachphys.variational.common import in_clock, in_solver
from tachphys.variational.contacts import TIE_CONTACTS
from tachphys.variational.control import BEGIN_FRAME, JUDGE, PLAN, end_frame, has_steps, restore_velocity
from tachphys.variational.inertia import GUESS, aim
from tachphys.variational.minimise import descend, linearise
from tachphys.variational.resolution import FORESEE


@func
def _goes_on(m: Memory) -> Bool:
    return has_steps(m) or (m.world.stale_links != 0 and (m.world.halted | m.world.fault[0]) == 0)


@func
def _first_round(m: Memory) -> Int:
    return m.solver[0].rounds == 0 and m.solver[0].solving


@func
def _was_solved(m: Memory) -> Bool:
    return (m.solver[0].abandoned | m.world.halted) == 0


def implicit_steps(has: Features, serial: bool, serial_collision: bool, collide: Stages) -> Stages:
    """`collide` finds the links again if they are stale."""
    assert has.implicit

    def kernel(*stages: Stage, rare: bool = False) -> Kernel:
        return Kernel(stages, serial, rare)

    law = barrier_law if has.barrier else portable_law
    ready = kernel(Repeat(_first_round, (*FORESEE, Each("unknowns", aim))))
    minimise = kernel(*linearise(has.soft)), kernel(*descend(law, has.implicit.optimizer, has.soft))
    before: Stages = ()
    if has.barrier:
        before = (Repeat(in_clock("unchecked"), following.check_start(serial_collision)),)
        contacts = Kernel(barrier_contacts.FIND_CONTACTS, serial_collision), kernel(*TIE_CONTACTS)
        solve = (
            kernel(*following.START),
            While(
                in_solver("solving"),
                (*following.follow(serial_collision), *contacts, *bounces(has, serial), ready, *minimise),
            ),
        )
        keep = barrier_contacts.KEEP_CONTACTS
    else:
        contacts = kernel(*portable_contacts.find_contacts(has.soft, has.links)), kernel(*TIE_CONTACTS)
        solve = (*contacts, ready, While(in_solver("solving"), minimise))  # type: ignore[assignment]
        keep = portable_contacts.keep_contacts(has.soft, has.links)
    step = (
        *(() if has.barrier else bounces(has, serial)),
        kernel(Each("moving_nodes", restore_velocity), Each(fixed_bodies, drive, brief=True), *GUESS),
        *solve,
        kernel(Repeat(_was_solved, JUDGE)),
        kernel(Repeat(in_solver("accepted"), (*keep, *COMMIT))),
    )
    return (
        kernel(*BEGIN_FRAME),
        *before,
        While(_goes_on, (kernel(Repeat(has_steps, PLAN)), *collide, Repeat(has_steps, step))),
        kernel(Once(end_frame)),
    )
