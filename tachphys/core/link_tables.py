"""What implicit steps add to the tables of joints and carriers. A carrier with no joint is a mechanism of one link."""

from tachphys.core.joint_tables import COMPONENTS
from tachphys.device.schema import Table, real, whole

LINK_TABLES: dict[str, Table] = {
    "body_link": Table(state=False, link=whole()),  # of each body, or −1
    "linkage": Table(  # of each mechanism
        state=False,
        aggregate=whole(),  # one with no unknowns, which takes its part of each sum
        first_law=whole(),
        last_law=whole(),
        anchored=whole(),  # it has a joint to the world or to a fixed body
        resolves=whole(),  # steps are shortened for its springs
        apparent_mass=real(),  # of a link: what a force on one is likely to have to move
        end_share=real(),  # joints and pins act where the links are after this share of the step
        velocity_weight=real(),  # see solvers.implicit.inertia
        last_move_weight=real(),
        load=real(),
        sums=real(2),  # for the line search
    ),
    "linkage_history": Table(state=True, step_rate=real()),
    "link_step": Table(
        state=False,
        first_group=whole(),  # of its riders
        last_group=whole(),
        force=real(3),  # left out of balance on all that hangs from it, at its origin
        moment=real(3),
        virial=real(3, 3),  # Σ force ⊗ lever from its centre, of its pins and the joints that close loops
        whole_virial=real(3, 3),  # and of all its joints
        stiffness=real(3, 3),  # against a turn, from those
        gyroscopic=real(3),
        move=real(3),  # these two are those of the trial move before it was restored
        turn=real(3),
        arm_turn=real(3),  # its turn when its riders' arms were found
        expected=real(3),  # its change of velocity, and of angular momentum, if nothing strikes it
        expected_turning=real(3),
    ),
    "joint_step": Table(
        state=False,
        axes=real(3, 3),  # these three are those of `joint_pose` at the step's start
        child_lever=real(3),
        parent_lever=real(3),
        travel=real(COMPONENTS),  # in the trial move
        bend=real(COMPONENTS),  # what a ball's place has changed by beyond that
        rate=real(COMPONENTS),  # along a direction
        last_move=real(COMPONENTS),
        last_change=real(COMPONENTS),
        sway=real(),  # a distance joint's tension over its length
        load=real(COMPONENTS),  # from its laws
        rubbing=real(COMPONENTS),
        force=real(3),  # impulses on the child in this step
        moment=real(3),
        effort=real(),
    ),
    "joint_history": Table(  # of the last step. The first two are as `joint_state.rate` is
        state=True, move=real(3), change=real(3), force=real(3), moment=real(3), effort=real()
    ),
    "freedom_step": Table(state=False, weight=real()),  # of its squared force, in the measure of imbalance
    "law": Table(  # a row, in the form of solvers.implicit.joint_laws
        state=False,
        row=whole(),
        freedom=whole(),  # that it acts on alone, or −1
        live=whole(),
        hard=whole(),
        **{name: real() for name in ("target", "excess", "low", "high", "offset", "stiffness", "least", "most")},
        force=real(),
        curvature=real(),
        rate=real(),  # of its excess along the search direction
        inertia=real(),  # that a hard law is made stiff by
        felt=real(),  # the stiffness that it pushes against, as far as the last factors tell
        last_error=real(),  # of its multiplier
        control=real(2),  # a motor's schedule at the step's start, and its slope
        weight=real(),  # in a solve of the tree: the mass with which it is held to `aim`
        aim=real(),
    ),
    "law_history": Table(state=True, multiplier=real(), earlier=real()),  # and its travel in earlier increments
}
