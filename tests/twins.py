"""A Batch beside a lone Simulation for each of its worlds. Both get the same steering, and must read the same bits."""

import warnings
from pathlib import Path

import numpy as np
from rigs import OPTIONS

import tachphys
from tachphys.studies.template import Template

OF_BODIES = "position velocity orientation angular_velocity force torque pin_force peak_force kinetic potential elastic"
OF_JOINTS = "position velocity effort force torque"


def _own(value, place):
    if isinstance(value, dict):
        return {key: _own(part, place) for key, part in value.items()}
    return np.asarray(value)[place].tolist()


class Twins:
    def __init__(self, scene, count, vary=None):
        changes = [{key: _own(values, w) for key, values in (vary or {}).items()} for w in range(count)]
        self.scenes = Template.of(scene).scenes(changes, Path.cwd())
        self.batch = tachphys.Batch(scene, count, vary, **OPTIONS)
        self.alone = [tachphys.Simulation(each, **OPTIONS) for each in self.scenes]
        self.compare()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for each in (self.batch, *self.alone):
            each.close()

    def steer(self, name, method, worlds=None, **values):
        """Each value has a row for each of `worlds`."""

        def call(simulation, **keys):
            if method == "set_control":
                return simulation.set_control(name, **keys)
            return getattr(simulation.joint(name) if method == "set_motor" else simulation.body(name), method)(**keys)

        call(self.batch, worlds=worlds, **values)
        with warnings.catch_warnings(action="ignore", category=tachphys.TachphysWarning):
            for place, w in enumerate(range(self.batch.count) if worlds is None else worlds):
                call(self.alone[w], **_own(values, place))
        self.compare()

    def reset(self, worlds):
        self.batch.reset(worlds)
        for w in worlds:
            self.alone[w].close()
            self.alone[w] = tachphys.Simulation(self.scenes[w], **OPTIONS)
        self.compare()

    def step(self, frames=1):
        for _ in range(frames):
            self.batch.step()
            with warnings.catch_warnings(action="ignore", category=tachphys.TachphysWarning):
                for each in self.alone:
                    each.step()
        self.compare()

    def compare(self):
        batch = self.batch
        assert batch.time.tolist() == [each.time for each in self.alone]
        readings = [("body", name, f"{OF_BODIES} mass nodes") for name in batch.body_names]
        for kind, name, columns in readings + [("joint", name, OF_JOINTS) for name in batch.joint_names]:
            for column in columns.split():
                together, *alone = (getattr(getattr(each, kind)(name), column) for each in (batch, *self.alone))
                assert np.array_equal(together, alone), (name, column, batch.time, together - alone)
        contacts = batch.contacts()
        for w, each in enumerate(self.alone):
            for column, values in vars(each.contacts()).items():
                assert np.array_equal(getattr(contacts, column)[contacts.world == w], values), (w, column)
