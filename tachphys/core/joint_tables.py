"""The tables of a scene with joints. `tachphys.mechanisms` explains the words; vectors are in world axes."""

from tachphys.device.schema import Table, real, whole

HINGE, SLIDER, BALL, WELD, DISTANCE = range(5)
COMPONENTS = 7
"""Of a joint's relative motion: along its three axes, about them, and about the axis of a ball's whole turn."""
ALONG, ABOUT, SWING = 0, 3, 6
CLOSURE, LIMIT, FRICTION, SIDE_FRICTION, MOTOR = range(5)
"""Kinds of row, in the order in which one gives way to another that it contradicts."""
HOLDING, AT_LEAST, AT_MOST = range(3)
"""Whether a row meets its target, or else which bound its impulse is at."""
IDLE, BY_FORCE, BY_VELOCITY, BY_POSITION = range(4)
"""Kinds of motor."""
OPENED, STALLED = 1, 2
"""Reasons to doubt a joint, as bits."""

WORLD_COLUMNS = {"mechanisms": whole(), "frame": whole(), "frame_length": real()}
RUNS = ("link", "joint", "freedom", "coordinate", "row")
"""The tables of which each mechanism has one run of rows."""

JOINT_TABLES: dict[str, Table] = {
    "mechanism": Table(
        state=False,
        **{f"{end}_{name}": whole() for name in RUNS for end in ("first", "last")},
        first_mode=whole(),
        pinned=whole(),  # whether soft nodes ride on it
        size=real(),
        mass=real(),
        # Of this step.
        kick=real(),  # the time over which forces act: see mechanisms.step
        lag=real(),  # by which that ends before the step does
        tolerance=real(),  # m/s
        turning=real(),  # the greatest angle that anything turns by
        stirred=real(),  # m/s: how far the rates that were last measured may now be off
        holding=whole(),  # vectors in the basis
        folded=whole(),  # the first of those, which contacts feel
        stale_basis=whole(),
        stale_reach=whole(),
        refolded=whole(),  # whether the response to contact has changed since the step began
        last_grip=whole(),  # a constraint, and the body that it holds or −1: see contact.grips
        last_held=whole(),
        # The greatest since the frame began, in rad/s, from which the host chooses the step.
        fastest_turn=real(),
        ringing=real(),  # of springs
        shaking=real(),  # sideways, of links under tension
        # Flags since the frame began: see mechanisms.unrest.
        unrest=whole(),
        swings=whole(),
    ),
    "mechanism_state": Table(
        state=True,
        last_dt=real(),
        elapsed=real(),  # since the frame began
        elapsed_error=real(),
        last_shaking=real(),
        # See contact.grips.
        strained=whole(),
        restarting=whole(),
        restart_delay=whole(),
        restart_wait=whole(),
        carried=real(3),  # the sum of its links' contact forces in the last step, over that of their sizes
        lag=real(),  # by which its velocities are behind its poses, if they can be brought forward
    ),
    "member": Table(  # for each row of `rotor`
        state=False,
        link=whole(),  # or −1
        leader=whole(),  # the body that stands for its mechanism
        to_leader=whole(),  # what to add to its node for that body's
    ),
    "link": Table(  # parents first. Its *origin* is the anchor of its joint in the tree, or else its centre
        state=False,
        body=whole(),
        mechanism=whole(),
        parent=whole(),  # a link, or −1
        joint=whole(),  # or −1 for a free root
        first_freedom=whole(),
        last_freedom=whole(),
        first_reach=whole(),
        lever=real(3),  # from its centre to its origin
        arm=real(3),  # from its parent's origin to its own
        inertia=real(3, 3),  # its own, about its centre
        # Of all that hangs from it, at its origin: force = linear v + mixed ω, moment = mixedᵀ v + angular ω.
        **{f"{block}_inertia": real(3, 3) for block in ("linear", "mixed", "angular")},
        # The inverse, at its centre, as contacts feel it.
        **{f"{block}_mobility": real(3, 3) for block in ("linear", "mixed", "angular")},
        **{f"free_{block}": real(3, 3) for block in ("linear", "mixed", "angular")},  # and with no row holding
        force=real(3),  # impulses that its velocities do not show yet, at its origin
        moment=real(3),
        move=real(3),  # a change of velocity on its way down the tree
        turn=real(3),
        contact_force=real(3),  # impulses in this step, at its centre
        contact_moment=real(3),
        expected_velocity=real(3),
        expected_spin=real(3),
        virial=real(3, 3),  # Σ force ⊗ lever, of the joints that pull on it
        sway=real(),  # Σ tension / length, of its distance joints
    ),
    "link_state": Table(state=True, touched=whole(), acceleration=real(3), torque=real(3)),
    "joint": Table(  # those of the trees in the order of their links, then those that close loops
        state=False,
        type=whole(),
        free=whole(),  # a bit for each component
        parent=whole(),  # a body, or −1 for the world
        child=whole(),
        parent_link=whole(),  # or −1
        child_link=whole(),
        link=whole(),  # that it holds in the tree, or −1
        cell=whole(3),  # the anchor, if the parent is the world
        offset=real(3),
        parent_lever=real(3),  # these three are in the bodies' own axes
        child_lever=real(3),
        axis=real(3),  # the parent's
        rest=real(4),  # the parent's orientation at the start, seen from the child
        start=real(),  # its position then, less a distance joint's length
        **{name: real() for name in ("stiffness", "rest_position", "damping", "armature")},
    ),
    "joint_state": Table(
        state=True,
        angle=real(),  # from the start, within ±π
        turns=whole(),
        rate=real(3),  # in the last step: of its position, or a ball's relative spin in its parent's axes
        acceleration=real(3),
        heading=real(3),  # a ball's: against its friction, in its parent's axes
    ),
    "joint_pose": Table(
        state=False,
        child_lever=real(3),  # from each centre to the child's anchor
        parent_lever=real(3),
        parent_rotation=real(3, 3),
        axes=real(3, 3),  # rows
        swing_axis=real(3),
        span=real(),  # a distance joint's length
        noise=real(),  # a smaller error of length is rounding
        place=real(COMPONENTS),  # the position of a free component, and the error of any other
        rate=real(COMPONENTS),  # its mean over this step
        before=real(COMPONENTS),  # and over the last
        force=real(3),  # impulses on the child in this step
        moment=real(3),
        effort=real(),
        rubbing=real(3),
        give=real(),  # the inertia that its holding rows add
    ),
    "joint_report": Table(
        state=False,
        turns=whole(),
        doubts=whole(),
        position=real(),  # less whole turns
        velocity=real(),
        sums=real(7),  # impulses since the frame began: effort, force and torque
        sums_error=real(7),
    ),
    "freedom": Table(  # a way in which a link moves on its parent
        state=False,
        component=whole(),
        linear=real(3),  # its motion at a unit rate
        angular=real(3),
        force=real(3),  # the articulated inertia times that, over the root of the pivot
        moment=real(3),
        scale=real(),  # one over that root
        added=real(),  # the inertia of armature, damping and spring
        rate=real(),
        impulse=real(),  # that its rate does not show yet
    ),
    "mode": Table(state=False, pending=real(), split=real()),  # for each freedom and then each row: see mechanisms.tree
    "reach": Table(state=False, motion=real(6)),  # of a touched link's centre, for each mode
    "coordinate": Table(
        state=False,
        first_term=whole(),
        last_term=whole(),
        first_entry=whole(),  # its rate for each mode
        live=whole(),
        lever=real(),  # metres for each unit of it
        place=real(),
        noise=real(),
        before=real(),
        mobility=real(),  # its rate for a unit impulse, with no row holding
        rate=real(),
        now=real(),  # with the pending modes
    ),
    "term": Table(state=False, joint=whole(), component=whole(), freedom=whole(), weight=real()),
    "row": Table(  # rate = target − compliance × impulse, as far as the bounds on the impulse allow
        state=False,
        kind=whole(),
        coordinate=whole(),
        motor=whole(),
        first_entry=whole(),  # its vector of the basis, and then its column of the triangular factor
        live=whole(),
        folded=whole(),
        dependent=whole(),
        ranked=whole(),  # the row that has this one's place in the basis
        values=real(2),  # a closure's place, the two limits, or friction
        **{name: real() for name in ("target", "compliance", "least", "most", "impulse", "norm", "along", "step")},
    ),
    "row_state": Table(state=True, status=whole(), stalled_steps=whole()),
    "entry": Table(state=False, value=real()),
    "motor": Table(  # also actuators, and the passive laws of tendons and of joints that close loops
        state=False,
        kind=whole(),
        passive=whole(),
        unlimited=whole(),  # its range of force is ours, not the user's
        first_knot=whole(),
        last_knot=whole(),
        **{name: real() for name in ("gain", "bias", "stiffness", "damping", "armature")},
        control_range=real(2),
        force_range=real(2),
    ),
    "knot": Table(state=False, frame=whole(), time=real(), value=real(), slope=real()),  # the time is from that frame
}
