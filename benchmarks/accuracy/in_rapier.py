"""A setup of boxes in Rapier."""

from rapier3d import FrictionModel
from sides import in_rapier

VERSION, Side, KINDS = in_rapier.VERSION, in_rapier.Side, ("rigid",)
_FRESH = in_rapier.VARIANTS["fresh"]
VARIANTS = {
    "default": {},
    "hard": {"dt": 1 / 240, "hertz": 240.0, "parameters": {"length_unit": 0.1}},
    "fresh": _FRESH | {"dt": 1 / 240},
    # Friction at each point, and not once for a patch.
    "coulomb": _FRESH | {"dt": 1 / 240, "parameters": _FRESH["parameters"] | {"friction_model": FrictionModel.COULOMB}},
    "converged": _FRESH | {"dt": 1 / 240, "parameters": _FRESH["parameters"] | {"num_internal_pgs_iterations": 30}},
    "short_step": {"dt": 0.0005},
    "hard_short_step": _FRESH | {"dt": 0.0005, "hertz": 1000.0},
}
