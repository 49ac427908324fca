"""Clipping against brute force: every corner and every crossing of edges of two faces, seen along the normal."""

import itertools

import numpy as np
import pytest
from collision.cores import PairKernel, any_turn, box, capsule, cylinder, piece_in, triangle
from scipy.spatial import ConvexHull
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from tachphys.collision.clipping import clip
from tachphys.collision.reduction import new_manifold
from tachphys.core.tolerances.collision import MANIFOLD_POINTS
from tachphys.device.algebra import get
from tachphys.device.language import bundle, func, ti
from tachphys.device.memory import set_slot
from tachphys.device.schema import real, whole

TOLERANCE = 1e-4
"""Pieces are about 1 across, and rounding is magnified where two edges cross at a small angle."""
UP = np.array([0.0, 0.0, 1.0])
"""The contact normal as cases are built, with a above b. Each is then turned at random."""
FLOOR = box([2.0, 2.0, 0.5]).moved([0, 0, -0.5])


@func
def _clip(m, i):
    case = m.case[i]
    pair = bundle(motion=case.motion, noise=1e-6, slop=case.slop)
    # With this margin and radius, the manifold drops no point for being far and merges only those that coincide.
    manifold = new_manifold(10.0, 1e-3)
    clip(m, pair, piece_in(m.a[i]), piece_in(m.b[i]), case.normal, case.separation, manifold)
    case.count = manifold.count
    for k in range(manifold.count):
        position = get(manifold.positions, k)
        for axis in ti.static(range(3)):
            set_slot(case, "points", 4 * k + axis, position[axis])
        set_slot(case, "points", 4 * k + 3, manifold.gaps[k])
        set_slot(case, "features", k, manifold.features[k])


CLIP = PairKernel(
    _clip,
    normal=real(3),
    motion=real(3),
    separation=real(),
    slop=real(),
    count=whole(),
    points=real(MANIFOLD_POINTS, 4),
    features=whole(MANIFOLD_POINTS),
)


def clipped(pairs, random, motion=(0, 0, 0), separation=0.0, slop=0.0):
    """For each pair, rows of a point on a and its gap, in the axes in which the pair was given."""
    turns = [any_turn(random) for _ in pairs]
    found = CLIP(
        [(a.turned(turn), b.turned(turn)) for (a, b), turn in zip(pairs, turns, strict=True)],
        normal=[turn.apply(UP) for turn in turns],
        motion=[turn.apply(motion) for turn in turns],
        separation=separation,
        slop=slop,
    )
    for count, features in zip(found.count, found.features, strict=True):
        assert len(set(features[:count])) == count, "two points would inherit the same impulse"
    return [
        np.column_stack([points[:count, :3] @ turn.as_matrix(), points[:count, 3]])
        for count, points, turn in zip(found.count, found.points, turns, strict=True)
    ]


def assert_same_points(found, expected):
    assert len(found) == len(expected)
    if len(expected):
        distances = cdist(found, expected)
        assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < TOLERANCE


def face_of(piece, direction):
    """The corners of the flat side that best faces a direction, in order around it."""
    corners = piece.points
    if len(corners) > 3:
        planes = ConvexHull(corners).equations
        plane = planes[np.argmax(planes[:, :3] @ direction)]
        corners = corners[np.abs(corners @ plane[:3] + plane[3]) < 1e-9]
    return corners[ConvexHull(corners[:, :2]).vertices]


def edges_of(corners):
    return itertools.pairwise([*corners[:, :2], corners[0, :2]] if len(corners) > 2 else corners[:, :2])


def within(corners, face):
    walls = ConvexHull(face[:, :2]).equations
    return [spot for spot in corners[:, :2] if (walls @ [*spot, 1] < 0).all()]


def crossings(first, second):
    for (p, q), (r, s) in itertools.product(edges_of(first), edges_of(second)):
        shares = np.linalg.solve(np.column_stack([q - p, r - s]), r - p)
        if ((shares > 0) & (shares < 1)).all():
            yield p + shares[0] * (q - p)


def heights(corners, spots):
    """Of the plane or line through some corners, over some spots."""
    slopes = np.linalg.lstsq(corners[1:, :2] - corners[0, :2], corners[1:, 2] - corners[0, 2], rcond=1e-9)[0]
    return corners[0, 2] + (spots - corners[0, :2]) @ slopes


def overlap_of(upper, lower):
    """Rows of a point on the upper face or segment, and its height above the lower face."""
    spots = [*within(upper, lower), *(within(lower, upper) if len(upper) > 2 else []), *crossings(upper, lower)]
    spots = np.reshape(spots, (-1, 2))
    return np.column_stack([spots, heights(upper, spots), heights(upper, spots) - heights(lower, spots)])


def tilt(random, least=0.0, most=0.4):
    """Any turn about the normal, and then a small one away from it."""
    return Rotation.from_euler("zxz", random.uniform([0, least, 0], [2 * np.pi, most, 2 * np.pi]))


def any_box(random):
    return box(random.uniform(0.2, 0.5, 3)).turned(Rotation.create_group("O")[random.integers(24)])


def any_triangle(random):
    angles = random.choice([-1, 1]) * (np.array([0, 2.1, 4.2]) + random.uniform(-0.5, 0.5, 3))
    return triangle(random.uniform(0.3, 0.7, (3, 1)) * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]))


def lying_capsule(random):
    return capsule(random.uniform(0.2, 0.8), radius=0.1).turned(Rotation.from_euler("y", np.pi / 2))


def stacked(upper, lower, random):
    """Both are tilted. Their faces may be apart or pass through each other, and seen from above they may miss."""
    a, b = upper(random).turned(tilt(random)), lower(random).turned(tilt(random))
    lift = b.points[:, 2].max() - a.points[:, 2].min() + random.uniform(-0.3, 0.05)
    return a.moved([*random.normal(0, 0.3, 2), lift]), b


@pytest.mark.parametrize("upper", [any_box, any_triangle])
@pytest.mark.parametrize("lower", [any_box, any_triangle])
def test_two_faces_give_the_corners_of_their_overlap(upper, lower):
    random = np.random.default_rng(0)
    pairs = [stacked(upper, lower, random) for _ in range(100)]
    expected = [overlap_of(face_of(a, -UP), face_of(b, UP)) for a, b in pairs]
    assert {0, 3, 4, 5, 6} <= set(map(len, expected))
    for found, points in zip(clipped(pairs, random), expected, strict=True):
        assert_same_points(found, points)


def test_a_capsule_on_a_face_or_under_it_gives_the_ends_of_the_part_that_they_share():
    random = np.random.default_rng(0)
    pairs = [stacked(lying_capsule, any_box, random) for _ in range(60)]
    upside_down = Rotation.from_euler("x", np.pi)
    swapped = [(b.turned(upside_down), a.turned(upside_down)) for a, b in pairs]
    for (a, b), on_capsule, on_box in zip(pairs, clipped(pairs, random), clipped(swapped, random), strict=True):
        expected = overlap_of(a.points[:2], face_of(b, UP)) - [0, 0, a.radius, a.radius]
        assert_same_points(on_capsule, expected)
        expected[:, 2] -= expected[:, 3]
        assert_same_points(on_box * [1, -1, -1, 1], expected)


def test_two_capsules_share_a_stretch_only_if_they_are_parallel():
    random = np.random.default_rng(0)
    pairs = [(lying_capsule(random).moved([x, 0, 0.25]), lying_capsule(random)) for x in random.uniform(-1.5, 1.5, 40)]
    for (a, b), found in zip(pairs, clipped(pairs, random), strict=True):
        start, end = max(a.points[:, 0].min(), b.points[:, 0].min()), min(a.points[:, 0].max(), b.points[:, 0].max())
        assert_same_points(found, [[x, 0, 0.15, 0.05] for x in (start, end) if start < end])
    crossed = [(a.turned(Rotation.from_euler("z", random.uniform(0.1, 3))), b) for a, b in pairs]
    assert not any(map(len, clipped(crossed, random)))


def test_a_tilted_cylinder_stands_on_an_octagon_that_includes_its_lowest_point():
    random = np.random.default_rng(0)
    # A nudge of 1e-5 decides the corners of an upright cylinder, and so turns these by 1e-5 over the tilt.
    turns = [tilt(random, least=0.1) for _ in range(20)]
    pairs = [(cylinder(0.3, 0.4).turned(turn).moved([0, 0, 0.5]), FLOOR) for turn in turns]
    for turn, found in zip(turns, clipped(pairs, random), strict=True):
        down = turn.inv().apply(-UP)
        angles = np.arctan2(down[1], down[0]) + np.arange(8) * np.pi / 4
        rim = turn.apply(np.column_stack([0.3 * np.cos(angles), 0.3 * np.sin(angles), np.full(8, -0.4)])) + 0.5 * UP
        assert_same_points(found, np.column_stack([rim, rim[:, 2]]))


def test_an_upright_cylinder_stands_on_a_regular_octagon():
    pairs = 20 * [(cylinder(0.3, 0.4).moved([0, 0, 0.4]), FLOOR)]
    for found in clipped(pairs, np.random.default_rng(0)):
        angles = np.arctan2(found[0, 1], found[0, 0]) + np.arange(8) * np.pi / 4
        assert_same_points(found, [[0.3 * np.cos(angle), 0.3 * np.sin(angle), 0, 0] for angle in angles])


def test_equal_boxes_in_a_stack_meet_at_their_four_corners_despite_rounding():
    random = np.random.default_rng(0)
    halves = random.uniform(0.2, 0.5, (40, 3))
    pairs = [(box(half).moved([0, 0, 2 * half[2]]), box(half)) for half in halves]
    for (x, y, z), found in zip(halves, clipped(pairs, random, slop=1e-6), strict=True):
        assert_same_points(found, [[x, y, z, 0], [-x, y, z, 0], [x, -y, z, 0], [-x, -y, z, 0]])


def test_a_falling_box_is_clipped_where_it_will_land():
    random = np.random.default_rng(0)
    gap, motion = 0.1, np.array([0.4, -0.2, -0.4])
    slide = np.array([0.1, -0.05, 0])  # It lands after a quarter of the step.
    pairs = []
    for _ in range(30):
        a, b = (any_box(random).turned(tilt(random, most=0)) for _ in range(2))
        pairs.append((a.moved([*random.normal(0, 0.3, 2), b.points[:, 2].max() - a.points[:, 2].min() + gap]), b))
    for (a, b), found in zip(pairs, clipped(pairs, random, motion, gap), strict=True):
        assert_same_points(found, overlap_of(face_of(a.moved(slide), -UP), face_of(b, UP)) - [*slide, 0])
