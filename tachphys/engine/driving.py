"""How many steps a second the driven bodies ask for, by their speed, their turning and their shaking."""

import numpy as np

from tachphys.arrays import HOST_TINY, Floats
from tachphys.core.tables import FIXED, PARTICLES
from tachphys.core.tolerances.stepping import (
    DRIVEN_GRAIN_TRAVEL,
    DRIVEN_TRAVEL,
    DRIVEN_TURN,
    JOLT,
    JOLT_CROSSINGS,
    LEAST_GRIP,
    MOST_TRAVEL,
    SLIPPING,
    STATIC_DRIVEN_TURN,
    STEPS_IN_A_JOLT,
    STEPS_IN_A_LEG,
    STEPS_IN_A_PERIOD,
    STEPS_IN_A_SLIPPING_PERIOD,
    STEPS_IN_A_VIOLENT_PERIOD,
    USUAL_GRIP,
    VIOLENT_SHAKING,
)
from tachphys.engine.cohorts import Cohort
from tachphys.engine.ensemble import Ensemble, lengths
from tachphys.engine.layout import Layout


def allowed_travel(layout: Layout) -> Floats:
    """(bodies,): how much closer a step may bring a driven surface, in metres. It is inf if fixed or shapeless."""
    of_solid = np.minimum(DRIVEN_TRAVEL * np.cbrt([body.volume for body in layout.bodies]), MOST_TRAVEL * layout.size)
    return np.select(
        [(layout.kind == FIXED) | ~layout.is_shaped, layout.kind == PARTICLES],
        [np.inf, DRIVEN_GRAIN_TRAVEL * layout.size],
        of_solid,
    )


class Driving:
    """The drivers of a cohort, at some times.

    Arrays are (worlds, drivers, times), or broadcast to that.
    """

    def __init__(self, ensemble: Ensemble, cohort: Cohort, times: Floats, positions: Floats) -> None:
        """`times` has the first axis of the cohort's `index`, and `positions` is (worlds, bodies, 3)."""
        worlds, motions = cohort.worlds, cohort.motions
        variant = ensemble.variants[worlds[0]]
        layout, self._static = variant.layout, variant.time_step.scheme.name == "quasi-static"
        paces = [motion.pace(times) for motion in motions.values()]

        def paced(name: str) -> Floats:
            return np.array([getattr(pace, name) for pace in paces]).swapaxes(0, 1)

        self.velocity = paced("velocity")
        """(worlds, drivers, times, 3), with no oscillation."""
        self.spin = paced("spin")
        lever = np.tile(layout.radius[list(motions)], (len(worlds), 1))[..., None]
        for d, k in enumerate(motions):
            if layout.bodies[k].mesh is None and self.spin[:, d].any():
                distances = lengths(positions - positions[:, k, None]) + ensemble.radius[worlds]
                lever[:, d, 0] = distances[:, ensemble.moving].max(1, initial=0)
        waves = [motion.oscillation for motion in motions.values()]
        frequency, amplitude = np.array(
            [(wave.frequency, np.hypot.reduce(wave.amplitude)) if wave else (0.0, 0.0) for wave in waves]
        ).T[..., None]
        self.stirring = self.spin * lever + 2 * np.pi * frequency * amplitude
        """The speed of the surface from turning and oscillation, in m/s."""
        self.speed = lengths(self.velocity) + self.stirring

        self.rate = self.spin / (STATIC_DRIVEN_TURN if self._static else DRIVEN_TURN) + np.zeros_like(lever)
        """The steps a second that turning, jolts and shaking need."""
        if len(layout.soft) and not self._static:
            length, jump = paced("length"), paced("jump")
            jolts = (jump > JOLT) & (length < JOLT_CROSSINGS * variant.time_step.vibrations.longest_crossing)
            self.rate = np.maximum(self.rate, STEPS_IN_A_JOLT * jolts / length)
        period = paced("period")
        if frequency.any() or np.isfinite(period).any():
            self._weight = lengths(ensemble.gravity[worlds])[:, None, None] + HOST_TINY
            friction = np.column_stack([ensemble.friction[worlds, :, 1], ensemble.least_other_friction[worlds]])
            self._grip = np.where(friction < 0, USUAL_GRIP, friction.clip(LEAST_GRIP, USUAL_GRIP)).min(1)[:, None, None]
            keyed = paced("shaking") + paced("rocking") * lever
            waving = (2 * np.pi * frequency) ** 2 * amplitude
            # Steps end on keyframes, so those need no more for their shape alone.
            enough = np.maximum(STEPS_IN_A_LEG * paced("detail"), STEPS_IN_A_PERIOD)
            self.rate = np.maximum(self.rate, np.minimum(self._steps_in_a_period(keyed, 0), enough) / period)
            self.rate = np.maximum(
                self.rate, self._steps_in_a_period(waving, STEPS_IN_A_PERIOD) * frequency * (waving > 0)
            )

    def _steps_in_a_period(self, acceleration: Floats, least: float) -> Floats | float:
        if self._static:
            return least
        shaking = acceleration / self._weight
        slipping = np.interp(shaking / self._grip, SLIPPING, (least, STEPS_IN_A_SLIPPING_PERIOD))
        violent = np.interp(shaking, VIOLENT_SHAKING, (STEPS_IN_A_SLIPPING_PERIOD, STEPS_IN_A_VIOLENT_PERIOD))
        return np.asarray(np.minimum(slipping, violent))

    def travel_rate(self, travel: Floats | float) -> Floats:
        """The steps a second in which the surfaces go no further than `travel`, in metres.

        The device cuts a quasi-static step into increments by itself.
        """
        return np.asarray(self.speed / travel * (not self._static))

    def closing_share(self, velocity: Floats, scatter: Floats) -> Floats:
        """(worlds, drivers, bodies): how much of each driver's top speed a body sees, if it goes along with it.

        `velocity` is (worlds, bodies, 3), and `scatter` is how much faster than that a body's fastest node is.
        """
        mean = (self.velocity.max(2, keepdims=True) + self.velocity.min(2, keepdims=True)) / 2
        unsteady = (lengths(self.velocity - mean) + self.stirring).max(2, keepdims=True)
        closing = lengths(mean - velocity[:, None]) + scatter[:, None] + unsteady
        return np.asarray(np.minimum(closing / (self.speed.max(2, keepdims=True) + HOST_TINY), 1))
