"""A setup of boxes in PhysX. All but the default switch off the drag that it puts on every body's spin."""

from sides import in_physx

VERSION, Side, KINDS = in_physx.VERSION, in_physx.Side, ("rigid",)
VARIANTS = {
    "default": in_physx.VARIANTS["default"],
    "tgs_4": in_physx.VARIANTS["tgs_4"] | {"dt": 1 / 240},
    "converged": {"dt": 1 / 240, "iterations": (100, 10)},
    "pgs": {"dt": 1 / 240, "tgs": False},
    "pgs_converged": {"dt": 1 / 240, "tgs": False, "iterations": (255, 10)},
    "short_step": {"dt": 0.0005},
    "pgs_short_step": {"dt": 0.0005, "tgs": False, "iterations": (255, 10)},
}
