"""The damping of a soft body whose scene gives none."""

import math

from tachphys.model.bodies import BuiltBody


def default_stiffness_damping(body: BuiltBody) -> float:
    """In seconds: a fiftieth of the time that sound takes to cross a cube of the body's volume.

    That is about 3% of critical damping for such a cube's first mode, whatever its size, stiffness and mesh.
    """
    assert body.spec.young is not None
    sound_speed = math.sqrt(body.spec.young * body.volume / body.mass)
    return 0.02 * math.cbrt(body.volume) / sound_speed
