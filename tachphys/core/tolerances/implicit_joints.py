"""Tolerances of joints, and of pins on rigid bodies, in implicit steps."""

# The augmented Lagrangian of hard laws. Its stiffness sets how fast the multipliers converge, never to what.
LAW_PENALTY = 1000
"""Times m / dt². Each update then gains three digits, and the products of single precision keep four."""
LEAST_LAW_INERTIA, MOST_LAW_INERTIA = 30, 1000
"""m is the inertia that the law's coordinate has in the tree. A light link may drive a heavy one through a loop, so m
is raised towards that of a usual link by up to the first factor; and it is at most the second times that."""
STATIC_LAW_RATE = 10
"""In a quasi-static step, this times acceleration / size stands for 1 / dt². More would drown gravity's stiffness."""
FELT_PENALTY = 30
"""An update raises the stiffness to this many times what the coordinate was last found to push against."""
STIFFENING_UPDATES, STIFFENING, MOST_STIFFENING = 4, 4.0, 1e4
"""After this many updates, a law whose error does not fall pushes against something stiff. Each further update then
multiplies its stiffness by the second number, up to the third times LAW_PENALTY m / dt²."""
SLOW_ERROR = 0.5
"""An error does not fall if it keeps this share of itself."""
WIDEST_RANGE = 1e6
"""In metres or radians. It stands for a limit that is not there, and its product with a stiffness is finite."""

# Bringing the links back to poses that their joints allow.
MOST_RESTORES, RESTORED_ROUNDINGS = 12, 2
"""Each iteration gains a factor of about the step's turn. They end within this many roundings of the move."""
MOST_RESTORING_TURN = 0.1
"""In radians, in one iteration. Near a taut chain or a dead point, the linear answer may be any size."""
MOST_HELD_GUESS = 0.2
"""The first guess holds a law that held in the last step, unless that is more than this share of the size away."""
PIN_ROUNDINGS = 2
"""A pinned node may be this many roundings off its place. Moving it for less would only strain its elements."""

# Convergence.
LEAST_FREEDOM_INERTIA = 1e-3
"""A freedom's imbalance counts as if it moved at least this share of a usual link, or rounding would never settle."""
STATIC_STRICTNESS = 100
"""Light soft nodes raise an island's load. A quasi-static step keeps the error that this allows, where others make it
good in the next, so among soft bodies a mechanism's imbalance counts this many times."""
IMMOVABLE = 1e-5
"""A contact that can open with only this share of a usual link's mobility is left to the joints to carry."""
LEAST_CONTACT_MOBILITY, LINK_MOBILITY = 1e-2, 2.0
"""Otherwise its stiffness follows that mobility, within these multiples of one over a usual link's mass."""
ANCHORED_REGULARISATION = 0.1
"""A quasi-static mechanism on a fixed base needs only this share of the spring that holds a free body."""

# The length of steps.
MOST_RINGING_SHORTENING, QUICKEST_RINGING = 16, 30
"""Steps are shortened by up to this factor to follow a spring. One that goes through more than this many radians in a
whole step is left to the integrator, as the ringing of a stiff body is."""
BOUNCE_LEAD = 0.02
"""A step ends this share of a whole step before a link bounces, and the bounce may be twice that early."""
