"""Which integrator runs a scene."""

from dataclasses import dataclass

from tachphys.engine.layout import Layout
from tachphys.errors import SimulationError, TachphysError
from tachphys.scene import Scene


@dataclass(frozen=True)
class Scheme:
    name: str

    @property
    def implicit(self) -> bool:
        return self.name != "symplectic"


def choose_scheme(scene: Scene, layout: Layout, longest: float, stable: float) -> Scheme:
    """`longest` is the step that accuracy allows, and `stable` the one that explicit steps would need."""
    return Scheme("symplectic")


def fault_error(scene: Scene, layout: Layout, fault: tuple[int, int, int], time: float) -> TachphysError:
    """For the column `world.fault`, which the device set in the frame that ends at `time`."""
    return SimulationError(f"{scene.source}: the solver failed by t = {time:g} s.")
