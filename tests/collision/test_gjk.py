"""GJK against SciPy's non-negative least squares, which finds the nearest points of two hulls in double precision."""

import itertools

import numpy as np
import pytest
from collision.cores import PairKernel, any_turn, arc, box, capsule, cylinder, piece_in, triangle
from rigs import below
from scipy.optimize import nnls

from tachphys.collision.gjk import closest_points
from tachphys.device.language import func
from tachphys.device.schema import real

NOISE = 1e-6
"""A few units in the last place, as the pieces are about 1 across."""
SHAPES = {
    "point": lambda random: capsule(0.0),
    "segment": lambda random: capsule(random.uniform(0.1, 0.5)),
    "triangle": lambda random: triangle(random.uniform(-0.5, 0.5, (3, 3))),
    "box": lambda random: box(random.uniform(0.05, 0.5, 3)),
    "cylinder": lambda random: cylinder(*random.uniform(0.05, 0.5, 2)),
    "arc": lambda random: arc(random.uniform(0.5, 1)),
}
KINDS_OF_PAIR = list(itertools.combinations_with_replacement(SHAPES, 2))
CURVED_PAIRS = [names for names in KINDS_OF_PAIR if "cylinder" in names or "arc" in names]


@func
def _search(m, i):
    case = m.case[i]
    a, b = piece_in(m.a[i]), piece_in(m.b[i])
    direction, point, bound = closest_points(m, a, b, case.translation, case.guess, NOISE, 1e30)
    case.direction, case.point, case.bound = direction, point, bound


GJK = PairKernel(_search, translation=real(3), guess=real(3), direction=real(3), point=real(3), bound=real())


def between(a, b):
    """The shortest vector from the hull of the points b to that of a. Two heavy rows make each's weights sum to 1."""
    columns, of_a = np.vstack([a, -b]).T, np.arange(len(a) + len(b)) < len(a)
    weights, _ = nnls(np.vstack([columns, 1e4 * of_a, 1e4 * ~of_a]), [0, 0, 0, 1e4, 1e4])
    return columns @ (weights / np.where(of_a, weights[of_a].sum(), weights[~of_a].sum()))


def directions(random, count):
    vectors = random.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def set_apart(a, b, gap, random):
    """Sends a far off, and brings it back along the shortest vector to b until only the gap is left."""
    a = a.moved(4 * directions(random, 1)[0])
    way = between(a.points, b.points)
    return a.moved(way * (gap / np.linalg.norm(way) - 1)), b


def any_pair(names, random):
    return [SHAPES[name](random).turned(any_turn(random)) for name in random.permutation(names)]


def search(pairs, random):
    """From any guess, and with some of the way to each a's place given as a translation."""
    translations = random.uniform(-0.3, 0.3, (len(pairs), 3))
    untranslated = [(a.moved(-translation), b) for (a, b), translation in zip(pairs, translations, strict=True)]
    found = GJK(untranslated, translation=translations, guess=directions(random, len(pairs)))
    return found.direction, found.point + translations, found.bound


def check_apart(pairs, random, curved=False):
    """Checks bounds and directions, and returns how many points lie on a but are not its nearest."""
    strays = 0
    for (a, b), direction, point, bound in zip(pairs, *search(pairs, random), strict=True):
        distance = np.linalg.norm(between(a.points, b.points))
        # The search stops once the distance squared gains less than 1e-6 of itself, which leaves a direction good to
        # 1e-3. With flat sides it has reached the exact answer by then.
        tolerance = 10 * NOISE + (1e-3 * distance if curved else 0)
        assert distance - tolerance < bound < distance + NOISE
        assert abs(np.linalg.norm(direction) - 1) < NOISE
        assert abs((a.points @ direction).min() - (b.points @ direction).max() - bound) < 10 * NOISE
        assert np.linalg.norm(between(point[None], a.points)) < 10 * NOISE
        strays += not np.linalg.norm(between(point[None], b.points)) < distance + tolerance
    return strays


def check_kind(names):
    random = np.random.default_rng(KINDS_OF_PAIR.index(names))
    pairs = [set_apart(*any_pair(names, random), gap, random) for gap in np.geomspace(1e-4, 1, 40)]
    return check_apart(pairs, random, curved=names in CURVED_PAIRS)


@pytest.mark.parametrize("names", [names for names in KINDS_OF_PAIR if names not in CURVED_PAIRS], ids="-".join)
def test_flat_pieces_get_their_distance_direction_and_nearest_point(names):
    assert check_kind(names) == 0


@pytest.mark.parametrize("names", CURVED_PAIRS, ids="-".join)
def test_curved_pieces_get_their_distance_and_direction(names):
    check_kind(names)


def test_curved_pieces_get_their_nearest_point():
    assert not any(map(check_kind, CURVED_PAIRS))


def test_parallel_faces_and_edges_which_have_many_nearest_points():
    random = np.random.default_rng(0)
    pairs = []
    for gap in np.geomspace(1e-4, 1, 100):
        a, b = (SHAPES[name](random) for name in random.choice(["box", "segment"], 2))
        turn = any_turn(random)
        pairs.append([piece.turned(turn) for piece in set_apart(a, b, gap, random)])
    assert check_apart(pairs, random) == 0


def test_pieces_that_share_a_point_get_no_positive_bound():
    random = np.random.default_rng(0)

    def around_the_origin(piece):
        corners = piece.points[random.integers(len(piece.outline), size=4)]
        return piece.moved(-random.dirichlet(np.ones(4)) @ corners)

    pairs = [list(map(around_the_origin, any_pair(names, random))) for names in 20 * KINDS_OF_PAIR]
    _, _, bounds = search(pairs, random)
    below(bounds.max(), NOISE)
