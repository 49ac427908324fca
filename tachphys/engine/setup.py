"""The one way from a scene to worlds on the device, for a lone run and for a batch alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tachphys.core.tables import Features
from tachphys.device.executors import Executor, Serial
from tachphys.device.runtime import Runtime
from tachphys.engine.contents import Contents
from tachphys.engine.ensemble import Ensemble
from tachphys.engine.executors import Size, choose_executor, frame_program
from tachphys.engine.footprint import Room, refuse_unless_it_fits
from tachphys.engine.layout import Layout
from tachphys.engine.overlaps import refuse_deep_overlaps
from tachphys.engine.shape_rows import KnownShapes
from tachphys.engine.variant import Variant
from tachphys.engine.world import choose_features, gather_world
from tachphys.engine.worlds import Worlds
from tachphys.scene import Scene


@dataclass(frozen=True)
class Setup:
    """A scene with its rows gathered and its code chosen."""

    variant: Variant
    executor: Executor
    has: Features
    contents: Contents

    @property
    def size_in_bytes(self) -> int:
        """Of one world on the device, before its buffers grow."""
        return self.contents.schema.size_in_bytes(self.contents.counts, 4 if self.has.single else 8)


def checked_variant(scene: Scene, layout: Layout) -> Variant:
    """Refuses what cannot be run. It needs no device, so bad input does not wait for one."""
    variant = Variant(scene, layout)
    refuse_deep_overlaps(scene, layout)
    return variant


def set_up(
    variant: Variant, device: Runtime, executor: Executor | None = None, shapes: KnownShapes | None = None
) -> Setup:
    scene, layout, scheme = variant.scene, variant.layout, variant.time_step.scheme
    if layout.census.is_large:  # Only now are the integrator and the backend known.
        refuse_unless_it_fits(scene, layout.census, [Room.on(device.backend, device.precision)], scheme.implicit)
    executor = executor or choose_executor(Size.of(layout), scheme.implicit, device.backend)
    has = choose_features(scene, layout, scheme, executor, device)
    return Setup(variant, executor, has, gather_world(scene, layout, scheme, has, device.real_type, shapes))


def build_worlds(
    setups: Sequence[Setup], device: Runtime, warn: Callable[[int, str], None], most_bytes: float = np.inf
) -> Worlds:
    """The setups must have the same features and executor, and the same kinds of body in the same order."""
    has, executor, ensemble = setups[0].has, setups[0].executor, Ensemble([setup.variant for setup in setups])
    if len(setups) > 1 and isinstance(executor, Serial):
        executor = Serial(many_worlds=True)
    program = frame_program(has, executor, device, device.generation)
    return Worlds(ensemble, [setups[w].contents for w in ensemble.first_with], has, program, warn, most_bytes)
