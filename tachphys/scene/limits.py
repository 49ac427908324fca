"""Sizes past which a scene is refused. They are far above real use, and catch slips such as a wrong exponent."""

MAX_FILE_BYTES = 64 * 2**20
MAX_BODIES = 1_000_000
MAX_FRAMES = 10_000_000
MAX_STEPS = 10**9
MAX_ROWS = 10**9
"""Frames times bodies: the rows of bodies.csv."""
LENGTHS = (1e-9, 1e6)
"""In metres. Inertia goes with the fifth power of a length, and must neither overflow nor vanish."""
AMOUNTS = (1e-30, 1e30)
"""For mass, density, inertia and stiffness, in SI units: they and their inverses must fit single precision."""
