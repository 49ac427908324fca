"""Sizes past which a scene is refused. They are far above real use, and catch slips such as a wrong exponent."""

MAX_FILE_BYTES = 64 * 2**20
MAX_BODIES = 1_000_000
MAX_FRAMES = 10_000_000
MAX_STEPS = 10**10
MAX_ROWS = 10**9
"""Frames times bodies: the rows of bodies.csv."""
