"""A setup of boxes in Box3D."""

from sides import in_box3d

VERSION, Side, KINDS = in_box3d.VERSION, in_box3d.Side, ("rigid",)
_HARD = in_box3d.VARIANTS["hard"]
VARIANTS = {
    "default": {},
    "hard": _HARD | {"dt": 1 / 240},
    "hard_8": _HARD | {"dt": 1 / 240, "substeps": 8},
    "short_step": {"dt": 0.0005},
    "hard_short_step": _HARD | {"dt": 0.0005, "hertz": 1000.0},
}
