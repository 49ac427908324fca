"""An answer that may be wrong comes with a warning that names the bodies, the time and the remedy."""

import pytest
from rigs import OPTIONS, ball, box, cube, floor, run, simulation

import tachphys

pytestmark = pytest.mark.filterwarnings("error::tachphys.TachphysWarning")


def test_a_stack_that_sinks_for_lack_of_sweeps_is_named():
    belt = floor(surface_velocity=[0.2, 0, 0])
    bodies = [box("light", 0.1, (0, 0, 0.05), mass=1), box("heavy", 0.1, (0, 0, 0.15), mass=500), belt]
    scene = tachphys.Scene(simulation={"duration": 0.3}, solver={"iterations": 3}, bodies=bodies)
    with pytest.warns(tachphys.TachphysWarning) as caught:
        result = tachphys.run(scene, frames=False, **OPTIONS)
    (message,) = (str(each.message) for each in caught if "not converged" in str(each.message))
    assert '"light"' in message and "by t = 0." in message and "solver.iterations" in message
    assert message in result.summary["warnings"]


def test_a_few_harmless_unconverged_steps_get_no_warning():
    bodies = [box("lower", 0.1, (0, 0, 0.05)), box("upper", 0.1, (0.01, 0, 0.16)), floor(surface_velocity=[0.01, 0, 0])]
    scene = tachphys.Scene(simulation={"duration": 1}, solver={"iterations": 3}, bodies=bodies)
    assert tachphys.run(scene, frames=False, **OPTIONS).summary["unconverged_steps"] > 0


@pytest.mark.slow
def test_a_heap_that_tumbles_gets_no_warning():
    assert tachphys.run("box_heap", frames=False, **OPTIONS).summary["unconverged_steps"] > 0


def test_a_body_that_is_pressed_deep_into_another_is_named():
    ram = box("ram", 0.3, (0, 0, 0.25), "fixed", motion=[{"time": 0.1, "position": [0, 0, 0.22]}])
    with pytest.warns(tachphys.TachphysWarning) as caught:
        run([cube(friction=float("inf")), ram, floor()], 0.2)
    assert any('overlapped deeply: "cube" and' in str(each.message) for each in caught)


def test_energy_that_nothing_supplied_is_reported():
    with simulation([ball("idle", 0.05, (1, 0, 0.05)), cube(), floor()]) as live:
        live.step()
        # A push that the host does not know of stands in for a fault of the solver.
        live._engine._arena.write("body", 1, 1, acceleration=[0, 0, 5])
        with pytest.warns(tachphys.TachphysWarning, match='J that nothing supplied, lately in "cube"'):
            for _ in range(10):
                live.step()


def test_the_work_of_a_force_is_not_energy_from_nowhere():
    assert run([cube(force=[30, 0, 20]), floor()], 0.5).body("cube").kinetic[-1] > 100


@pytest.mark.slow
def test_the_barrier_says_that_it_overstates_friction_against_twist():
    with pytest.warns(tachphys.TachphysWarning, match='how the load is spread, for "cube"'):
        run([cube(angular_velocity=[0, 0, 20]), floor()], 0.1, contact="barrier")
