"""Times the reading and setting of a Batch against its steps: python benchmarks/batch.py.

Each frame of a control loop reads the state of every world and sets a new action in each. The other calls are timed
in a second loop, since a controller does not make them in every frame.
"""

import argparse
import time
import warnings
from collections import defaultdict

import numpy as np
from harness import machine, positive, print_table

import tachphys

STATE = ("position", "orientation", "velocity", "angular_velocity")
ARM = {"arm/waist": 0, "arm/shoulder": 20.5, "arm/elbow": 95.4, "arm/wrist": 64.1, "arm/grip": 0.01}
"""The positions about which the targets wander, in degrees or metres."""
RESET_SHARE = 0.02


def read_box(batch):
    return [getattr(batch.body("box"), name) for name in STATE]


def push_box(batch, noise):
    batch.body("box").set_force(noise[:, :3])


def read_arm(batch):
    joints = [(batch.joint(name).position, batch.joint(name).velocity) for name in ARM]
    return joints, [getattr(batch.body("cube"), name) for name in STATE]


def drive_arm(batch, noise):
    for (name, middle), column in zip(ARM.items(), noise.T, strict=True):
        batch.joint(name).set_motor(position=middle + column * (0.001 if name == "arm/grip" else 0.1))


CASES = {"tip_or_slide": ("box", read_box, push_box), "small_arm": ("cube", read_arm, drive_arm)}


def measure(scene, options):
    """The median seconds of each call."""
    (name, read, act), random, times = CASES[scene], np.random.default_rng(0), defaultdict(list)
    clock = time.perf_counter if options.wall else time.process_time

    def timed(what, call, *arguments, **keys):
        began = clock()
        result = call(*arguments, **keys)
        times[what].append(clock() - began)
        return result

    device = {"backend": options.backend, "threads": options.threads}
    tachphys.Batch(scene, 2, **device).close()  # loads the kernels
    with timed("build", tachphys.Batch, scene, options.worlds, **device) as batch:
        body = batch.body(name)
        for _ in range(options.frames):
            timed("read", read, batch)
            timed("set", act, batch, random.normal(size=(batch.count, len(ARM))))
            timed("step", batch.step)
        for _ in range(options.frames // 4 + 1):
            some = random.choice(batch.count, round(RESET_SHARE * batch.count), replace=False)
            timed("reset", batch.reset, some)
            timed("velocity", body.set_state, velocity=body.velocity)
            timed("pose", body.set_state, position=body.position + np.array([0, 1e-4, 0]))
            batch.step()
            timed("contacts", batch.contacts)
        assert not batch.failed.any()
    return {what: float(np.median(seconds)) for what, seconds in times.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=positive, default=1024)
    parser.add_argument("--frames", type=positive, default=40)
    parser.add_argument("--threads", type=positive, default=1)
    parser.add_argument(
        "--wall", action="store_true", help="time by the clock, not by the CPU, as for many threads or a GPU"
    )
    parser.add_argument("--backend", default="cpu")
    options = parser.parse_args()
    warnings.simplefilter("ignore", tachphys.TachphysWarning)
    columns = [measure(scene, options) for scene in CASES]
    rows = [["Building"] + [f"{each['build']:.2f} s" for each in columns]]
    rows.append(["`step`"] + [f"{1e3 * each['step']:.1f} ms" for each in columns])
    for label, calls in {
        "Reading the state and setting the action": ("read", "set"),
        f"`reset` of {RESET_SHARE:.0%} of the worlds": ("reset",),
        "`set_state` of a velocity": ("velocity",),
        "`set_state` of a position": ("pose",),
        "`contacts`": ("contacts",),
    }.items():
        seconds = [sum(each[call] for call in calls) for each in columns]
        rows.append([label] + [f"{1e3 * s:.2f} ms, {s / e['step']:.1%}" for s, e in zip(seconds, columns, strict=True)])
    print(machine())
    print_table([f"{options.worlds:,} worlds", *CASES], rows)


if __name__ == "__main__":
    main()
