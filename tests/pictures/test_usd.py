"""tachphys export, read back by USD's own library."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from viewing import CUBE, FLOOR, HOSTILE, command, run

from tachphys.geometry.primitives import BoxPrimitive
from tachphys.pictures.embedding import Embedding

Usd = pytest.importorskip("pxr.Usd", reason="the usd extra is not installed")
UsdGeom = pytest.importorskip("pxr.UsdGeom")

# A cube of quads in centimetres, away from its origin, whose texture has seams.
CORNERS = np.array([[x, y, z] for x in (10, 20) for y in (0, 10) for z in (0, 10)], float)
QUADS = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
UVS = np.random.default_rng(1).random((24, 2)).round(3)


@pytest.fixture
def cube_file(tmp_path):
    lines = [f"v {x} {y} {z}" for x, y, z in CORNERS] + [f"vt {u} {v}" for u, v in UVS]
    lines += [
        "f " + " ".join(f"{v + 1}/{4 * face + k + 1}" for k, v in enumerate(quad)) for face, quad in enumerate(QUADS)
    ]
    (tmp_path / "cube.obj").write_text("\n".join(lines))
    return tmp_path / "cube.obj"


def exported(tmp_path, *bodies, **simulation):
    result = run(*bodies, out=tmp_path / "run", **simulation)
    command("export", tmp_path / "run", "--out", tmp_path / "run.usdc")
    return result, Usd.Stage.Open(str(tmp_path / "run.usdc"))


def world_points(prim, frame):
    matrix = np.array(UsdGeom.Xformable(prim).ComputeLocalToWorldTransform(frame))
    return np.array(UsdGeom.PointBased(prim).GetPointsAttr().Get(frame)) @ matrix[:3, :3] + matrix[3, :3]


def assert_is_the_users_surface(prim):
    mesh, uvs = UsdGeom.Mesh(prim), UsdGeom.PrimvarsAPI(prim).GetPrimvar("st")
    assert list(mesh.GetFaceVertexCountsAttr().Get()) == [4] * 6
    assert list(mesh.GetFaceVertexIndicesAttr().Get()) == QUADS.ravel().tolist()
    assert uvs.GetInterpolation() == "faceVarying"
    np.testing.assert_allclose(uvs.Get(), UVS, atol=1e-6)


def test_a_rigid_mesh_spins_about_its_centre_of_mass_by_a_transform(tmp_path, cube_file):
    body = {"name": HOSTILE, "kind": "rigid", "mesh": cube_file, "units": "cm", "position": [0, 0, 1]}
    body |= {"velocity": [1, 0, 0], "angular_velocity": [0, 0, 2]}
    twins = CUBE | {"name": "é", "position": [0, 3, 1]}, CUBE | {"name": "è", "position": [0, 4, 1]}
    _, stage = exported(tmp_path, body, *twins, gravity=[0, 0, 0])
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Z", 1)
    assert (stage.GetTimeCodesPerSecond(), stage.GetEndTimeCode()) == (20, 8)
    prims = stage.GetDefaultPrim().GetChildren()
    assert [prim.GetMetadata("displayName") for prim in prims] == [HOSTILE, "é", "è"]
    assert_is_the_users_surface(prims[0])
    assert UsdGeom.Mesh(prims[0]).GetPointsAttr().GetNumTimeSamples() == 0
    centre = CORNERS.mean(axis=0) / 100
    for frame in (0, 8):
        time = frame / 20
        expected = Rotation.from_rotvec([0, 0, 2 * time]).apply(CORNERS / 100 - centre) + centre + [time, 0, 1]
        np.testing.assert_allclose(world_points(prims[0], frame), expected, atol=1e-4)
    np.testing.assert_allclose(world_points(prims[2], 8).mean(axis=0), [0, 4, 1], atol=1e-5)


def test_a_soft_mesh_keeps_its_own_vertices_and_squashes_with_its_tetrahedra(tmp_path, cube_file):
    body = {"name": "jelly", "kind": "soft", "mesh": cube_file, "units": "cm", "young": 1e4, "resolution": 0.05}
    result, stage = exported(tmp_path, body | {"rotation": [0, 0, 90], "friction": 0}, FLOOR)
    prim = stage.GetPrimAtPath("/World/jelly")
    assert_is_the_users_surface(prim)
    start = Rotation.from_euler("z", 90, degrees=True).apply(CORNERS / 100)
    np.testing.assert_allclose(world_points(prim, 0), start, atol=1e-6)
    nodes = np.linalg.norm(result.fields(0).points - start[:, None], axis=2).argmin(axis=1)
    np.testing.assert_allclose(world_points(prim, 1), result.fields(1).points[nodes], atol=2e-4)
    assert world_points(prim, 1)[:, 2].max() < 0.098


def test_embedded_points_follow_a_bend_closely_and_a_uniform_strain_exactly():
    block = BoxPrimitive((1, 1, 1)).plan(0.1).build()
    points = np.random.default_rng(0).uniform(-0.51, 0.51, (500, 3))
    embedding = Embedding.of(points, block.points, block.tetrahedra)
    assert (embedding.weights[np.abs(points).max(axis=1) < 0.5] > -1e-9).all()
    strain = np.array([[1, 0.3, 0], [0, 0.5, 0.2], [0.1, 0, 2]])
    np.testing.assert_allclose(embedding.carried(block.points @ strain + 4), points @ strain + 4, atol=1e-12)
    np.testing.assert_allclose(embedding.carried(block.points**2), points**2, atol=0.1**2)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("tachphys.cli.export.find_spec", lambda name: None)
    assert '".[usd]"' in command("export", tmp_path, "--out", tmp_path / "x.usdc", status=2).stderr
