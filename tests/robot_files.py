"""Small robots, written for the tests."""

from pathlib import Path

TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def inertial(mass=1.0, moments=(0.01, 0.012, 0.004), origin='xyz="0 0 0.1"', product=0.0):
    xx, yy, zz = moments
    return (
        f'<inertial><origin {origin}/><mass value="{mass}"/>'
        f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="{product}" ixz="0" iyz="0"/></inertial>'
    )


def shape(geometry, origin='xyz="0 0 0.1"', tag="collision", more=""):
    return f"<{tag}><origin {origin}/><geometry>{geometry}</geometry>{more}</{tag}>"


def joint(name, kind, parent, child, more="", origin='xyz="0 0 0.2"'):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}<origin {origin}/>{more}</joint>'


def urdf(*pieces):
    return '<?xml version="1.0"?>\n<robot name="test">\n' + "\n".join(pieces) + "\n</robot>\n"


BAR = shape('<box size="0.04 0.04 0.16"/>')
BALL = shape('<sphere radius="0.01"/>')
LIMIT = '<limit lower="-2" upper="2" effort="30" velocity="50"/>'
ARM = urdf(
    '<material name="red"><color rgba="1 0 0 1"/></material>',
    f'<link name="base">{BAR}</link>',
    f'<link name="upper">{BAR}'
    + inertial(2.0, origin='xyz="0.01 0 0.1" rpy="0.3 0.2 0.1"', product=0.001)
    + shape('<cylinder radius="0.02" length="0.2"/>', tag="visual", more='<material name="red"/>')
    + "</link>",
    f'<link name="fore.1">{inertial()}{BAR}</link>',
    '<link name="flange"/>',
    f'<link name="finger">{inertial(0.2, (1e-3, 1e-3, 1e-3))}{BALL}</link>',
    joint("shoulder", "revolute", "base", "upper", f'<axis xyz="0 1 0"/><dynamics damping="0.05"/>{LIMIT}'),
    joint("elbow.1", "continuous", "upper", "fore.1", origin='xyz="0 0 0.2" rpy="0.1 0.2 0.7"'),
    joint("mount", "fixed", "fore.1", "flange"),
    joint(
        "slide",
        "prismatic",
        "flange",
        "finger",
        '<axis xyz="0 0.6 0.8"/><limit lower="-0.1" upper="0.1" effort="5" velocity="1"/>'
        '<mimic joint="shoulder" multiplier="0.02" offset="0.01"/>',
    ),
)

LINKAGE = """
<mujoco>
  <default>
    <default class="bar">
      <joint axis="0 1 0" damping="0.002" armature="0.0005"/>
      <geom type="capsule" size="0.008" friction="0.8"/>
    </default>
  </default>
  <worldbody>
    <body name="crank" pos="0 0 0.5" childclass="bar">
      <joint name="crank" ref="10" springref="40" stiffness="0.05"/>
      <geom fromto="0 0 0 0 0 0.1"/>
      <body name="coupler" pos="0 0 0.1">
        <joint name="knee"/>
        <geom fromto="0 0 0 0.25 0 0.08"/>
      </body>
    </body>
    <body name="rocker" pos="0.25 0.03 0.5" childclass="bar">
      <joint name="rock"/>
      <geom fromto="0 0 0 0 0 0.18"/>
    </body>
    <body name="gimbal" pos="0 0.5 0.5" euler="10 20 30" gravcomp="0.5">
      <joint name="lift" type="slide" axis="0 0 1" stiffness="200" damping="1"/>
      <joint name="tilt" axis="1 0 0" pos="0 0.02 0.01"/>
      <geom type="box" size="0.02 0.03 0.05" pos="0 0 -0.05"/>
      <body name="bob" pos="0 0 -0.15">
        <joint name="socket" type="ball" pos="0 0 0.02" damping="0.001"/>
        <geom size="0.03" pos="0.01 0 -0.06"/>
      </body>
    </body>
    <body name="left" pos="0 1 0.5"><joint name="left" type="slide" axis="1 0 0"/><geom size="0.03"/></body>
    <body name="right" pos="0 1.2 0.5">
      <joint name="right" type="slide" axis="1 0 0" ref="0.01"/><geom size="0.04"/>
    </body>
  </worldbody>
  <equality>
    <connect name="pin" body1="coupler" body2="rocker" anchor="0.25 0 0.08"/>
    <joint joint1="left" joint2="right" polycoef="0 -2 0 0 0"/>
  </equality>
  <tendon>
    <fixed name="span" stiffness="3"><joint joint="left" coef="0.5"/><joint joint="right" coef="-1"/></fixed>
  </tendon>
  <actuator>
    <motor name="drive" joint="crank" gear="0.1" ctrlrange="-1 1"/>
    <position name="grip" tendon="span" kp="20" kv="1" forcerange="-0.5 0.5"/>
  </actuator>
  <keyframe>
    <key name="home" qpos="0.174532925199 0 0 0.01 0.3 0.9 0.1 0.3 0.3 -0.02 0.02"
         qvel="0 0 0 0.1 -1 0.5 1 2 0.2 -0.1" ctrl="0.2 0.03"/>
  </keyframe>
</mujoco>
"""


def written(folder: Path, name: str, text: str) -> Path:
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path
