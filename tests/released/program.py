"""A program for the release acebfc0, which uses all of its Python interface. It must keep working, unchanged."""

import math
import warnings

import numpy as np

import tachphys

CPU = {"backend": "cpu", "precision": "single", "threads": 1}
ACCELERATION = 9.81 * (math.sin(math.radians(30)) - 0.3 * math.cos(math.radians(30)))
COLUMNS = ("position", "velocity", "orientation", "angular_velocity", "force", "kinetic", "potential", "elastic")


def sliding_cube():
    cube = tachphys.Body(name="cube", kind="rigid", shape={"type": "box", "size": [0.1] * 3}, position=[0, 0, 0.05])
    floor = tachphys.Body(name="floor", kind="fixed", shape={"type": "plane"}, friction=0.3)
    return tachphys.Scene(simulation={"duration": 0.1, "fps": 50, "slope": 30}, bodies=[cube, floor])


def run_and_read(folder):
    frames = []
    tachphys.run(sliding_cube(), folder, overwrite=True, frames=True, progress=lambda k, last: frames.append(k), **CPU)
    for result in (tachphys.Result.load(folder), tachphys.resume(folder), tachphys.run(sliding_cube(), **CPU)):
        assert len(result.time) == len(frames) == 6 and result.body_names == ["cube", "floor"] and result.has_frames
        assert np.allclose(result.body("cube").velocity[:, 0], ACCELERATION * result.time, atol=1e-3)
        for name in COLUMNS:
            assert np.array_equal(getattr(result.body("cube"), name), getattr(result.all_bodies, name)[:, 0])
        fields, topology = result.fields(5), result.topology
        assert len(fields.points) == len(fields.velocity) == len(fields.contact) == topology.point_offsets[-1]
        assert len(topology.triangles) == 12 and len(topology.tetrahedra) == len(fields.von_mises) == 0
        assert result.summary["status"] == "finished" and result.scene.simulation.slope == 30
    assert tachphys.Result.load(folder).folder == folder
    assert tachphys.Scene.load(folder / "scene.toml", {"floor.friction": 0}).bodies[0].name == "cube"


def steer(path):
    with tachphys.Simulation(sliding_cube(), **CPU) as simulation:
        cube, floor = map(simulation.body, simulation.body_names)
        assert (cube.name, cube.kind, cube.nodes.shape) == ("cube", "rigid", (8, 3)) and abs(cube.mass - 1) < 1e-9
        floor.set_friction({"static": 0.9, "kinetic": 0.8})
        cube.set_restitution(0.1)
        simulation.step()
        simulation.save(path)
        contacts = simulation.contacts()
        assert contacts.stuck.all() and set(contacts.body_a) == {0} and set(contacts.body_b) == {1}
        assert contacts.point.shape == contacts.normal.shape and np.allclose(
            contacts.force.sum(0), cube.force, atol=0.1
        )
        cube.set_force([0, 0, 20])
        cube.set_torque([0, 0, 0.01])
        floor.move_to(position=(0, 0, -0.01), rotation=(0, 0, 1))
        simulation.step()
        floor.move_to(orientation=(1, 0, 0, 0))
        assert cube.velocity[2] > 0 and cube.angular_velocity[2] > 0 and abs(floor.position[2] + 0.01) < 1e-6
        simulation.restore(path)
        assert simulation.time == 1 / simulation.scene.simulation.fps
        assert all(np.isfinite(getattr(cube, name)).all() for name in COLUMNS)
    simulation.close()


def sweep(folder):
    vary = {"floor.friction": [0.3, 0.9], "simulation.slope": "10:30:2"}
    sharing = {"batch": 2, "workers": None, "scheduler": None}
    tachphys.sweep(sliding_cube(), vary, folder, overwrite=True, plot=False, progress=lambda *_: None, **sharing, **CPU)
    result = tachphys.SweepResult.load(folder)
    assert (result.status == "finished").all() and result.body_names == ["cube"]
    assert result.values.keys() == vary.keys() and (result.reason == "").all() and result.folder == folder
    assert result.summary["status"] == "finished" and result.body("cube").tilt.max() < 1
    assert result.body("cube").outcome.tolist() == [["stuck", "slid"], ["stuck", "stuck"]]
    assert abs(result.body("cube").moved[0, 1] - ACCELERATION * 0.1**2 / 2) < 1e-3


def clamp_and_fail():
    moved, label = tachphys.clamp(displacement=[0.002, 0, -0.001], normal=[0, 0, 1], gap=0, friction=0.5)
    assert np.allclose(moved, [0.0015, 0, 0]) and label == 2
    assert issubclass(tachphys.InputError, ValueError) and issubclass(tachphys.SimulationError, RuntimeError)
    try:
        tachphys.Scene.load("no such scene")
    except tachphys.TachphysError as error:
        assert isinstance(error, tachphys.InputError)
    else:
        raise AssertionError


def main(folder):
    with warnings.catch_warnings(action="error", category=tachphys.TachphysWarning):
        run_and_read(folder / "run")
        steer(folder / "saved.npz")
        sweep(folder / "sweep")
        clamp_and_fail()
