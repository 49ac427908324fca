"""Which bodies a driven one could touch within a frame. It errs towards near."""

import numpy as np

from tachphys.arrays import Bools, Floats, Ints
from tachphys.core.positions import join
from tachphys.core.tables import PARTICLES, RIGID, SOFT
from tachphys.core.tolerances.stepping import NEAR_TRAVEL
from tachphys.device.arena import Records
from tachphys.engine.ensemble import Ensemble, dots, greatest, lengths
from tachphys.engine.layout import Layout
from tachphys.engine.observation import Observations
from tachphys.model import turns


def carried(layout: Layout) -> dict[int, list[int]]:
    """For each body, those that are pinned or otherwise joined to it, and so feel it from any distance."""
    numbers = {body.name: k for k, body in enumerate(layout.bodies)}
    pairs = [(numbers[pin.body], k) for k in layout.soft.tolist() for pin in layout.bodies[k].spec.pin if pin.body]
    pairs += [(each.body_b, each.body_a) for definitions in layout.lasting.values() for each in definitions]
    if plan := layout.joints:
        for mechanism in plan.mechanisms:
            bases = {plan.parents[j] for j in mechanism.joints} & set(layout.solids[layout.mass[layout.solids] == 0])
            pairs += [(base, link.body) for base in sorted(bases) for link in mechanism.links]
    found: dict[int, list[int]] = {}
    for base, rider in pairs:
        found.setdefault(base, []).append(rider)
    return found


class Reach:
    """Where the moving bodies of some worlds with one layout can get to in a frame: each within `rounding` of a box.

    Arrays are (worlds, bodies, ...).
    """

    def __init__(self, ensemble: Ensemble, worlds: Ints, seen: Observations, nodes: Records | None) -> None:
        """`nodes` is the table `node` of all worlds, if they have soft bodies or grains."""
        self._layout = layout = ensemble.variants[worlds[0]].layout
        self._moving, self._frame = ensemble.moving, 1 / ensemble.fps[worlds[0]]
        self.centre = seen.position[worlds]
        self.half = np.zeros_like(self.centre)
        if nodes is not None:
            clouds, count = layout.clouds, layout.node_ends[PARTICLES]
            points = join(nodes.cell[worlds, :count], nodes.offset[worlds, :count], layout.cell_size)
            low, high = (way.reduceat(points, layout.first_node[clouds], axis=1) for way in (np.minimum, np.maximum))
            self.centre[:, clouds], self.half[:, clouds] = (low + high) / 2, (high - low) / 2
        fall = lengths(ensemble.accelerations()[worlds]) * self._frame**2
        self.rounding = fall + np.where(layout.kind == SOFT, layout.size, layout.radius)
        # Strain can turn into speed, and so can a spin, when the body strikes something.
        stored = np.sqrt(2 * np.abs(seen.elastic[worlds]) / np.where(self._moving, layout.mass, 1))
        swinging = lengths(seen.angular_velocity[worlds]) * layout.radius * (layout.kind == RIGID)
        self.fastest = greatest(np.where(self._moving, seen.speed[worlds] + stored + swinging, 0.0))
        """(worlds,), in m/s."""

    def gaps(self, k: int, times: Floats, turning: bool) -> Floats:
        """A lower bound in metres on the gap to all the places of driver k, whose keyframes are among `times`."""
        motion, mesh = self._layout.motions[k], self._layout.bodies[k].mesh
        position, orientation, _ = motion.at(times)
        swing = 2 * np.abs(motion.oscillation.amplitude) if motion.oscillation else 0.0
        centre, half = (position.max(0) + position.min(0)) / 2, np.ptp(position, axis=0) / 2 + swing
        rotation, rounding = turns.to_matrix(orientation[0]), self.rounding
        if mesh is None:
            height = dots(self.centre - centre, rotation[:, 2]) - dots(self.half + half, np.abs(rotation[:, 2]))
            return np.full(rounding.shape, -np.inf) if turning else height - rounding
        if turning or not len(mesh.points):
            rounding = rounding + self._layout.radius[k]
        else:
            low, high = mesh.points.min(0), mesh.points.max(0)
            centre, half = centre + rotation @ (low + high) / 2, half + np.abs(rotation) @ (high - low) / 2
        return np.asarray(lengths(np.maximum(np.abs(self.centre - centre) - self.half - half, 0)) - rounding)

    def within(self, gaps: Floats, speeds: Floats) -> Bools:
        """Which of `gaps` (worlds, drivers, bodies) can close, given the drivers' `speeds` (worlds, drivers).

        One driver can throw a body at another.
        """
        fastest = self.fastest
        while True:
            near = (gaps <= (NEAR_TRAVEL * self._frame * fastest)[:, None, None]) & self._moving
            thrown = np.maximum(fastest, greatest(speeds * near.any(2)))
            if not (thrown > fastest).any():
                return np.asarray(near)
            fastest = thrown
