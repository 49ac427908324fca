"""Scenes that ask too much: the engine copes, or says what is wrong."""

import numpy as np
import pytest
import rigs
from rigs import G, ball, below, close, cube, described, floor, run, slab

import tachphys
from tachphys.device.arena import Arena


def test_a_step_too_long_for_a_soft_body_is_shortened():
    result = run([slab(), floor()], 0.5, dt=0.01)
    # No explicit step is stable once sound crosses the whole slab in it.
    below(result.summary["dt"], 0.05 / np.sqrt(1e5 / 1000))
    close(result.body("slab").force[-1, 2], described(result, "slab")["mass"] * G, 0.01)


def test_a_run_that_goes_non_finite_names_the_body_and_time_and_keeps_its_frames(tmp_path):
    scene = rigs.scene([ball("bystander", 0.05, (1, 0, 0.05)), cube(), floor()], fps=10)
    with tachphys.Simulation(scene, out=tmp_path / "run", **rigs.OPTIONS) as simulation:
        simulation.step()
        simulation.step()
        simulation.body("cube").set_torque((1e38, 1e38, 0))  # The spin overflows single precision.
        with pytest.raises(tachphys.SimulationError, match=r'"cube" .*not finite.* t = 0\.3 s'):
            simulation.step()
    kept = tachphys.Result.load(tmp_path / "run")
    assert kept.summary["status"] == "failed"
    assert kept.time == pytest.approx([0, 0.1, 0.2])
    assert np.isfinite(kept.fields(2).points).all()


@pytest.mark.parametrize(
    ("body", "settings", "key"),
    [(cube(), {"dt": 1e-12}, r"simulation\.dt"), (slab(young=1e20), {}, r"slab\.young")],
    ids=["short step", "stiff body"],
)
def test_too_many_steps_are_refused(body, settings, key):
    with pytest.raises(tachphys.InputError, match=f"{key}.* steps"):
        run([body, floor()], 10, **settings)


def test_a_contact_buffer_that_fills_grows_and_loses_nothing(contact, monkeypatch):
    """Planks fall far apart, and land across each other in a lattice where each touches a whole layer."""
    count, thickness, growths = 24, 0.05, []
    grow = Arena.grow

    def counted(*arguments):
        growths.append(arguments)
        return grow(*arguments)

    monkeypatch.setattr(Arena, "grow", counted)
    length, across = 0.1 * count, 0.1 * (np.arange(count) - (count - 1) / 2)
    rails = [rigs.box(f"rail{k}", (length, thickness, thickness), (0, y, 0), "fixed") for k, y in enumerate(across)]
    planks = [rigs.box(f"plank{k}", (thickness, length, thickness), (x, 0, 0.25)) for k, x in enumerate(across)]
    with rigs.simulation([*rails, *planks], contact=contact) as simulation:
        simulation.step()
        at_the_start = len(growths)
        while simulation.time < 0.5:
            simulation.step()
        assert len(growths) > at_the_start, "the scene no longer fills a buffer"
        for plank in (simulation.body(each["name"]) for each in planks):
            assert plank.position[2] == pytest.approx(thickness, abs=1e-4)
            assert plank.force[2] == pytest.approx(plank.mass * G, rel=0.01)
        contacts = simulation.contacts()
    pairs = np.unique(np.sort(np.column_stack([contacts.body_a, contacts.body_b])), axis=0)
    assert len(pairs) == count**2
