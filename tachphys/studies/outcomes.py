"""Whether a body stuck, slid or fell over."""

import math

TOPPLED_DEGREES = 45.0
SLID_METRES = 1e-3
JOINTED = "jointed"
"""The outcome of a joint's child. It moves and turns as its joint lets it, which is neither a slip nor a fall."""


def tilt(alignment: float) -> float:
    """In degrees, from its cosine."""
    return math.degrees(math.acos(min(max(alignment, -1.0), 1.0)))


def outcome(moved: float, greatest_tilt: float) -> str:
    """The tilt is the greatest of any frame, since a body that has toppled may tumble on and end upright."""
    return "toppled" if greatest_tilt > TOPPLED_DEGREES else "slid" if moved > SLID_METRES else "stuck"
