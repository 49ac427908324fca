"""Where joints, and pins on rigid bodies, enter an implicit step. A scene with neither has none of these stages.

The step is a minimisation over the poses that the mechanisms' trees and the pins allow. Each round restores those
poses, and then descends in their tangent space: the articulated-body method solves each mechanism's own Hessian
directly, and as the preconditioner it gives only directions in that space. Loops, couplings, limits, friction and
motors are laws within the minimisation, with multipliers as contacts have.
"""

from tachphys.core.tables import Features
from tachphys.device.language import Int, func
from tachphys.device.memory import Memory
from tachphys.device.stages import Each, Stage, Stages, only
from tachphys.solvers.implicit import link_balance, link_commit, link_descent, link_restoring, link_start, riders
from tachphys.solvers.implicit.link_tree import FACTOR, PLACE, each_mechanism


@func
def _stand_still(m: Memory, i: Int) -> None:
    m.vector[i].direction = 0.0


class LinkStages:
    """Each attribute is the stages for one place in the step, in the order in which those come."""

    def __init__(self, has: Features) -> None:
        def stages(*parts: Stage) -> Stages:
            return only(has.linked, *(part for part in parts if has.carriers or part not in riders.STAGES))

        each = each_mechanism
        self.plan = stages(each(link_start.ask_for_step))
        self.begin = stages(
            each(link_start.begin), riders.GUESS, riders.FOLLOW, PLACE, FACTOR, each(link_start.set_laws)
        )
        self.unite = stages(each(link_start.unite_links))
        self.predict = stages(each(link_start.predict), riders.TAKE_INERTIA)
        self.restore = stages(
            Each("unknowns", _stand_still),
            each(link_restoring.choose_held),
            PLACE,
            FACTOR,
            each(link_restoring.restore),
            riders.FOLLOW,
        )
        self.linearise = stages(riders.LINEARISE, each(link_balance.linearise), PLACE)
        self.respond = stages(each(link_balance.respond))
        self.measure = stages(riders.SUM_RESIDUALS, each(link_balance.measure))
        self.update = stages(each(link_balance.update))
        self.prepare = stages(
            riders.SUM_BLOCKS, PLACE, each(link_descent.add_blocks), FACTOR, each(link_descent.note_felt)
        )
        self.precondition = stages(riders.SUM_RESIDUALS, each(link_descent.precondition), riders.ADD_CARRIER_MOVE)
        self.multiply = stages(each(link_descent.multiply(with_laws=True)))
        self.begin_search = stages(each(link_descent.multiply(with_laws=False)))
        self.probe = stages(each(link_descent.probe))
        self.move = stages(each(link_descent.move_laws))
        self.before_commit = stages(each(link_commit.note_step), riders.SUM_KICKS)
        self.after_commit = stages(PLACE, FACTOR, each(link_commit.settle), riders.TAKE_VELOCITY)
