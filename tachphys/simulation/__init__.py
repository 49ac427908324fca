"""Joins the layers below: builds a scene's bodies, steps the engine and records what it returns."""

from tachphys.simulation.result import Result
from tachphys.simulation.running import run
from tachphys.simulation.simulation import Simulation

__all__ = ["Result", "Simulation", "run"]
