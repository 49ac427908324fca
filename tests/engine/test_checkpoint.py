"""An engine that is given a checkpoint goes on exactly as the one that made it."""

from dataclasses import astuple

import numpy as np
import pytest
from rigs import OPTIONS, box, cube, floor, scene, slab

from tachphys.engine import Engine
from tachphys.errors import InputError
from tachphys.model.bodies import build_bodies
from tachphys.scene import Friction

HEAP = box("box", 0.1, (0, 0, 0.06), rotation=[2, 3, 10], repeat={"count": [3, 3, 4], "spacing": [0.125, 0.125, 0.12]})


def engine_of(bodies, precision="single", **settings):
    described = scene(bodies, **settings)
    return Engine(described, build_bodies(described), precision=precision, threads=1, **OPTIONS)


def outlook(engine, frames):
    seen = [*astuple(engine.frame), *astuple(engine.fields()), *astuple(engine.contacts())]
    for _ in range(frames):
        seen += astuple(engine.advance())
    return [*seen, *astuple(engine.fields()), engine.steps, engine.unconverged_steps]


@pytest.mark.parametrize("bodies", [[HEAP], [slab(position=(0, 0, 0.03), resolution=0.05)]], ids=["heap", "soft"])
@pytest.mark.parametrize("frames", [0, 15])
def test_a_new_or_a_later_engine_goes_on_bit_for_bit(bodies, frames):
    bodies = [*bodies, floor()]
    engine, fresh = engine_of(bodies, slope=10), engine_of(bodies, slope=10)
    for _ in range(frames):
        engine.advance()
    engine.set_force(0, (0.5, 0, 0))
    engine.set_friction(0, Friction(static=0.3, kinetic=0.2))
    if frames:
        engine.move_to(len(engine.frame.position) - 1, position=(0.001, 0, 0))
    state = engine.checkpoint()
    assert all(value.dtype.kind in "bif" for value in state.values())
    expected = outlook(engine, 10)
    engine.move_to(len(engine.frame.position) - 1, position=(0.1, 0, 0))
    for other in (fresh, engine):
        other.restore(state)
        np.testing.assert_equal(outlook(other, 10), expected)
        other.close()


def test_a_state_that_does_not_fit_is_refused_and_changes_nothing():
    engine, other = engine_of([cube(position=(0, 0, 0.3)), floor()]), engine_of([floor(), cube()])
    early = engine.checkpoint()
    engine.advance()
    state = engine.checkpoint()
    misfits = [other.checkpoint(), early | {"forces": np.zeros(2)}, early | {"steps": np.array("many")}]
    misfits += [early | {key: np.zeros(2)} for key in ("table.node.charge", "table.joint.angle", "wind")]
    misfits += [{key: early[key] for key in early if key != lost} for lost in ("table.node.velocity", "last_dt")]
    for misfit in misfits:
        with pytest.raises(InputError, match="does not fit"):
            engine.restore(misfit)
    np.testing.assert_equal(engine.checkpoint(), state)
    engine.close()
    other.close()
