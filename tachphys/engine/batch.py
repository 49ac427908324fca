"""Decides which variants can be worlds of one batch, and takes a batch to its end."""

import functools
import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.device.arena import Arena
from tachphys.device.backends import find_device
from tachphys.device.launcher import BatchProgram
from tachphys.device.runtime import Runtime
from tachphys.device.unattended import UnattendedBatch
from tachphys.engine.contents import Contents
from tachphys.engine.ensemble import Ensemble
from tachphys.engine.layout import Layout
from tachphys.engine.observation import Observations
from tachphys.engine.overlaps import refuse_deep_overlaps
from tachphys.engine.step import Launch, frame_program, frame_stages
from tachphys.engine.variant import Variant, shared_part
from tachphys.engine.world import choose_features, choose_launch, gather_world
from tachphys.engine.worlds import Worlds
from tachphys.errors import TachphysError, TachphysWarning
from tachphys.model import turns
from tachphys.model.bodies import build_bodies
from tachphys.scene import Scene
from tachphys.state.tables import SCHEMA, Features

_MEMORY_SHARE, _ASSUMED_MEMORY, _MOST_BYTES = 1 / 4, 2**32, 2**31
"""A batch may grow to this share of the device's memory, and no further than its addresses safely reach."""
_GROWTH = 8
"""How many times its first size a batch is given room for, since contact buffers start small."""
_MOST_WORLDS = 1024
"""On the CPU, more would not be quicker, and are more to lose if the run is stopped."""
_MOST_WORLDS_ON_A_GPU = 65_536
_NODES_PER_WORLD = 16
"""On a GPU a batch needs a world for this many nodes of one, or spreading each world's loops keeps more of it busy."""


def _most_worlds(backend: str) -> int:
    return _MOST_WORLDS if backend == "cpu" or find_device(backend).software else _MOST_WORLDS_ON_A_GPU


def _most_bytes(backend: str) -> float:
    return min(_MEMORY_SHARE * (find_device(backend).memory or _ASSUMED_MEMORY), _MOST_BYTES)


@dataclass(frozen=True)
class Member:
    variant: Variant
    contents: Contents
    kind: Hashable
    """Equal for variants that can share a batch."""
    has: Features
    launch: Launch
    fewest_worlds: int
    most_worlds: int
    notes: tuple[str, ...]
    """The warnings from building its bodies."""


class Planner:
    """Makes scenes ready, doing once what several have in common."""

    def __init__(self, device: Runtime) -> None:
        self._device = device
        self._members: dict[Hashable, Member] = {}
        self._meshes: dict[object, Any] = {}

    def prepare(self, scene: Scene) -> Member:
        key = scene.source, shared_part(scene)
        if like := self._members.get(key):
            variant = Variant(scene, like.variant.layout)
            if variant.pace.scheme == like.variant.pace.scheme:
                return Member(
                    variant,
                    like.contents,
                    like.kind,
                    like.has,
                    like.launch,
                    like.fewest_worlds,
                    like.most_worlds,
                    like.notes,
                )
        member = self._build(scene)
        if member.most_worlds > 1:
            self._members[key] = member
        else:  # these may be large
            self._meshes.clear()
        return member

    def _build(self, scene: Scene) -> Member:
        device = self._device
        with warnings.catch_warnings(record=True, action="always", category=TachphysWarning) as caught:
            layout = Layout(build_bodies(scene, self._meshes))
        variant = Variant(scene, layout)
        refuse_deep_overlaps(scene, layout)
        launch = choose_launch(layout, device.backend)
        has = choose_features(scene, layout, variant.pace.scheme, launch, device)
        contents = gather_world(scene, layout, variant.pace.scheme, has, device.real_type)
        most_worlds = 1
        on_cpu = choose_launch(layout, "cpu")
        if on_cpu.serial_step and on_cpu.serial_collision and not has.implicit:
            size = SCHEMA.size_in_bytes(contents.counts, np.dtype(device.real_type).itemsize)
            most_worlds = int(np.clip(_most_bytes(device.backend) / (_GROWTH * size), 1, _most_worlds(device.backend)))
        kind = has, launch.lone, layout.kind.tobytes(), most_worlds > 1
        notes = tuple(str(each.message) for each in caught if each.category is TachphysWarning)
        is_gpu = device.backend != "cpu" and not find_device(device.backend).software
        fewest_worlds = max(2, layout.node_ends[-1] // _NODES_PER_WORLD * is_gpu)
        return Member(variant, contents, kind, has, launch, fewest_worlds, most_worlds, notes)


@functools.cache
def _batch_program(has: Features, lone: bool, runtime: Runtime, generation: int) -> BatchProgram | UnattendedBatch:
    """The stages of a lone run, with its features: which order links are solved in is part of the result."""
    on_cpu = runtime.backend == "cpu"
    launch = Launch(serial_collision=True, serial_step=True, serial_solver=True, many_steps=on_cpu, lone=lone)
    if on_cpu:
        return BatchProgram(frame_stages(has, launch), SCHEMA, has)
    return UnattendedBatch(frame_stages(has, launch), SCHEMA, has, find_device(runtime.backend).software)


@dataclass(frozen=True)
class Outcomes:
    """Arrays have the world as their first axis, and mean nothing for one that failed."""

    failures: dict[int, TachphysError]
    first: Observations
    last: Observations
    steps: Ints
    unconverged_steps: Ints
    deepest: Floats
    uprightness: Floats


def run_batch(
    members: Sequence[Member], device: Runtime, warn: Callable[[int, str], None], progress: Callable[[Ints], None]
) -> Outcomes:
    """`progress` gets each world's frames so far. One member alone is launched as an `Engine` would launch it."""
    has, launch, ensemble = members[0].has, members[0].launch, Ensemble([member.variant for member in members])
    program: Callable[[Arena, int], None]
    if len(members) > 1:
        program, most_bytes = _batch_program(has, launch.lone, device, device.generation), _most_bytes(device.backend)
    else:
        program, most_bytes = frame_program(has, launch, device, device.generation), np.inf
    last_frames = ensemble.by_variant(lambda each: each.scene.last_frame)
    worlds = Worlds(ensemble, [members[w].contents for w in ensemble.first_with], has, program, warn, most_bytes)
    try:
        first = last = worlds.start()
        deepest, uprightness = first.penetration, np.ones(ensemble.mass.shape)
        while (going := worlds.alive & (last.index < last_frames)).any():
            worlds.attempt(going)
            last = worlds.start()
            deepest = np.maximum(deepest, last.penetration)
            uprightness = np.minimum(uprightness, turns.z_alignment(first.orientation, last.orientation))
            progress(last.index)
    finally:
        worlds.arena.release()
    return Outcomes(worlds.failures, first, last, worlds.steps, worlds.unconverged_steps, deepest, uprightness)
