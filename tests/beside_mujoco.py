"""Runs a robot's file in MuJoCo and in tachphys, without contact and under the same controls."""

import itertools
import math
import warnings
from xml.etree.ElementTree import Element, SubElement, tostring

import mujoco
import numpy as np

import tachphys
from tachphys.scene.robots.documents import mesh_references, number_in, read_document

FPS = 50
HINGE, SLIDER = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)
SERVO_FREQUENCY = 15.0
"""In rad/s. The servos that drive a URDF are soft enough for its masses to show in its motion."""


def mujoco_spec(path):
    """As MuJoCo itself reads the file. Only the paths of its meshes are found for it."""
    document = read_document(path)
    root = document.roots()[0]
    for element, key in mesh_references(root):
        element.set(key, str(document.meshes[number_in(element.get(key))]))
    if document.is_urdf:
        for link in root.iterfind("link"):
            unused = ("visual", "collision") if link.find("inertial") is not None else ("visual",)
            link[:] = [child for child in link if child.tag not in unused]
        root[:] = [child for child in root if child.tag in ("link", "joint")]
        SubElement(SubElement(root, "mujoco"), "compiler", balanceinertia="true", strippath="false")
    else:
        root.insert(0, Element("compiler", texturedir=str(path.parent)))
    return mujoco.MjSpec.from_string(tostring(root, encoding="unicode"))


def stiffen(model, dt):
    """Makes limits, dry friction and equalities as hard as a step allows."""
    model.opt.timestep, model.opt.integrator = dt, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for soft, imp in (("jnt_solref", "jnt_solimp"), ("dof_solref", "dof_solimp"), ("eq_solref", "eq_solimp")):
        getattr(model, soft)[:] = 2 * dt, 1
        getattr(model, imp)[:, :2] = 0.9999
    # A stiff spring would throw a joint back off its limit. This is a weak one, with damping that stops it in a step.
    model.jnt_solref[:] = -1 / dt, -1 / dt


def joint_tracks(path, driven, duration=1.0, their_dt=1e-4, pose=None, **simulation):
    """For each hinge and slider: its name, whether it turns, and its positions (frames,) in MuJoCo and here.

    A file's actuators are swept. If it has none, `driven` gives servos to the joints that mimic no other.
    """
    spec = mujoco_spec(path)
    model = spec.compile()
    robot = {"name": "r", "file": path, "pose": pose or (model.key(0).name or "keyframe0" if model.nkey else {})}
    settings = {"duration": duration, "fps": FPS, "gravity": model.opt.gravity, **simulation}
    scene = tachphys.Scene(simulation=settings, robots=[robot])
    ours = {joint.name[2:]: joint for joint in scene.expanded_joints() if joint.type in ("hinge", "slider")}
    names = {model.joint(k).name or f"joint{k}": k for k in range(model.njnt) if model.jnt_type[k] in (HINGE, SLIDER)}

    def started(model):
        data = mujoco.MjData(model)
        if model.nkey and not pose:
            mujoco.mj_resetDataKeyframe(model, data, 0)
        for name, k in names.items():
            data.qpos[model.jnt_qposadr[k]] = ours[name].start_position * ours[name].unit
        mujoco.mj_forward(model, data)
        return data

    data, random, schedules = started(model), np.random.default_rng(0), []
    if model.nu:
        for k in range(model.nu):
            least, most = model.actuator_ctrlrange[k] if model.actuator_ctrllimited[k] else (-0.5, 0.5)
            first = float(np.clip(data.ctrl[k], least, most))
            reach = 1.0 if model.actuator_trntype[k] == mujoco.mjtTrn.mjTRN_TENDON else 0.1
            farther = least if first - least > most - first else most
            last = first + driven * random.uniform(0.3, 1) * reach * (farther - first)
            schedules.append([[0.0, first], [0.6 * duration, last]])
        robot["controls"] = {model.actuator(k).name or f"actuator{k}": knots for k, knots in enumerate(schedules)}
    elif driven:
        robot["motors"] = {}
        for name, k in ((name, k) for name, k in names.items() if not ours[name].mimic):
            joint, inertia = ours[name], model.dof_M0[model.jnt_dofadr[k]]
            stiffness, damping = inertia * SERVO_FREQUENCY**2, inertia * SERVO_FREQUENCY
            least, most = joint.limits or (-math.inf, math.inf)
            start, reach = joint.start_position, 40 if joint.type == "hinge" else 0.1
            last = random.uniform(max(least, start - reach), min(most, start + reach))
            knots = [[0.0, start], [0.6 * duration, last]]
            robot["motors"][name] = {"position": knots, "stiffness": stiffness, "damping": damping}
            actuator = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
            actuator.set_to_position(kp=stiffness, kv=damping)
            schedules.append([[time, level * joint.unit] for time, level in knots])
        model = spec.compile()
        data = started(model)

    stiffen(model, their_dt)
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
    theirs, steps = [data.qpos.copy()], round(1 / (FPS * their_dt))
    times = np.arange(round(duration * FPS) * steps) * their_dt
    controls = np.array([np.interp(times, *np.transpose(knots)) for knots in schedules]).reshape(-1, len(times))
    for step, control in enumerate(controls.T, start=1):
        data.ctrl = control
        mujoco.mj_step(model, data)
        if step % steps == 0:
            theirs.append(data.qpos.copy())

    solid = [body.name for body in scene.expanded_bodies() if body.parts or body.shape]
    apart = [{"bodies": both, "collide": False} for both in itertools.combinations(solid, 2)]
    with warnings.catch_warnings(action="ignore", category=tachphys.TachphysWarning):
        scene = tachphys.Scene(simulation=settings, robots=[robot], pairs=apart)
        result = tachphys.run(scene, backend="cpu", threads=1, frames=False)
    places = np.array(theirs)[:, model.jnt_qposadr]
    return result, [
        (name, model.jnt_type[k] == HINGE, places[:, k], result.joint(f"r/{name}").position)
        for name, k in names.items()
    ]


def worst_misses(tracks):
    """In degrees among the hinges, and in millimetres among the sliders."""
    misses = [(turns, np.abs(theirs - ours).max()) for _, turns, theirs, ours in tracks]
    return (
        math.degrees(max((miss for turns, miss in misses if turns), default=0)),
        1e3 * max((miss for turns, miss in misses if not turns), default=0),
    )
