"""The sizes and places that grains are built with."""

import time

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.stats import kstest

from tachphys import InputError, Scene, TachphysWarning
from tachphys.geometry.primitives import BoxPrimitive, CapsulePrimitive, CylinderPrimitive, TorusPrimitive
from tachphys.geometry.writing import write_mesh
from tachphys.model.bodies import build_bodies

BOX = {"type": "box", "size": [0.04, 0.04, 0.06]}


def built(duration=1.0, **keys):
    keys = keys if "mesh" in keys else {"shape": BOX} | keys
    return build_bodies(Scene(bodies=[{"name": "g", "kind": "grains", **keys}], simulation={"duration": duration}))[0]


def least_gap(body):
    """Over the sum of the two radii."""
    points, radii = body.mesh.points, body.radii
    a, b = KDTree(points).query_pairs(3 * radii.max(), output_type="ndarray").T
    return (np.linalg.norm(points[a] - points[b], axis=1) / (radii[a] + radii[b]) - 1).min()


@pytest.mark.parametrize(
    ("shape", "solid"),
    [
        (BOX, BoxPrimitive((0.04, 0.04, 0.06))),
        ({"type": "sphere", "radius": 0.025}, CapsulePrimitive(0.025)),
        ({"type": "cylinder", "radius": 0.02, "height": 0.05}, CylinderPrimitive(0.02, 0.05)),
        ({"type": "capsule", "radius": 0.018, "height": 0.04}, CapsulePrimitive(0.018, 0.04)),
        ({"type": "torus", "major_radius": 0.03, "minor_radius": 0.012}, TorusPrimitive(0.03, 0.012)),
    ],
)
def test_a_count_that_takes_half_of_a_shape_lies_inside_it_with_no_overlap(shape, solid):
    count = int(0.5 * solid.mass_properties().volume / (np.pi / 3 * 0.004 * (0.0015**2 + 0.0025**2)))
    body = built(shape=shape, radius=[0.0015, 0.0025], count=count, density=2500)
    assert len(body.radii) == count
    assert least_gap(body) > -1e-8
    assert (solid.depth(body.mesh.points) > body.radii * (1 - 1e-8)).all()
    assert kstest(body.radii, "uniform", (0.0015, 0.001)).pvalue > 1e-3
    assert body.masses == pytest.approx(2500 * 4 / 3 * np.pi * body.radii**3)
    assert body.mass == pytest.approx(body.masses.sum())


def test_a_mesh_with_a_hole_is_filled_only_where_it_is_solid(tmp_path):
    ring = TorusPrimitive(0.03, 0.012)
    write_mesh(ring.surface(), tmp_path / "ring.stl")
    body = built(mesh=tmp_path / "ring.stl", radius=0.002, count=1100)
    assert len(body.radii) == 1100
    assert least_gap(body) > -1e-8
    # The facets stray from the true torus by 0.2% of the major radius, on the side of the hole.
    assert ring.depth(body.mesh.points).min() > 0.002 - 0.003 * 0.03


def test_a_loose_fill_is_even_and_has_no_lattice():
    body = built(shape={"type": "box", "size": [0.08] * 3}, radius=0.002)
    assert body.volume / 0.08**3 == pytest.approx(0.35, abs=0.005)
    counts = np.histogramdd(body.mesh.points, 2, [(-0.04, 0.04)] * 3)[0]
    assert np.ptp(counts) < 0.1 * counts.mean()
    # The structure factor is of order 1 in a liquid, and the number of grains at a lattice's peaks. Walls make layers.
    x = body.mesh.points[:, 0]
    window = np.cos(np.pi * x / 0.08) ** 2
    assert (np.abs(window @ np.exp(1j * np.outer(x, np.linspace(500, 3000, 400)))) ** 2).max() < 15 * window @ window


def test_the_seed_alone_decides_the_places():
    first, again, other = (built(radius=[0.002, 0.003], count=200, seed=seed) for seed in (7, 7, 8))
    assert np.array_equal(first.mesh.points, again.mesh.points)
    assert np.array_equal(first.radii, again.radii)
    assert not np.isin(first.mesh.points, other.mesh.points).all(1).any()


def test_one_grain_fits_a_ball_of_its_own_size():
    body = built(shape={"type": "sphere", "radius": 0.01}, radius=0.01)
    assert body.mesh.points.tolist() == [[0, 0, 0]]
    assert body.inertia == pytest.approx(0.4 * body.mass * 0.01**2 * np.eye(3))


@pytest.mark.parametrize(
    "keys",
    [
        {"count": 5_000_000},
        {"count": 1700},
        {"count": 2, "shape": {"type": "sphere", "radius": 0.0024}},
        {"count": 98, "shape": {"type": "box", "size": [0.036, 0.036, 0.004]}},
    ],
)
def test_a_count_that_does_not_fit_is_refused_quickly(keys):
    began = time.process_time()
    with pytest.raises(InputError, match=r"g\.count: [\d,]+ grains do not fit in its shape"):
        built(radius=0.002, **keys)
    assert time.process_time() - began < 3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "g.radius: is required"),
        ({"radius": [0.003, 0.002]}, "g.radius: .*Swap the two"),
        ({"radius": 0.03}, "g.shape: no grain of radius 0.03 m fits"),
        ({"radius": 0.002, "seed": -1}, "g.seed: must be a whole number"),
        ({"radius": 0.002, "count": 2.5}, "g.count: must be a whole number"),
        ({"radius": 0.002, "count": 5, "source": {"rate": 1}}, "g.count: cannot be given together with source"),
        ({"radius": 0.002, "source": {"until": 1}}, "g.source.rate: is required"),
        ({"radius": 0.002, "source": {"rate": 1e-6}}, "g.source: .*less than one grain"),
        ({"radius": 0.002, "source": {"rate": 1e6}}, "grains, and the limit is"),
        ({"radius": [0.002, 0.003], "kind": "particles"}, "g.radius: .*particles are of one size"),
    ],
)
def test_bad_keys_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        built(**keys)


def test_a_source_has_the_grains_that_its_rate_asks_for():
    for until, seconds in ((0.5, 0.5), (9.0, 2.0)):
        body = built(2.0, radius=[0.001, 0.002], density=2000, source={"rate": 0.03, "until": until})
        assert abs(body.mass - 0.03 * seconds) <= 2000 * 4 / 3 * np.pi * 0.002**3 / 2


@pytest.mark.parametrize(
    ("name", "text", "keys"),
    [
        ("a.csv", "x,y,z,radius\n0,0,0,0.001\n0.01,0,0,0.002\n", {}),
        ("a.csv", '\ufeff"Radius";"Z";"Y";"X"\r\n0.001;0;0;0\r\n0.002;0;0;0.01\r\n\r\n', {}),
        ("a.xyz", "# x y z radius\n0 0 0 1\n0 0 0 1\n10 0 0 2\n", {"units": "mm"}),
        ("a.tsv", "id\tx (m)\ty (m)\tz (m)\tdiameter (mm)\n1\t0\t0\t0\t2\n2\t0.01\t0\t0\t4\n", {}),
        ("a.csv", "x,y,z,radius\n0,0,0,0.0005\n0.005,0,0,0.001\n", {"scale": 2}),
        (
            "a.ply",
            "ply\nformat ascii 1.0\nelement vertex 2\n"
            + "".join(f"property double {name}\n" for name in ("x", "y", "z", "radius"))
            + "end_header\n0 0 0 0.001\n0.01 0 0 0.002\n",
            {},
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:.*duplicate point")
def test_a_point_file_gives_each_grain_its_radius(tmp_path, name, text, keys):
    (tmp_path / name).write_bytes(text.encode())
    body = built(mesh=tmp_path / name, **keys)
    assert body.radii == pytest.approx([0.001, 0.002])
    assert body.mesh.points[:, 0] == pytest.approx([0, 0.01])


def test_a_bad_column_of_radii_matters_only_to_grains(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y,z,radius\n0,0,0,0.001\n0.01,0,0,\n")
    with pytest.raises(InputError, match="point 2 has no number for its radius"):
        built(mesh=path)
    assert built(mesh=path, kind="particles", radius=0.002).radii.tolist() == [0.002, 0.002]
    path.write_text("x,y,z,radius\n0,0,0,0.006\n0.01,0,0,0.006\n")
    with pytest.warns(TachphysWarning) as caught:
        built(mesh=path, radius=0.002)
    assert ["radius is not used" in str(caught[0].message), "overlap" in str(caught[1].message)] == [True, True]
