"""Properties of the portable model, on displacements, normals and gaps of every kind."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tachphys import InputError, clamp

FREE, STUCK, SLIDING = 0, 1, 2
UP = (0, 0, 1)
ROUNDING = 1e-12

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
numbers = st.just(0.0) | st.floats(1e-4, 1) | st.floats(-1, -1e-4)
vectors = st.tuples(numbers, numbers, numbers).map(np.array)
turns = vectors.map(lambda vector: Rotation.from_rotvec(3 * vector))
coefficients = st.just(0.0) | st.floats(1e-3, 3)
frictions = coefficients | st.just(math.inf)
gaps = st.just(0.0) | st.floats(1e-6, 1)


@st.composite
def landings(draw):
    """A displacement that ends behind the surface, the surface's normal, and the gap."""
    turn, approach = draw(turns), draw(st.floats(1e-3, 1))
    share = draw(st.just(0.0) | st.floats(1e-3, 0.99))
    return turn.apply([draw(numbers), draw(numbers), -approach]), turn.apply(UP), share * approach


def along_surface(vector, normal):
    return vector - (vector @ normal) * normal


def same(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-10)


@seeded
@given(landings(), frictions)
def test_a_node_ends_between_the_two_projections(landing, friction):
    proposed, normal, gap = landing
    inward, outward = along_surface(proposed, normal), along_surface(proposed, normal) * gap / -(proposed @ normal)
    moved, _ = clamp(proposed, normal, gap, friction)
    ended = along_surface(moved, normal)
    same(moved @ normal, -gap)
    same(np.linalg.norm(ended - inward) + np.linalg.norm(outward - ended), np.linalg.norm(outward - inward))


@seeded
@given(landings(), coefficients)
def test_the_correction_is_in_the_friction_cone_and_on_it_when_sliding(landing, friction):
    proposed, normal, gap = landing
    moved, label = clamp(proposed, normal, gap, friction)
    push, drag = (moved - proposed) @ normal, along_surface(moved - proposed, normal)
    assert label != FREE
    assert push > 0
    assert drag @ along_surface(proposed, normal) <= ROUNDING
    assert np.linalg.norm(drag) <= friction * push + ROUNDING
    if label == SLIDING:
        same(np.linalg.norm(drag), friction * push)


@seeded
@given(landings(), coefficients, coefficients)
def test_static_friction_decides_and_kinetic_friction_drags(landing, kinetic, extra):
    proposed, normal, gap = landing
    tangent, approach, static = along_surface(proposed, normal), -(proposed @ normal), kinetic + extra
    slip = np.linalg.norm(tangent)
    assume(abs(slip - static * approach) > 1e-9)
    moved, label = clamp(proposed, normal, gap, {"static": static, "kinetic": kinetic})
    if slip < static * approach:
        assert label == STUCK
        same(moved, proposed * gap / approach)
    else:
        assert label == SLIDING
        same(moved, tangent * (1 - kinetic * (approach - gap) / slip) - gap * normal)


@seeded
@given(landings())
def test_no_friction_and_infinite_friction_are_the_two_projections(landing):
    proposed, normal, gap = landing
    same(clamp(proposed, normal, gap, 0)[0], along_surface(proposed, normal) - gap * normal)
    moved, label = clamp(proposed, normal, gap, math.inf)
    same(moved, proposed * gap / -(proposed @ normal))
    assert label == STUCK


@seeded
@given(vectors, turns, numbers, frictions)
def test_no_node_ends_inside_wherever_it_starts(proposed, turn, gap, friction):
    normal = turn.apply(UP)
    assert gap + clamp(proposed, normal, gap, friction)[0] @ normal >= -ROUNDING


@seeded
@given(vectors, turns, gaps, frictions)
def test_contact_never_lengthens_a_displacement(proposed, turn, gap, friction):
    assert np.linalg.norm(clamp(proposed, turn.apply(UP), gap, friction)[0]) <= np.linalg.norm(proposed) + ROUNDING


@seeded
@given(vectors, gaps, frictions)
def test_a_node_that_does_not_pass_the_surface_is_left_alone(proposed, gap, friction):
    assume(gap + proposed[2] >= 0)
    moved, label = clamp(proposed, UP, gap, friction)
    same(moved, proposed)
    assert label == FREE


@seeded
@given(landings(), frictions, turns, st.floats(1e-6, 1e6))
def test_turning_or_scaling_the_problem_does_the_same_to_the_answer(landing, friction, turn, scale):
    proposed, normal, gap = landing
    moved, _ = clamp(proposed, normal, gap, friction)
    same(clamp(turn.apply(proposed), turn.apply(normal), gap, friction)[0], turn.apply(moved))
    same(clamp(scale * proposed, scale * normal, scale * gap, friction)[0] / scale, moved)


def test_being_pushed_out_gives_no_friction():
    same(clamp([0.1, 0, 0], UP, -0.5, 1.0)[0], [0.1, 0, 0.5])


def test_arguments_broadcast():
    moved, labels = clamp([[0.3, 0, 1], [0.3, 0, -1], [0.3, 0, -1]], UP, 0, [0.5, 0.5, 0.1])
    same(moved, [[0.3, 0, 1], [0, 0, 0], [0.2, 0, 0]])
    assert labels.tolist() == [FREE, STUCK, SLIDING]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"displacement": [0, math.nan, 0]}, "displacement"),
        ({"displacement": "down"}, "displacement"),
        ({"displacement": [0, 1]}, "three components"),
        ({"normal": [0, 0, 0]}, "normal is zero"),
        ({"gap": math.inf}, "gap"),
        ({"friction": -0.1}, "0 or more"),
        ({"friction": math.nan}, "friction"),
        ({"friction": {"static": 0.2, "kinetic": 0.5}}, "no more than static"),
        ({"friction": {"static": 0.2}}, "static and kinetic"),
        ({"displacement": np.zeros((4, 3)), "gap": np.zeros(5)}, "different numbers"),
    ],
)
def test_bad_input_is_named(change, words):
    with pytest.raises(InputError, match=words):
        clamp(**{"displacement": [0, 0, -1], "normal": UP, "gap": 0, "friction": 0.5} | change)
