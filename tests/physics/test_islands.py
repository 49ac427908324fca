"""Bodies that do not interact leave each other alone, and each island gets the work that it needs."""

import numpy as np
import pytest
from rigs import G, ball, below, box, floor, run, slab

import tachphys

STEP = {"dt": 1 / 480, "fps": 10}


def stack(*masses, offset=0.0, side=0.1, x=0.0):
    return [
        box(f"part{k}", side, (x + offset * (-1) ** k, 0, side * (k + 0.5)), mass=mass) for k, mass in enumerate(masses)
    ]


def crowd(count, side=0.1, lift=0.0, spacing=3, **keys):
    repeat = {"count": count, "spacing": [spacing * side, spacing * side, 1.05 * side]}
    return box("crowd", side, (12, 7, side / 2 + lift), repeat=repeat, **keys)


STRUCTURES = {
    "heavy on light": (stack(0.5, 400, side=0.08), 0),
    "staggered": (stack(1, 1, 120, offset=0.004), 0),
    "tower": (stack(*[1] * 20), 1),
}
FAR = {
    "idle": [crowd([40, 25, 1])],
    "tiny": [crowd([12, 12, 1], side=0.002)],
    "falling in a heap": [crowd([5, 5, 5], lift=0.3, spacing=1.1, rotation=[5, 3, 8])],
    "bouncing": [crowd([3, 3, 2], lift=0.2, restitution=0.7)],
    "fast": [ball("bullet", 0.05, (0, 9, 0.05), velocity=[30, 0, 0], friction=0)],
    "grains": [box("sand", 0.05, (9, 9, 0.026), "particles", radius=0.005)],
}
USUAL = {("heavy on light", "idle"), ("staggered", "tiny"), ("tower", "falling in a heap")}


def ends(bodies, count, duration=1.0, **settings):
    return run([*bodies, floor()], duration, **STEP | settings).all_bodies.position[:, :count]


@pytest.mark.parametrize(
    ("name", "far"),
    [pytest.param(n, f, marks=() if (n, f) in USUAL else pytest.mark.slow) for n in STRUCTURES for f in FAR],
)
def test_a_structure_stands_as_it_does_alone(name, far):
    bodies, slope = STRUCTURES[name]
    alone, joined = (ends(bodies + others, len(bodies), slope=slope) for others in ([], FAR[far]))
    below(np.abs(joined - alone).max(), 2e-5)
    below(np.abs(joined - joined[0]).max(), 2e-4)


def test_a_box_on_the_verge_of_tipping_off_another_stays_in_a_crowd(contact):
    """Turned by 4°, two cubes touch in an octagon. The load is inside it, but outside any four of its corners."""
    lower = box("lower", 0.1, (0, 0, 0.05), mass=100)
    upper = box("upper", 0.1, (0, 0, 0.15), rotation=[0, 0, 4], mass=1, friction=2, force=[0.985 * G, 0, 0])
    positions = ends([lower, upper, crowd([20, 15, 1])], 2, contact=contact)
    below(np.abs(positions - positions[0]).max(), 1e-4)


@pytest.mark.slow
def test_a_soft_body_elsewhere_does_not_change_how_a_box_tumbles():
    thrown = box("thrown", (0.1, 0.06, 0.04), (0, 0, 0.02), velocity=[0.3, 0, 0], angular_velocity=[0, 0, 8])
    soft = slab(position=(5, 5, 0.025), resolution=0.05, young=1e4)
    alone, joined = (ends([thrown, *others], 1, 0.5, dt=1 / 2400) for others in ([], [soft]))
    below(np.abs(joined - alone).max(), 2e-6)


def test_an_island_that_does_not_converge_is_counted_among_many_that_do():
    def unconverged(bodies):
        scene = tachphys.Scene(
            simulation={"duration": 0.1} | STEP, solver={"iterations": 40}, bodies=[*bodies, floor()]
        )
        return tachphys.run(scene, backend="cpu", frames=False).summary["unconverged_steps"]

    assert unconverged([crowd([12, 12, 1])]) == 0
    light, heavy = stack(1, 1e4)
    landing = [light | {"velocity": [0.5, 0, 0]}, heavy | {"velocity": [0.5, 0, -0.1]}]
    assert unconverged([*landing, crowd([12, 12, 1])]) == unconverged(landing) > 0


def test_a_hard_landing_is_taken_again_in_a_crowd_as_it_is_alone():
    """With no step given, a frame in which a body sinks into something is done again with shorter steps."""
    plate = box("plate", (0.2, 0.2, 0.02), (0, 0, 0.04), mass=0.05)
    hammer = box("hammer", 0.1, (0.01, 0, 0.4), mass=20, velocity=[0, 0, -6])
    alone, joined = (run([plate, hammer, *others, floor()], 0.1).summary for others in ([], [crowd([12, 12, 1])]))
    assert joined["steps"] == alone["steps"]
    below(abs(joined["max_penetration"] - alone["max_penetration"]), 2e-5)


def columns(count):
    """Their cubes land a little askew, and need hundreds of sweeps a step to come to rest."""
    tilts = np.random.default_rng(0).uniform(-3, 3, (count, 10, 3)).tolist()
    return [
        box(f"cube{j}_{k}", 0.1, (j, 0, 0.07 + 0.12 * k), rotation=tilts[j][k]) for j in range(count) for k in range(10)
    ]


@pytest.mark.slow
@pytest.mark.filterwarnings("error::tachphys.TachphysWarning")
def test_a_few_columns_land_as_one_does_and_come_to_rest():
    one, four = (run([*columns(count), floor()], 2.5, dt=1 / 240).all_bodies for count in (1, 4))
    below(np.abs(four.velocity[-1]).max(), 1e-3)
    apart = np.abs(four.position[:, :10] - one.position[:, :10]).max((1, 2))
    below(apart[:19].max(), 2e-5)  # all have landed by 0.3 s
    # They then rock, which magnifies rounding, and each may come to rest tilted by the 10 µm that a contact tolerates.
    below(apart[-1], sum(1e-5 / 0.1 * height for height in np.arange(0.05, 1, 0.1)))


@pytest.mark.slow
def test_a_crowd_of_swaying_columns_is_reported_and_leaves_a_heavy_stack_alone():
    heavy = stack(1, 1, 300, offset=0.003, x=-5)
    with pytest.warns(tachphys.TachphysWarning, match="stacks or heaps are moving at once.*solver.iterations"):
        joined = run([*heavy, *columns(50), floor()], 2, dt=1 / 240).all_bodies.position[:, :3]
    below(np.abs(joined - joined[0]).max(), 2e-5)
