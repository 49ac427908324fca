"""Tolerances of joints, and the steps that they ask for."""

FEEDBACK_TIME = 1e-3
"""An error of position is removed over one step, or over this many seconds. Quicker, rounding would become speed."""
RESEATED_NOISES = 8
"""In the tree, an error of up to this many times its rounding is removed with no speed at all."""
SMALL_TURN = 1e-4
"""In radians. What rounding takes from a step's turn of less than this is made up in the next step."""
MOST_CURVED_TURN = 0.5
"""In radians a step. A path's curvature is a series in the turn, which a passing guess of the solver may far exceed."""
REDUNDANT_CLOSURE = 1e-3
"""A closure that the mechanism can open only this much, beside a free body of its mass, is redundant. So axes that
were typed to four digits count as parallel."""
DEPENDENT_ROUNDINGS, LEAST_DEPENDENCE = 50, 1e-8
"""A row depends on those before it if so little of it is left without them."""
RELEASE_TOLERANCE = 0.1
"""The share of the solver's tolerance by which a row at its bound must be wrong before it holds again."""
HELD_MOBILITY = 1e-3
"""Contacts see this share of the motion that holding rows prevent. It bounds a pass's impulse, not the answer."""
IMMOVABLE = 1e-6
"""A contact that can open with only this share of its links' mobility is left to the joints to carry."""
LEAST_TANGENT_MOBILITY = 1e-2
"""Beside that along the normal, so that rounding builds up no friction in a direction that cannot slip."""
FLAT_PATCH, THIN_PATCH = 1e-3, 1e-4
"""A patch is flat if its normals agree within this angle, and a line at this ratio of its second moments."""
DEPENDENT_WAY = 1e-5
"""A patch cannot move in a way that has only this share of its mobility left, once it is held in the others."""
SLOW_GRIP = 0.5
"""Two contacts are solved together if one keeps less than this share of its mobility while the other holds."""
STRAINED_GRIP = 0.6
"""A grip restarts once it uses this share of its friction."""
SHORTEST_RESTART_WAIT, LONGEST_RESTART_WAIT = 4, 4096
"""In steps, between two restarts."""
WHOLE_SWEEPS = 48
"""In the first so many sweeps of a solve, a link's patches and grips are solved whole."""
STRICT_SWEEPS, EASING_POWER, MOST_EASED_SLOPS = 16, 4, 0.1
"""After so many, the tolerance of contacts on links and fixed bodies grows as this power of the sweeps, up to this
share of the slop in a step. What they are then left with counts towards the warning that they have not converged."""
LIFTING_ROUNDS = 3
"""Tries at sharing out a patch's load, each without the points that the last would have had pull."""
BRAKING = 0.5
"""A motor that is behind its position catches up at √(this × its acceleration × the distance), and so can stop."""
FASTEST_CATCH_UP = 0.1
"""In radians, or sizes of the mechanism, in the time of FEEDBACK_TIME."""
UNLIMITED_WEIGHTS, UNLIMITED_LOADS = 1e5, 1e3
"""A motor with no `max_force` has this many times the weight of the scene, or its greatest other load."""
STALLED_STEPS = 20
"""For this many steps at that force, it is stalled."""
MOST_OPENING = 1e-3
"""A joint that is off by this share of its mechanism's size has opened."""
LINK_TURN, RINGING_PHASE = 0.04, 0.1
"""The radians that a link may turn in a step, and of a spring's vibration: its period is then off by 0.08%."""
CALM_LENGTHENING, LONGEST_CALM_STEP = 8, 1 / 120
"""Steps may be this many base steps long, and this many seconds, while no body falls, slides, rolls or is struck."""
CALM_JERK = 0.1
"""A link whose acceleration changes by this share of gravity in one step may jolt loose what it carries."""
SHAKING_PHASE = 0.25
"""The same for a link that shakes under tension, whose true frequency may be three times our estimate. Steps are
unstable at 2."""
RETRY_PHASES = 1.5
"""A frame is taken again if it went this many times over one of those three."""
MOST_JOINT_SHORTENING = 3.0
"""In one retry. A frame that went unstable overstates what it needs."""
SMOOTH_CHANGE = 0.5
"""Accelerations that changed by less than this share in a step may be used to bring velocities forward."""
