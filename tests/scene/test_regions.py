import math

import pytest

from tachphys import InputError, Scene
from tachphys.scene.writing import scene_tables, tables_as_toml, with_overrides
from tachphys.studies.measures import Measure

SAND = {"name": "sand", "kind": "grains", "shape": {"type": "sphere", "radius": 0.1}, "radius": [0.002, 0.003]}
BIN = {"name": "bin", "min": [-math.inf, -1, -1], "max": [1, 1, 0]}


def scene(*regions):
    return Scene(simulation={"duration": 1}, bodies=[SAND | {"source": {"rate": 0.1}}], regions=regions)


def test_regions_and_sources_are_set_by_name_and_written_back(tmp_path):
    changes = {"bin.max.z": 0.5, "bin.remove": True, "sand.source.until": 0.5, "sand.radius.1": 0.004}
    changed = with_overrides(scene(BIN), changes)
    assert (changed.regions[0].max, changed.regions[0].remove) == ((1, 1, 0.5), True)
    assert (changed.bodies[0].source.until, changed.bodies[0].radius) == (0.5, (0.002, 0.004))
    for each in (scene(BIN), changed):
        (tmp_path / "scene.toml").write_text(tables_as_toml(scene_tables(each)))
        assert scene_tables(Scene.load(tmp_path / "scene.toml")) == scene_tables(each)


@pytest.mark.parametrize(
    ("regions", "message"),
    [
        ([BIN | {"name": "sand"}], "sand.name: duplicate name: a body"),
        ([BIN, BIN], "bin.name: duplicate name: another region"),
        ([BIN | {"min": [2, 0, -1]}], "bin.min: is above max along x"),
        ([BIN | {"min": [0, 0, 0]}], "bin.min: equals max along z"),
        ([BIN | {"remov": True}], "bin.remov: unknown key. Did you mean 'remove'"),
        ([{"min": [0, 0, 0], "max": [1, 1, 1]}], "region number 1.name: is required"),
    ],
)
def test_bad_regions_are_named(regions, message):
    with pytest.raises(InputError, match=message):
        scene(*regions)


def test_a_measure_may_name_a_region():
    reading = Measure.parse("max(bin.mass)", scene(BIN)).reading
    assert (reading.kind, reading.column, reading.statistic) == ("region", "mass", "max")
    with pytest.raises(InputError, match="It has count, mass, removed"):
        Measure.parse("bin.z", scene(BIN))
