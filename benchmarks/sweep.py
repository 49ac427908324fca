"""Times a sweep of slope and friction for a standing box: python benchmarks/sweep.py.

The same variants run batched, one after another in one process, and in `mujoco.rollout`. Each way has its own process
and a small sweep to warm it up. The time is from the list of values to the outcomes, so it includes building every
variant. Install MuJoCo with `pip install ".[peers]"`, or put it in another environment and give --peer-python.
"""

import argparse
import copy
import functools
import itertools
import sys
import time

import numpy as np
from harness import answer, chosen, environment, machine, measure, median_run, positive, print_table

WIDTH, HEIGHT, SECONDS, GRAVITY, FPS = 0.1, 0.2, 1.0, 9.81, 60
STEEPEST, ROUGHEST = 45, 1
STUCK, SLID, TOPPLED = range(3)
BOX = {"box.shape.size": [WIDTH, WIDTH, HEIGHT], "box.position.z": HEIGHT / 2, "simulation.duration": SECONDS}
HEADER = ["Way", "Time", "CPU time", "Time ÷ batched", "Wrong cells", "Of them, away from a boundary"]


def grid(count):
    return np.linspace(0, STEEPEST, count), np.linspace(0, ROUGHEST, count)


def closed_form(slopes, frictions):
    tangent, friction, ratio = np.tan(np.radians(slopes))[:, None], frictions[None], WIDTH / HEIGHT
    return np.where(tangent <= np.minimum(friction, ratio), STUCK, np.where(friction < ratio, SLID, TOPPLED))


def away_from_boundaries(outcomes):
    around = np.lib.stride_tricks.sliding_window_view(np.pad(outcomes, 1, mode="edge"), (3, 3))
    return around.min((2, 3)) == around.max((2, 3))


def outcome(positions, orientations):
    """By the rule of `tachphys sweep`, from (..., frames, 3) and (..., frames, 4) for a body that starts upright."""
    upright = (1 - 2 * (orientations[..., 1] ** 2 + orientations[..., 2] ** 2)).min(-1)
    moved = np.linalg.norm(positions[..., -1, :] - [0, 0, HEIGHT / 2], axis=-1)
    return np.where(upright < np.cos(np.radians(45)), TOPPLED, np.where(moved > 1e-3, SLID, STUCK))


def batched(slopes, frictions, options):
    import tachphys

    vary = {"simulation.slope": slopes, "box.friction": frictions}
    scene = tachphys.Scene.load("tip_or_slide", BOX)
    names = tachphys.sweep(scene, vary, backend=options.backend, threads=options.threads).body("box").outcome
    return np.select([names == name for name in ("stuck", "slid", "toppled")], [STUCK, SLID, TOPPLED], -1)


def in_turn(slopes, frictions, options):
    import tachphys

    outcomes = []
    for slope, friction in itertools.product(slopes.tolist(), frictions.tolist()):
        scene = tachphys.Scene.load("tip_or_slide", BOX | {"simulation.slope": slope, "box.friction": friction})
        box = tachphys.run(scene, frames=False, backend=options.backend, threads=options.threads).body("box")
        outcomes.append(outcome(box.position, box.orientation))
    return np.reshape(outcomes, (len(slopes), -1))


def in_mujoco(slopes, frictions, options, option="", contact=""):
    import mujoco
    from mujoco import rollout

    model = mujoco.MjModel.from_xml_string(f"""
      <mujoco>
        <option {option}/>
        <default><geom {contact}/></default>
        <worldbody>
          <geom type="plane" size="0 0 1"/>
          <body pos="0 0 {HEIGHT / 2}"><freejoint/><geom type="box" size="{WIDTH / 2} {WIDTH / 2} {HEIGHT / 2}"/></body>
        </worldbody>
      </mujoco>""")
    models = []
    for slope, friction in itertools.product(np.radians(slopes), frictions):
        models.append(copy.copy(model))
        models[-1].opt.gravity[:] = GRAVITY * np.sin(slope), 0, -GRAVITY * np.cos(slope)
        models[-1].geom_friction[:, 0] = friction
    data, whole = [mujoco.MjData(model) for _ in range(options.threads)], mujoco.mjtState.mjSTATE_FULLPHYSICS
    start = np.empty(mujoco.mj_stateSize(model, whole))
    mujoco.mj_getState(model, data[0], start, whole)
    states, _ = rollout.rollout(models, data, start[None], nstep=round(SECONDS / model.opt.timestep))
    frames = states[:, :: -int(1 / (FPS * model.opt.timestep))][:, ::-1]
    return outcome(frames[..., 1:4], frames[..., 4:8]).reshape(len(slopes), -1)


WAYS = {
    "batched": batched,
    "in_turn": in_turn,
    "mujoco": in_mujoco,
    # A round friction cone, hard contacts and the solver that stops creep.
    "mujoco_tuned": functools.partial(
        in_mujoco,
        option='cone="elliptic" impratio="10" noslip_iterations="5"',
        contact='solref="0.004 1" solimp="0.99 0.999 0.001"',
    ),
}


def time_here(way, options):
    wall, cpu = time.perf_counter(), time.process_time()
    outcomes = WAYS[way](*grid(options.count), options)
    seconds, cpu_seconds = time.perf_counter() - wall, time.process_time() - cpu
    expected = closed_form(*grid(options.count))
    wrong = outcomes != expected
    return {
        "status": "ok",
        "seconds": seconds,
        "cpu_seconds": cpu_seconds,
        "wrong": [int(wrong.sum()), int((wrong & away_from_boundaries(expected)).sum())],
        "version": sys.modules["mujoco" if way.startswith("mujoco") else "tachphys"].__version__,
    }


def time_apart(way, options):
    print(way, file=sys.stderr, flush=True)
    python = options.peer_python if way.startswith("mujoco") else sys.executable
    count = (way == "in_turn" and options.in_turn_count) or options.count
    settings = ["--count", count, "--threads", options.threads, "--backend", options.backend]
    run = measure([python, __file__, way, "--here", *settings], 1800, env=environment())
    if count != options.count and run["status"] == "ok":
        scaled = {name: run[name] * (options.count / count) ** 2 for name in ("seconds", "cpu_seconds")}
        return run | scaled | {"version": f"{run['version']}, scaled from {count**2:,} variants"}
    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ways", nargs="*", help=f"any of {', '.join(WAYS)}; all by default")
    parser.add_argument("--count", type=positive, default=32, help="values of slope, and of friction")
    parser.add_argument("--in-turn-count", type=positive, help="time in_turn on a coarser grid, and scale it up")
    parser.add_argument("--repeats", type=positive, default=5, help="but in_turn, which is long, runs once")
    parser.add_argument("--threads", type=positive, default=2)
    parser.add_argument("--backend", default="cpu", choices=["cpu", "cuda", "vulkan"])
    parser.add_argument("--peer-python", default=sys.executable, help="a Python that has MuJoCo")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    ways = chosen(parser, options.ways, WAYS)
    if options.here:
        WAYS[ways[0]](*grid(2), options)
        answer(lambda: time_here(ways[0], options), options.serve)
        return
    # The ways take turns, so that a change in the machine's load falls on all of them.
    repeated = {way: [] for way in ways}
    for _, way in itertools.product(range(options.repeats), ways):
        if way != "in_turn" or not repeated[way]:
            repeated[way].append(time_apart(way, options))
    runs = {way: median_run(each) for way, each in repeated.items()}
    ours, rows = runs.get("batched", {}).get("seconds"), []
    for way, run in runs.items():
        if run["status"] != "ok":
            rows.append([f"`{way}`", run["status"]])
            continue
        times = f"{run['seconds']:.2f} s", f"{run['cpu_seconds']:.2f} s", f"{run['seconds'] / ours:.1f}" if ours else ""
        rows.append([f"`{way}` {run['version']}", *times, *run["wrong"]])
    print(f"{options.count**2:,} variants on {options.backend}, {options.threads} threads. {machine()}")
    print_table(HEADER, rows)
    sys.exit(any(run["status"] != "ok" for run in runs.values()))


if __name__ == "__main__":
    main()
