"""Random scenes keep the laws of mechanics. benchmarks/laws.py runs many more of them."""

import pytest
from random_scenes import RandomScene, broken, measure

COUNTS = {"rigid": 24, "grains": 4, "soft": 3, "mixed": 4}
MARKS = {"rigid": [], "mixed": pytest.mark.slow, "grains": pytest.mark.long, "soft": pytest.mark.long}


@pytest.mark.parametrize("family", [pytest.param(name, marks=marks) for name, marks in MARKS.items()])
def test_no_energy_is_gained_nothing_passes_the_floor_and_momentum_is_kept(family):
    for seed in range(COUNTS[family]):
        scene = RandomScene(family, seed)
        assert (seed, broken(measure(scene)), scene.warnings) == (seed, {}, [])


@pytest.mark.parametrize("seed", [1313, 1641])
def test_a_body_that_is_struck_into_its_neighbour_is_taken_again_with_shorter_steps(seed):
    scene = RandomScene("rigid", seed)
    assert (broken(measure(scene)), scene.warnings) == ({}, [])
