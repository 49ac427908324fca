"""One world on the device: takes frames, redoes those that overflow or go unstable, and takes orders in between."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tachphys.arrays import Floats
from tachphys.device import runtime
from tachphys.device.language import save_kernel_cache
from tachphys.engine.body_rows import accelerations, friction_column, swings
from tachphys.engine.checkpoint import Saved, SavedTables, State, save_observation, save_tables, saved_observation
from tachphys.engine.drivers import save_moves, saved_motions, write_poses
from tachphys.engine.layout import Layout
from tachphys.engine.observation import Observation, Observer
from tachphys.engine.overlaps import lift_out, refuse_deep_overlaps, warn_of_overlaps
from tachphys.engine.pacing import SAFETY, Pacing
from tachphys.engine.readout import Readout
from tachphys.engine.scheme import fault_error
from tachphys.engine.step import Launch, frame_program
from tachphys.engine.support import unsupported
from tachphys.engine.watch import Watch
from tachphys.engine.world import build_world, choose_features, choose_launch, make_room
from tachphys.errors import InputError, SimulationError
from tachphys.model.bodies import BuiltBody
from tachphys.model.motion import Motion
from tachphys.model.records import Contacts, Fields, Frame
from tachphys.scene import Friction, Scene
from tachphys.scene.rotations import unit_quaternion

_TOLERANCE = 2e-6
"""As a share of the speed at which the smallest body falls through its own size."""
_RELATIVE_TOLERANCE = 1e-5


class Engine:
    def __init__(
        self,
        scene: Scene,
        bodies: Sequence[BuiltBody],
        backend: str = "auto",
        precision: str = "single",
        threads: int | None = None,
        launch: Launch | None = None,
    ) -> None:
        """`launch` overrides the way stages are launched, so that each way can be tested on a small scene."""
        if reason := unsupported(scene):
            raise InputError(f"{scene.source}: {reason}")
        self._scene, self._layout = scene, Layout(bodies)
        self._pacing = Pacing(scene, self._layout)
        scheme = self._pacing.scheme
        self.integrator = scheme.name
        refuse_deep_overlaps(scene, self._layout)
        device = runtime.acquire(self, backend, precision, threads)
        self.backend, self.precision = device.backend, device.precision
        launch = launch or choose_launch(self._layout, self.backend)
        self._has = choose_features(scene, self._layout, scheme, launch, device)
        self._program = frame_program(self._has, launch, device, device.generation)
        self._arena = build_world(scene, self._layout, scheme, self._has, device)
        self._observer, self._readout = Observer(self._layout, scene.gravity_vector), Readout(self._layout, self._arena)
        self._watch = Watch(scene, self._layout, scheme.implicit)
        self._forces = np.array([body.spec.force for body in bodies], float)
        self._restitution = np.array([body.spec.restitution for body in bodies])
        self._belt_speed = max(float(np.linalg.norm(body.spec.surface_velocity)) for body in bodies)
        self._arena.write("body", acceleration=self._accelerations())
        self._changed = False
        self._seen: Observation | None = None
        self._last_dt = self._pacing.dt
        self.steps = self.unconverged_steps = 0

    @property
    def dt(self) -> float:
        """The longest step that the scene allows. Frames with much strain or speed take shorter ones."""
        return 1 / (self._scene.simulation.fps * self._pacing.at_rest)

    @property
    def frame(self) -> Frame:
        return self._observation().frame

    @property
    def compile_seconds(self) -> float:
        """A running total for the process. It also grows in a frame that is the first to need some kernel."""
        return self._program.compile_seconds

    def compile(self) -> None:
        self._program.compile(self._arena)
        self._observation()
        save_kernel_cache()

    def advance(self) -> Frame:
        before = self._observation()
        if before.frame.index == 0 and before.escape.any():
            lift_out(self._arena, self._layout, before, lambda: self._take_frame(before, 0))
        self._pacing.plan(before)
        while True:
            seen = self._take_frame(before, self._pacing.steps)
            limit = self._pacing.stability_limits(seen)
            trouble = self._watch.trouble(before, seen, limit / self._pacing.dt, self._forces)
            if trouble is None:
                break
            again = self._pacing.shorten(trouble.shortening / SAFETY)
            if not again and trouble.message is None:
                break
            self._arena.restore()
            if not again:
                raise SimulationError(trouble.message)
        self._seen, self._last_dt, self._changed = seen, self._pacing.dt, False
        self.steps += self._pacing.steps + int(seen.world.extra_steps[0])
        self.unconverged_steps += int(seen.world.unconverged[0])
        self._watch.accept(seen)
        return seen.frame

    def fields(self) -> Fields:
        return self._readout.fields(self.frame, self._last_dt)

    def contacts(self) -> Contacts:
        self._observation()
        return self._readout.contacts(self._last_dt)

    def move_to(
        self,
        index: int,
        position: ArrayLike | None = None,
        rotation: Sequence[float] | None = None,
        orientation: Sequence[float] | None = None,
    ) -> None:
        motion = self._layout.motions.setdefault(index, Motion(self._layout.bodies[index].spec))
        facing = None if rotation is None and orientation is None else unit_quaternion(rotation, orientation)
        target = None if position is None else np.array(position, float)
        motion.move_to(self.frame.time, 1 / self._scene.simulation.fps, target, facing)

    def set_force(self, index: int, force: ArrayLike) -> None:
        self._forces[index] = force
        self._set(index, acceleration=self._accelerations()[index])

    def set_torque(self, index: int, torque: ArrayLike) -> None:
        self._set(index, torque=torque)
        self._watch.expect_work()

    def set_friction(self, index: int, friction: Friction | None) -> None:
        self._set(index, friction=friction_column(friction))

    def set_restitution(self, index: int, restitution: float) -> None:
        self._restitution[index] = restitution
        self._set(index, restitution=restitution)

    def checkpoint(self) -> State:
        """Everything that the next frames depend on, besides the scene, as numeric arrays."""
        state = save_observation(self._observation()) | save_tables(self._arena) | save_moves(self._layout)
        return state | {
            key: np.array(value)
            for key, value in {
                **self._identity(),
                "coloured": self._has.coloured,
                "forces": self._forces,
                "restitution": self._restitution,
                "changed": self._changed,
                "last_dt": self._last_dt,
                "steps": self.steps,
                "unconverged_steps": self.unconverged_steps,
                "steps_in_frame": self._pacing.steps,
                "works": self._watch.works,
                "doubted_frame": self._watch.doubted,
                "crushed": self._watch.reported,
                "overlap": self._watch.overlap,
            }.items()
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Go on from a checkpoint of the same scene, bit for bit. One that does not fit changes nothing."""
        saved, count = Saved(state, self._scene.source), len(self._layout.bodies)
        for key, value in self._identity().items():
            if not np.array_equal(saved.array(key, *[None] * np.ndim(value)), value):
                raise saved.misfit(f"it was made with other {key.replace('_', ' ')}")
        seen, tables = saved_observation(saved, self._observation()), SavedTables(saved, self._arena)
        motions = saved_motions(saved, self._layout)
        forces, restitution = saved.array("forces", count, 3), saved.array("restitution", count)
        crushed = saved.array("crushed", count)
        names = "coloured changed last_dt steps unconverged_steps steps_in_frame works doubted_frame overlap"
        number = {name: saved.number(name) for name in names.split()}

        tables.write(self._arena)
        self._seen, self._layout.motions, self._forces, self._restitution = seen, motions, forces, restitution
        self._changed = number["changed"] or number["coloured"] != self._has.coloured
        self._last_dt, self._pacing.steps = number["last_dt"], number["steps_in_frame"]
        self.steps, self.unconverged_steps = number["steps"], number["unconverged_steps"]
        self._watch.works, self._watch.doubted = number["works"], number["doubted_frame"]
        self._watch.reported, self._watch.overlap = crushed, number["overlap"]

    def close(self) -> None:
        self._arena.release()
        runtime.release(self)

    def _identity(self) -> dict[str, Any]:
        """What a checkpoint must agree on."""
        return {
            "kinds_of_body": self._layout.kind,
            "node_counts": self._layout.node_count,
            "precision_bytes": 4 if self._has.single else 8,
            "frames_per_second": self._scene.simulation.fps,
            "solver_settings": [
                self._scene.simulation.contact == "impulse",
                self._has.barrier,
                bool(self._has.implicit),
            ],
        }

    def _set(self, index: int, **columns: ArrayLike) -> None:
        self._arena.write("body", index, 1, **columns)
        self._changed = True

    def _accelerations(self) -> Floats:
        return accelerations(self._layout, self._scene.gravity_vector, self._forces)

    def _observation(self) -> Observation:
        if self._seen is None:
            self._seen = self._take_frame(None, 0)
            self._pacing.stability_limits(self._seen)
            warn_of_overlaps(self._scene, self._layout, self._arena, self._seen)
        return self._seen

    def _prepare_frame(self, before: Observation | None, steps: int) -> tuple[Floats, Floats] | None:
        """Tell the device about the coming frame. Returns the drivers' velocities and spins in its last step."""
        layout, dt, solver = self._layout, self._pacing.dt, self._scene.solver
        driven_speed, last_step = self._belt_speed, None
        if layout.motions:
            velocity, spin, belt = write_poses(
                self._arena, layout, before.frame.time if before else 0.0, dt, max(steps, 1)
            )
            speeds = np.linalg.norm(velocity, axis=2) + np.linalg.norm(belt, axis=2)
            if spin.any():
                swing = swings(layout, before.frame.position if before else layout.origin)
                self._arena.write("body", swing=swing)
                speeds += np.linalg.norm(spin, axis=2) * np.maximum(swing, layout.radius)[list(layout.motions)]
            driven_speed, last_step = max(driven_speed, float(speeds.max())), (velocity[-1], spin[-1])
        pull = float(np.linalg.norm(self._accelerations(), axis=1).max())
        # With no gravity to set the scale, take that of a body which falls its own size in a second.
        tolerance = (
            solver.tolerance / dt
            if solver.tolerance
            else _TOLERANCE * np.sqrt(max(pull, layout.smallest_size) * layout.smallest_size)
        )
        renew = self._has.links and (before is None or self._changed or dt != self._last_dt or before.frame.index == 0)
        self._arena.write(
            "world",
            dt=dt,
            step_ratio=dt / self._last_dt if steps else 1.0,
            step=0,
            steps=steps,
            unconverged=0,
            extra_steps=0,
            drivers=len(layout.motions),
            driven_speed=driven_speed,
            fastest=max(driven_speed, before.speed.max() if before else 0.0),
            bouncy=self._restitution.any(),
            sweep_limit=solver.iterations or 0,
            tolerance=tolerance,
            relative_tolerance=0.0 if solver.tolerance else _RELATIVE_TOLERANCE,
            slip_speed=min(1e-4, 1e-3 * layout.smallest_size),
            **({"stale_links": 1, "stale_pairs": 1} if renew else {}),
        )
        return last_step

    def _take_frame(self, before: Observation | None, steps: int) -> Observation:
        """Take steps and look at the result, leaving a snapshot of the start. If a buffer fills, grow it and redo."""
        arena, layout = self._arena, self._layout
        index = 0 if before is None else before.frame.index + (steps > 0)
        last_step = self._prepare_frame(before, steps)
        while True:
            arena.save()
            self._program(arena)
            seen = self._observer.look(
                arena, index, self._scene.simulation.fps, before.frame.orientation if before else layout.orientation
            )
            if seen.world.stopped[0]:
                raise SimulationError(
                    "The Vulkan driver cut a kernel's loops short, as Mesa's software driver does on large scenes. "
                    "Use the backend cpu."
                )
            if seen.world.fault[0, 0]:
                raise fault_error(self._scene, layout, tuple(seen.world.fault[0].tolist()), seen.frame.time)
            # A body that has blown up comes near everything. It needs a shorter step, not more room.
            if not seen.world.halted[0] or (
                steps and not (self._pacing.stability_limits(seen) >= self._pacing.dt).all()
            ):
                break
            arena.restore()
            make_room(arena, *(int(1.5 * wanted) for wanted in seen.world.wanted[0]))
        if last_step is not None:
            driven = list(layout.motions)
            seen.frame.velocity[driven], seen.frame.angular_velocity[driven] = last_step
        return seen
