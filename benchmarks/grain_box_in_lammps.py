"""`grain_box` in LAMMPS, for grains.py: python grain_box_in_lammps.py START.npz END.npz.

It takes linear springs with tangential history, the cheapest model that has static friction. They are as soft, and the
step as long, as keeps overlaps under 2% of a diameter: 10⁴ mg/d, and ten steps to a collision.
"""

import json
import math
import sys
import time

import numpy as np
from lammps import lammps

DIAMETER, DENSITY, GRAVITY, FRICTION, RESTITUTION = 0.01, 2500.0, 9.81, 0.5, 0.2
SAMPLES, INTERVAL = 10, 0.05


def main():
    start = np.load(sys.argv[1])
    points, radii, width = start["points"], start["radii"], float(start["width"])
    mass, count = DENSITY * math.pi / 6 * DIAMETER**3, len(radii)
    stiffness = 1e4 * mass * GRAVITY / DIAMETER
    collision = math.hypot(math.pi, math.log(RESTITUTION)) / math.sqrt(2 * stiffness / mass)
    steps = math.ceil(10 * INTERVAL / collision)
    law = f"hooke/history {stiffness} NULL {-2 * math.log(RESTITUTION) / collision} NULL {FRICTION} 1"
    program, across = lammps(cmdargs=["-log", "none", "-screen", "none", "-nocite"]), f"{-DIAMETER} {width + DIAMETER}"
    settings = "units si", "atom_style sphere", "atom_modify map array", "boundary f f f", "newton off"
    region = f"region box block {across} {across} {-DIAMETER} {points[:, 2].max() + 5 * DIAMETER}"
    program.commands_list([*settings, "comm_modify vel yes", region, "create_box 1 box"])
    program.create_atoms(count, list(range(1, count + 1)), [1] * count, points.ravel().tolist())
    own = radii[program.numpy.extract_atom("id")[:count] - 1]
    program.numpy.extract_atom("radius")[:count] = own
    program.numpy.extract_atom("rmass")[:count] = DENSITY * 4 / 3 * math.pi * own**3
    walls = [f"fix {axis} all wall/gran {law} {axis}plane 0 {'NULL' if axis == 'z' else width}" for axis in "xyz"]
    pairs = f"pair_style gran/{law}", "pair_coeff * *", f"neighbor {0.15 * DIAMETER} bin", "neigh_modify delay 0"
    motion = "fix move all nve/sphere", f"fix weight all gravity {GRAVITY} vector 0 0 -1"
    program.commands_list([*pairs, *motion, *walls, f"timestep {INTERVAL / steps}", "run 0"])

    def read(name):
        return np.array(program.gather_atoms(name, 1, 3)).reshape(count, 3)

    seconds, samples = 0.0, []
    for _ in range(SAMPLES):
        began = time.process_time()
        program.command(f"run {steps} pre no post no")
        seconds += time.process_time() - began
        samples.append(read("x"))
    np.savez(sys.argv[2], samples=samples, velocity=read("v"))
    print(json.dumps({"status": "ok", "seconds": seconds, "version": program.version()}))


if __name__ == "__main__":
    main()
