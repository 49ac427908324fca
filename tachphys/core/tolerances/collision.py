"""Tolerances of collision detection. The speculative margin, the slop and the meaning of *size* are in `contact`.

A *solid* is a rigid or fixed body. A *face* is a triangle of a soft surface, and a *facet* one of a solid. *Noise* is
the rounding error of a gap, in metres. Few of these numbers are sharp limits, so each reason says what it balances.
"""

# The broad phase.
FATTENING, GRAIN_FATTENING, LONE_FATTENING = 0.25, 0.08, 0.6
"""A fat box is larger than its proxy's box by this share of the size: for most bodies, for grains, and for a soft body
that has only planes to meet. More means fewer searches for pairs, but more pairs to test between them."""
FATTENING_MARGINS = 0.5
"""This many speculative margins are added, so that a proxy's fat box grows with its speed."""
GRAIN_BOX_MARGIN = 0.08
"""A grain's box is swept along its velocity, and grows by at most this share of its diameter in other directions. With
its full margin on every side, the box of a fast grain in a stream would overlap a hundred others."""
GRID_WIDTH_STEPS = 64
"""The widest proxy on a level of the grid is recorded in this many parts of a cell, since the atomic maximum is taken
of integers. It is rounded up, so fewer parts only make queries visit more cells."""
FARTHEST_CELL = 1e9
"""Coordinates in the grid are clamped to this many cells, so that they fit a 32-bit integer."""
QUERY_BATCH = 32
"""A query gathers up to this many overlapping boxes in a thread's own memory before it tests them further."""

# Pairs of soft faces that the broad phase leaves out.
TURNING_ALLOWANCE = 0.9
"""Two faces are paired if turning by this many radians would let them face each other. It must cover the turning that
can happen before pairs are found again. More keeps pairs that never touch."""
NEIGHBOUR_SQUEEZE, NEIGHBOUR_EDGES = 2, 3
"""Two faces of a body are neighbours if (distance at rest)² < (squeeze × present distance)² + (edges × size)². Faces
that were further apart at rest have been brought together by folding, and must be able to touch."""
CONVEX_DEPTH = 0.1
"""Neighbours are on a convex patch, and cannot touch, if each lies behind the other's plane by this share of the
solid's thickness there. With none, rounding would decide for a flat patch."""
VALLEY_COSINE, VALLEY_WIDTH_SQUARED = -0.3, 3
"""Neighbours are also left out if their normals differ by less than 107° and their centres are over √3 sizes apart.
To fold together they would have to leave their fat boxes, and pairs would then be found again."""

# The contact normal of two convex pieces.
NO_DIRECTION = 0.5
"""`normalised` gives a unit vector or zero. A squared length below this means zero."""
PARALLEL_BOX_EDGES = 1e-5
"""The separating-axis test skips two edges whose angle has a smaller squared sine (0.2°). Rounding would decide the
direction of their cross product."""
EDGE_NOISES = 2
"""The quick test of two boxes' edges is taken to be out by up to this many rounding errors of a gap."""
FACE_BIAS, EDGE_BIAS = 0.1, 2.0
"""A later face, or a pair of edges, replaces the best axis only if it is better by this many slops. Rounding then
cannot make the normal flip between equally good axes, and a face wins over its own edges."""
GJK_ITERATIONS, GJK_PROGRESS = 24, 1e-6
"""GJK stops after this many iterations, or when the squared distance falls by less than this share, which is close to
single precision's noise. On curved cores it never reaches the exact answer, and would otherwise go on."""
GJK_NOISES = 4
"""GJK's direction is trusted only if the cores are this many times the noise apart. Nearer, rounding decides it."""
GJK_RESTARTS, SAME_DIRECTION = 6, 1e-8
"""For pieces that overlap or are about to hit, GJK is run up to this many times from corrected positions, until the
squared change of its unit direction is below this (1e-4 rad)."""
GJK_CLEARANCE = 0.02
"""Before a restart, the cores are moved this share of the size apart, so that GJK has a well-defined direction. From
much further it would find other features than those that touch."""
HULL_SHRINKING = 0.02
"""Hulls are first compared this share smaller, which must part those that rest on each other. Much more would change
which of their faces are nearest."""
SHALLOW_OVERLAP = 0.02
"""A corner over a face takes that face's normal with no GJK, unless the cores overlap by more than this share of the
size. Deeper down, another direction may be a shorter way out."""
FACET_OVERLAP_SLOPS = 10
"""A piece that reaches up to this many slops behind a facet is resting on it. A deeper one is checked in full, because
it may lie behind the facet and not cross it."""
SAME_EXIT_COSINE, LONGER_EXIT = 0.99, 1.05
"""Normals within 8° are one way out of an overlap. Another way is a false one if it is this many times as long."""
FACET_CONE_TOLERANCE = 0.003
"""A contact normal may lie this many radians outside the normal cone of a facet's edge or corner. It allows for GJK's
error, which is about 1e-3. More would let the inner edges of a flat mesh trip what slides over them."""
BACKFACE_COSINE = -0.02
"""A contact normal may point about 1° behind a triangle's plane, so that rounding does not lose a contact at the side
of an edge. Further behind, the contact is on the triangle's back."""
AGREEING_NORMALS_COSINE = 0.99
"""If clipping finds no point, GJK's closest point is used when its normal is within 8° of the face's. It is then the
same contact, which clipping missed at the face's edge."""
DEGENERATE_TRIANGLE = 1e-10
"""A triangle is treated as three segments if the squared sine of its first angle is below this. Its barycentric weights
would be mostly rounding error, and GJK's first simplices have repeated corners."""
LEAST_DISTANCE = 1e-12
"""In metres. A point nearer to a primitive's axis or surface gets a fixed normal, because its offset is too short to
normalise."""

# The arcs of a torus.
TORUS_ARCS = 48
"""A torus is this many convex pieces, which must be a multiple of four. Its outer side is exact, and its inner side is
a polygon within 0.2% of the major radius. More arcs mean more pairs of pieces to test."""
ARC_CONE_TOLERANCE = 1e-4
"""An arc keeps a normal that belongs up to this many radians beyond its end, so that rounding cannot make both arcs at
a joint refuse it."""
FLAT_ARC_TOLERANCE, FLAT_ARC_POWER = 0.15, 8
"""That grows by tolerance × (cos θ)^power, where θ is the angle between the normal and the torus's axis. A torus that
lies nearly flat can then rest on any arc, while one that rolls on its side touches with the nearest arc only."""
ARC_CULLING_SINE = 0.1
"""An arc is culled if the direction to the other piece leans further along it. This exceeds the sine of an arc's half
angle, 0.065, so the nearest arc is never culled."""
LEAST_ARC_WEIGHT = 1e-9
"""An arc's support point is one of its ends unless both have this much weight. Along the torus's axis both weights
vanish, and could not be normalised."""

# Clipping, and the reduction of a manifold.
CAP_COSINE = 0.7
"""A cylinder touches with its cap if the normal is within about 45° of its axis, and otherwise with a line of its
side."""
CAP_NUDGE = 1e-5
"""A cap's polygon starts at its deepest point. A level cap has none, so the normal is nudged this far towards the
cylinder's own x axis, which keeps the corners in place from step to step."""
SEGMENT_PENALTY, REFERENCE_BIAS = 0.5, 1e-6
"""The reference face is the one whose normal has the larger cosine with the contact normal. A segment's counts for this
much less, since it has no area. Piece a must win by the bias, so that rounding does not swap parallel faces."""
FAR_HULL_SLOPS, FAR_HULL_CORNERS = 20, 5
"""A hull's face is clipped with only this many corners while it is this much further away than the coming steps can
close. It then matters only to a body that is struck, and links of a robot are often that near."""
HULL_PENALTY = 1e-5
"""A hull's face counts for this much less, so that it is the incident one if the two are parallel to 0.3°. The
vertices around it are then tried too."""
REFERENCE_COSINE = 0.55
"""A reference face with a smaller cosine is not clipped against, since gaps are divided by it. This is just under 1/√3,
the least that a box's best face can have."""
INCIDENT_COSINE = 0.3
"""The reference face's corners are projected onto the incident face only if that has a larger cosine, since the
projection divides by it."""
PARALLEL_SEGMENTS = 2.5e-3
"""Two segments touch along a line if their angle has a smaller squared sine (3°). Otherwise they cross at one point."""
MANIFOLD_POINTS = 10
"""Two solids keep at most this many contact points. Two boxes can need eight, and each point costs the solver time."""
SAME_POINT = 2.5e-5
"""Points are merged if their squared distance is below this many squared radii of the smaller body (0.5% of the
radius). Neighbouring pieces report the same point, and a copy supports nothing more."""
SAME_DEPTH = 2e-4
"""When a point must be dropped, gaps within this share of that radius count as equal. The outer point is then kept, so
that a slight tilt does not move all the points to one side of a flat patch."""
THINNING_LOSS, NARROWEST_THINNED = 0.04, 0.1
"""In a rationed island two boxes keep four points, if the others reach less than this share of the radius beyond them
and the four span at least that share each way. Eight points would take half as long again to solve."""

# A cylinder's rim or a torus on a plane.
FLAT_RING = 1e-3
"""A ring whose tilt has a smaller squared sine (1.8°) has its first point drawn to the side over which it would tip. On
a rolling ring that bias would act as a brake."""
LEAST_TIPPING_LOAD = 1e-6
"""That side is the direction of the load along the plane, if its square is this share of the whole load's. Less may be
rounding, and the body's own x axis is used."""
RIM_POINT_MOVE, LEVEL_RING = 0.25, 1e-9
"""The point that will be lowest after the step is added if its squared distance from the present one exceeds this many
squared radii, and the tilt's squared sine exceeds this. `contact.rims` allows for a nearer one, and a level ring has
no lowest point."""

# Triangles against triangles and round solids.
NOISE_LENGTHS = 4
"""A gap's noise is the rounding error of a length of this many face sizes or grain radii, since it is computed from
vectors a few times that long."""
DEEPEST_SOFT_CONTACT = 0.3
"""A feature further behind a face than this share of the solid's thickness there makes no contact. It may belong to the
far side of a thin part, and would be pulled through."""
AIRBORNE_GAP = 0.01
"""Features further apart than this share of the size have not landed, so where they will touch is only an estimate."""
AIRBORNE_OVERHANG, TOUCHING_OVERHANG = 0.05, 0.002
"""A contact may lie this share of a triangle or edge beyond its border, before and after landing. With none, a corner
could slip between two triangles. With more, it would be held up by thin air."""
SCREENING_OVERHANG = 0.051
"""The same for the quick tests. It is just above AIRBORNE_OVERHANG, so that they never reject what the full test
keeps."""
CONCAVE_HEIGHT, CONCAVE_OVERHANG = 0.02, 0.01
"""An edge is concave if the next triangle rises this share of the size above the face. A corner that sinks there is
under neither triangle, so the overhang grows by its depth over the size, and by this much more."""
SUNK_CORNER, NEIGHBOUR_DEPTH = 0.002, 0.7
"""A corner this share of the size behind a face must also be this share as deep behind each face across a convex edge.
Otherwise it came in through that face, which is its shorter way out."""
CORNER_CONE_SINE = 0.6
"""A corner touches a face only if none of its edges dips towards the face at an angle with a larger sine (37°). The
edge's other end would touch first. A narrower cone would lose corners that come to touch as the surface bends."""
CORNER_BACKFACE_COSINE = -0.7
"""Nor does it touch if its own triangle's normal is within about 45° of pointing straight away from the face."""
PARALLEL_EDGES = 1e-3
"""Two edges whose angle has a smaller squared sine (1.8°) have no reliable normal. Their ends touch as corners."""
EDGE_SEARCH = 0.5
"""Edges whose lines cross more than this share of a length beyond an end are dropped before their motion is looked
at."""
SKIMMING_SLOPE = 2
"""A soft edge does not overlap a solid's by more than this many times the length that has passed it."""
EDGE_CONE_SINE = 0.35
"""Two edges touch only if no triangle beside them dips across the contact plane at an angle with a larger sine (20°).
It does for edges what CORNER_CONE_SINE does for corners."""
LEAST_RIDGE = 0.05
"""In radians. Two edges whose ridge angles add up to less cannot cut deeper than about 1% of their length, so the
contacts of their corners are enough."""
ROUND_SINKING = 0.004
"""A round solid may sink this share of the nodes' spacing, or of its own radius if that is less, before a face holds
it. On a fine mesh the nodes then do all the work, and the surface is not stiffened by more contacts than it has
nodes."""
ROUND_ITERATIONS, ROUND_TOLERANCE = 8, 1e-3
"""The closest points of a face and a round solid are projected onto each other up to this many times, until they move
by less than this share of the size. Near the answer, the gap's error is of second order in that move."""
ROUND_BACKFACE_COSINE = 0.1
"""A round solid may touch a face's edge from up to 6° behind its plane. Further behind, that is the next face's
contact."""

# Grains and soft nodes.
IMPACT_ITERATIONS, IMPACT_TIME_TOLERANCE = 3, 0.01
"""A grain's normal is taken again from where it would land, so that a near miss is not taken for a hit. That is done up
to this many times, until the time of impact grows by less than this share of a step."""
GRAIN_GAP = 0.2
"""Two grains get a contact within this many radii, beyond what their speeds can close in a step. It must cover their
drift until contacts are found again. More adds constraints that carry no load."""
DEEPEST_GRAIN = 0.5
"""A grain whose centre is more than this many radii behind a triangle is taken to be on the other side of it."""
GRAIN_CONE_SINE = 0.01
"""A grain on an edge is left to the next triangle if that rises towards it at an angle with a larger sine. With none,
rounding could make both triangles refuse it."""
NODE_SKIM, NODE_LOOKAHEAD = 0.02, 8
"""A soft node within this share of the size of a solid's edge may pass under it. The face that stops the node is chosen
by its motion over this many steps. Judged by one step, the node would first catch on the edge."""

# Seams between fixed bodies.
FRONT_PREFERENCE = 1e-3
"""Of facets that are equally near a point, the one that it is furthest in front of counts, by this share of that."""
SEAM_PROBE_SLOPS = 8
"""The surfaces are probed this far from a seam: clear of its rounding, and too near for their curvature to matter."""
SEAM_COSINE = 0.7
"""Surfaces that meet at over 45° make a corner or a wall, and not a seam."""
LEAST_SEAM_TILT = 1e-5
"""In radians. A contact normal that is nearer than this to the neighbour's own is right already."""
CONCAVE_SEAM_SINE = 1e-3
"""A surface that rises less steeply beyond a seam is taken to be flush."""
KEPT_AT_SEAM_COSINE = 0.9999
"""A contact whose normal was within 0.8° of the surface's is part of a flat patch that lies across the seam."""

# The points over which a patch's load is spread.
PATCH_SLOPS, PATCH_COSINE = 3, 0.9999
"""Points make one flat patch if their gaps and heights are within this many slops, and their normals within 0.8°."""
STRAIGHT_SINE = 2e-3
"""A patch's outline is straight where it turns by less."""
SHORT_EDGE, ROUND_CORNERS = 0.3, 6
"""An edge under this share of its spokes needs no points between its ends. An outline with more corners than this
stands for a curve, so only edges longer than their spokes get any."""
LINE_WIDTH = 0.03
"""A line of contact, or a point, counts as this share of the size wide. It then bears load only where no face can."""
FOOTPRINT_SAMPLES, LEAST_RIM_SHARE = 16, 1e-3
"""A mesh may be hollow within its outline, so each spoke is sampled this often. Its end keeps at least this share."""
TWISTING_SHARE, TWISTING_SLIPS = 0.02, 10
"""A patch twists if that moves its rim by this share of its sliding speed, plus this many times the slip speed."""

INLET_CLEARANCE = 0.01
"""As a share of its radius: a grain is poured only this far from all else, so that rounding cannot make it overlap."""
INLET_PLACES_IN_A_STEP = 32
"""The places that a grain tries in one step, to find one that is free."""
INLET_OVERTIME = 50
"""In steps. A source whose grains wait longer for room is choked, and it gives up on them so long after its `until`."""
