"""Reading --vary."""

from pathlib import Path

import pytest

from tachphys import InputError, Scene
from tachphys.scene.writing import with_overrides
from tachphys.studies.grid import Grid, read_labels
from tachphys.studies.template import Template
from tachphys.studies.variants import make_variants, split_values


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0, 0.5,inf", ["0", "0.5", "inf"]),
        ("[0, 0, 1],[0,0,2]", ["[0, 0, 1]", "[0,0,2]"]),
        ("{static=0.6,kinetic=0.3},0.2", ["{static=0.6,kinetic=0.3}", "0.2"]),
        ('"a,b.obj",c.obj', ['"a,b.obj"', "c.obj"]),
        ("0:0.3:4", ["0", "0.1", "0.2", "0.3"]),
        ("-0.1:0.2:4,inf", ["-0.1", "0", "0.1", "0.2", "inf"]),
    ],
)
def test_values_split_at_outer_commas(text, values):
    assert split_values("a.b", text) == values


@pytest.mark.parametrize("text", ["1,,2", "[1,2", "0:1:1", "0:1:2.5", "0:1:1000000000", "0:1e999:3"])
def test_bad_values_are_refused(text):
    with pytest.raises(InputError, match=r"--vary a\.b="):
        split_values("a.b", text)


def load(overrides):
    ball = {"name": "ball", "kind": "rigid", "shape": {"type": "sphere", "radius": 1}}
    return with_overrides(Scene(bodies=[ball], simulation={"duration": 1}), overrides)


def test_several_keys_make_a_grid():
    variants = make_variants(load, {"simulation.slope": ["10", "20"], "ball.mass": ["1", "2"]})
    pairs = [(variant.scene.simulation.slope, variant.scene.bodies[0].mass) for variant in variants]
    assert pairs == [(10, 1), (10, 2), (20, 1), (20, 2)]
    assert variants[1].label == "slope = 10, ball.mass = 2"


def test_too_large_a_grid_is_refused():
    with pytest.raises(InputError, match="81 variants"):
        make_variants(load, {"simulation.slope": ["1"] * 9, "ball.mass": ["1"] * 9})


@pytest.mark.parametrize("names", [{}, {"floor.name": "ground,box", "box.name": "box,crate"}])
def test_the_scenes_of_a_sweep_are_those_of_set(names):
    vary = {"simulation.fps": "60,1e7", "simulation.duration": "1,2", "box.position.x": "0,1", "box.mass": "1,-1,2"}
    grid = Grid(Template.of("tip_or_slide"), read_labels(vary | names))
    changes = grid.overrides(range(len(grid)))
    for overrides, made in zip(changes, grid.template.scenes(changes, Path()), strict=True):
        try:
            expected = Scene.load("tip_or_slide", overrides)
        except InputError as error:
            assert str(made) == str(error)
        else:
            assert (made, made.source) == (expected, expected.source)
