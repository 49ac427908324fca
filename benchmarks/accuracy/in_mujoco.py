"""A setup in MuJoCo."""

import sys

import mujoco
import numpy as np
from sides import in_mujoco
from sides.in_mujoco import _RADIUS, _text

# Its manual's advice against slip.
_ELLIPTIC = 'cone="elliptic" impratio="10" tolerance="1e-10"'
_NO_SLIP = f'{_ELLIPTIC} noslip_iterations="10" noslip_tolerance="0"'
_HARD = 'solimp="0.99 0.999 0.001" solref="0.0084 1"'
_HARDEST = 'solimp="0.9999 0.9999 0.001" solref="0.001 1"'
VARIANTS = {
    "default": {},
    "hard": {"contact": _HARD, "only": "rigid"},
    "elliptic": {"option": _ELLIPTIC},
    "no_slip": {"option": _NO_SLIP, "only": "rigid"},
    "hard_no_slip": {"option": _NO_SLIP, "contact": _HARD, "only": "rigid"},
    "short_step": {"dt": 0.0005, "option": _NO_SLIP, "only": "rigid"},
    "hard_short_step": {"dt": 0.0005, "option": _NO_SLIP, "contact": _HARDEST, "only": "rigid"},
    "primal_no_slip": {"option": _NO_SLIP.replace('s="10"', 's="5"'), "flag": 'primalnoslip="enable"', "only": "soft"},
    "fem": in_mujoco.VARIANTS["fem"] | {"neo_hookean": True, "only": "soft"},
}


def _soft_body(solid, contact):
    return f"""
      <flexcomp name="soft" type="direct" dim="3" radius="{_RADIUS}" mass="{solid.masses.sum()}"
                point="{_text(solid.points)}" element="{_text(solid.tetrahedra)}">
        <elasticity young="{solid.young}" poisson="{solid.poisson}" damping="{solid.damping}"/>
        <contact selfcollide="none" {contact}/>
      </flexcomp>"""


def _box(box):
    geom = f'<geom type="box" size="{_text(box.half)}" density="{box.density}"/>'
    return f'<body pos="{_text(box.position)}" quat="{_text(np.roll(box.quaternion, 1))}"><freejoint/>{geom}</body>'


class Side(in_mujoco.Side):
    def __init__(self, setup, settings):
        self.dt, solid, option = settings.get("dt", 0.002), setup.solid, settings.get("option", "")
        if solid and "integrator" not in option:  # as its manual asks; the default one diverges
            option += ' integrator="discrete"'
        contact = f'friction="{setup.friction}" {settings.get("contact", "")}'
        bodies = _soft_body(solid, contact) if solid else "".join(map(_box, setup.boxes))
        spec = mujoco.MjSpec.from_string(f"""
          <mujoco>
            <size memory="{"2G" if solid or len(setup.boxes) > 10 else "16M"}"/>
            <option timestep="{self.dt}" gravity="{_text(setup.gravity)}" {option}>
              <flag {settings.get("flag", "")}/>
            </option>
            <default><geom {contact}/></default>
            <worldbody><geom type="plane" size="0 0 1" pos="0 0 {-_RADIUS * bool(solid)}"/>{bodies}</worldbody>
          </mujoco>""")
        if solid:
            spec.flexes[0].elastic3d = int(settings.get("neo_hookean", False))
            for body, mass in zip(spec.bodies[1:], solid.masses, strict=True):
                body.mass = mass
        mujoco.set_mju_user_warning(lambda message: print(message, file=sys.stderr))
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        for k, box in enumerate(setup.boxes):
            self._data.qvel[6 * k : 6 * k + 3], self._data.xfrc_applied[k + 1, :3] = box.velocity, box.force
