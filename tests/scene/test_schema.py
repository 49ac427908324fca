"""Scenes built in Python: defaults, derived values and what is refused."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tachphys import Body, InputError, Scene
from tachphys.scene import Friction, Sphere

BALL = {"name": "ball", "kind": "rigid", "shape": {"type": "sphere", "radius": 0.1}}
SOFT = {"kind": "soft", "young": 1e5}
FIXED = {"kind": "fixed"}


def scene_of(*bodies, **simulation):
    return Scene(bodies=list(bodies), simulation={"duration": 1, **simulation})


def test_defaults_are_those_of_the_reference():
    scene = scene_of(BALL | SOFT)
    settings, body = scene.simulation, scene.bodies[0]
    assert (settings.fps, settings.gravity, settings.slope, settings.dt) == (60, (0, 0, -9.81), 0, None)
    assert (settings.contact, settings.integrator, settings.friction_combine) == ("portable", "auto", "geometric")
    assert (body.density, body.poisson, body.material, body.self_contact) == (1000, 0.3, "neo-hookean", True)
    assert (body.friction, body.damping, body.restitution) == (None, None, 0)


def test_tables_may_be_dicts_or_models_and_vectors_arrays():
    from_dicts = scene_of(BALL | {"position": [0, 0, 1], "friction": 0.3})
    ball = Body(
        name="ball",
        kind="rigid",
        shape=Sphere(radius=np.float64(0.1)),
        position=np.array([0, 0, 1]),
        friction=Friction(static=0.3, kinetic=0.3),
    )
    assert scene_of(ball) == from_dicts


def test_words_are_read_whatever_their_case():
    keys = {"kind": "Soft", "young": 1, "material": "Neo Hookean", "shape": {"type": "SPHERE", "radius": 1}}
    scene = scene_of(BALL | keys, integrator="Backward_Euler")
    assert (scene.bodies[0].kind, scene.bodies[0].material) == ("soft", "neo-hookean")
    assert scene.simulation.integrator == "backward-euler"


def test_slope_makes_x_downhill():
    np.testing.assert_allclose(scene_of(BALL, slope=30).gravity_vector, [9.81 / 2, 0, -9.81 * math.sqrt(3) / 2])


@pytest.mark.parametrize(("duration", "fps", "last"), [(1, 60, 60), (0.29, 100, 29), (0.999, 10, 9), (0.01, 60, 0)])
def test_last_frame(duration, fps, last):
    assert scene_of(BALL, duration=duration, fps=fps).last_frame == last


def test_rotation_turns_about_world_x_then_y_then_z():
    for angles in np.random.default_rng(0).uniform(-400, 400, (20, 3)):
        turned = Rotation.from_quat(Body(**BALL, rotation=angles).quaternion, scalar_first=True)
        np.testing.assert_allclose(turned.as_matrix(), Rotation.from_euler("xyz", angles, True).as_matrix(), atol=1e-14)


def test_orientation_is_normalised():
    np.testing.assert_allclose(Body(**BALL, orientation=[3, 0, 0, 4]).quaternion, [0.6, 0, 0, 0.8])


def test_repeat_moves_positions_and_motion_keys():
    keys = {
        "position": [1, 0, 0],
        "motion": [{"time": 1, "position": [1, 0, 5]}, {"time": 2, "rotation": [0, 0, 90]}],
        "repeat": {"count": [2, 1, 2], "spacing": [10, 0, 20]},
    }
    copies = scene_of(BALL | FIXED | keys).expanded_bodies()
    assert [copy.name for copy in copies] == ["ball[0]", "ball[1]", "ball[2]", "ball[3]"]
    assert [copy.position for copy in copies] == [(1, 0, 0), (11, 0, 0), (1, 0, 20), (11, 0, 20)]
    assert [key.position for key in copies[3].motion] == [(11, 0, 25), None]
    assert all(copy.repeat is None for copy in copies)


def test_a_hundred_thousand_bodies_are_within_the_limits():
    scene = scene_of(BALL | {"repeat": {"count": [100, 100, 10], "spacing": [1, 1, 1]}}, duration=60)
    assert len(scene.bodies[0].copy_names()) == 100_000


def test_a_key_at_its_default_is_allowed_on_any_kind():
    assert scene_of(BALL | FIXED | {"velocity": [0, 0, 0]}).bodies[0].kind == "fixed"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"frictoin": 1}, r"ball\.frictoin: unknown key\. Did you mean 'friction'"),
        ({"kind": "ridgid"}, r"ball\.kind: .*Did you mean 'rigid'"),
        ({"density": -1}, r"ball\.density: must be greater than 0, not -1"),
        ({"density": True}, r"ball\.density: must be a number"),
        ({"density": "heavy"}, r"ball\.density: must be a number"),
        ({"density": 10**400}, r"ball\.density: must be a number"),
        ({"mass": 1e-320}, r"ball\.mass: must be within the limits"),
        ({"shape": {"type": "sphere", "radius": 1e200}}, r"ball\.shape\.radius: must be within the limits"),
        ({"position": [1e39, 0, 0]}, r"ball\.position: must be within 1e\+06 m"),
        ({"mass": 0}, r"ball\.mass: must be greater than 0"),
        ({"mass": 1, "density": 1000}, r"ball\.mass: cannot be given together with density"),
        ({"position": [0, math.nan, 0]}, r"ball\.position: .*nan"),
        ({"position": [0, math.inf, 0]}, r"ball\.position: must be a finite number"),
        ({"position": [0, 1]}, r"ball\.position: must be a list of 3 numbers"),
        ({"position": "123"}, r"ball\.position: must be a list of 3 numbers"),
        ({"orientation": [0, 0, 0, 0]}, r"ball\.orientation: is not a rotation"),
        ({"orientation": [1, 0, 0, 0], "rotation": [0, 0, 0]}, r"ball\.orientation: cannot be given together"),
        ({"inertia": [1, 1, 3]}, r"ball\.inertia: no body has these moments"),
        ({"inertia": [1, 1, 0]}, r"ball\.inertia: must be greater than 0"),
        ({"friction": -0.1}, r"ball\.friction: must be 0 or more"),
        ({"friction": {"static": 0.2, "kinetic": 0.4}}, r"ball\.friction\.kinetic: must not exceed static"),
        ({"restitution": 1.1}, r"ball\.restitution: must be between 0 and 1"),
        ({"young": 1e5}, r'ball\.young: applies only where kind is "soft"'),
        ({"scale": 2}, r"ball\.scale: applies only to a mesh file"),
        ({"mesh": "ball.obj"}, r"ball\.mesh: cannot be given together with shape"),
        ({"shape": None}, r"ball\.shape: is required, or else mesh"),
        ({"shape": "sphere"}, r"ball\.shape: must be a table"),
        ({"shape": {"type": "plane"}}, r'ball\.shape: .*kind = "fixed"'),
        ({"shape": {"type": "spere"}}, r"ball\.shape\.type: .*Did you mean 'sphere'"),
        ({"shape": {"type": "box"}}, r"ball\.shape\.size: is required"),
        ({"shape": {"type": "torus", "major_radius": 1, "minor_radius": 1}}, r"ball\.shape\.minor_radius: "),
        ({"kind": "soft"}, r"ball\.young: is required"),
        ({"kind": "particles"}, r"ball\.radius: is required"),
        (SOFT | {"poisson": 0.5}, r"ball\.poisson: must be above -1 and below 0\.5"),
        (SOFT | {"torque": [1, 0, 0]}, r"ball\.torque: applies only"),
        (SOFT | {"damping": 0.1}, r"ball\.damping: must be a table"),
        (SOFT | {"damping": {"mass": -1}}, r"ball\.damping\.mass: must be 0 or more"),
        (SOFT | {"pin": [{"min": [1, 0, 0], "max": [0, 1, 1]}]}, r"ball\.pin\.0\.min: is above max along x"),
        (SOFT | {"pin": [{"min": [0, 0, 0], "max": [1, 1, 1], "body": "ball"}]}, r"ball\.pin\.0\.body: no fixed"),
        (FIXED | {"velocity": [1, 0, 0]}, r"ball\.velocity: .*with motion"),
        (FIXED | {"motion": [{"time": 2}, {"time": 1}]}, r"ball\.motion\.1\.time: 1 s is not after"),
        (FIXED | {"oscillation": {"amplitude": [0, 0, 1], "frequency": 0}}, r"ball\.oscillation\.frequency: "),
        ({"repeat": {"count": [2, 0, 1], "spacing": [1, 1, 1]}}, r"ball\.repeat\.count: must be a whole number"),
        ({"repeat": {"count": [2, 1, 1], "spacing": [0, 1, 1]}}, r"ball\.repeat\.spacing: is 0 along x"),
        ({"repeat": {"count": [10**6] * 3, "spacing": [1, 1, 1]}}, r"ball\.repeat\.count: .*limit of 1,000,000"),
        ({"name": "a.b"}, r"name: must not hold a dot"),
        ({"name": "solver"}, r"name: 'solver' is taken"),
        ({"name": "a\nb"}, r"body number 1\.name: must not hold"),
        ({"name": 3}, r"body number 1\.name: must be text"),
    ],
)
def test_a_bad_body_is_refused_by_key(keys, message):
    with pytest.raises(InputError, match=message):
        scene_of(BALL | keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"duration": 0}, r"simulation\.duration: must be greater than 0"),
        ({"duration": 1e9}, r"simulation\.duration: .*frames, over the limit"),
        ({"fps": 1e300, "duration": 1e300}, r"simulation\.duration: .*over the limit"),
        ({"dt": 1e-15}, r"simulation\.dt: .*steps, over the limit"),
        ({"gravity": -9.81}, r"simulation\.gravity: must be a list of 3"),
        ({"contact": "penalty"}, r"simulation\.contact: 'penalty' is not known"),
    ],
)
def test_bad_settings_are_refused_by_key(keys, message):
    with pytest.raises(InputError, match=message):
        scene_of(BALL, **keys)


def test_a_scene_needs_a_duration_and_a_body():
    with pytest.raises(InputError, match=r"simulation\.duration: is required"):
        Scene(bodies=[BALL])
    with pytest.raises(InputError, match="no bodies"):
        scene_of()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {}),
        ({"name": "caf\u00e9"}, {"name": "cafe\u0301"}),
        ({"name": "ball[1]"}, {"repeat": {"count": [2, 1, 1], "spacing": [1, 0, 0]}}),
    ],
)
def test_duplicate_names_are_refused(first, second):
    with pytest.raises(InputError, match="duplicate name"):
        scene_of(BALL | first, BALL | second)
