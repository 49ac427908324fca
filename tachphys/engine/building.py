"""Builds a scene's bodies, unless they will not fit the machine. Only a large scene imports Taichi to find that out."""

import math
from typing import Any

from tachphys.model.bodies import BuiltBody, build_bodies
from tachphys.model.census import Census
from tachphys.scene import Scene


def build_if_they_fit(
    scene: Scene, backend: str = "auto", precision: str = "single", known: dict[object, Any] | None = None
) -> list[BuiltBody]:
    """As `build_bodies`. With `auto`, one backend that has room is enough."""

    def check(census: Census) -> None:
        if census.is_large and math.isfinite(sum(census)):  # `build_bodies` refuses the rest.
            from tachphys.engine.backend_choice import real_gpus
            from tachphys.engine.footprint import Room, refuse_unless_it_fits

            backends = ["cpu", *real_gpus()] if backend == "auto" else [backend]
            refuse_unless_it_fits(scene, census, [Room.on(each, precision) for each in backends])

    return build_bodies(scene, known, check)
