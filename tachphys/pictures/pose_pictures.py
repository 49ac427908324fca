"""A part in each of its resting poses, with its own axes and the odds of that pose."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from tachphys.arrays import Floats
from tachphys.model import turns
from tachphys.model.bodies import BuiltBody, build_bodies
from tachphys.pictures import palette
from tachphys.pictures.actors import Snapshot
from tachphys.pictures.canvas import Camera, axes_from
from tachphys.pictures.files import replacing
from tachphys.pictures.lettering import font, shortened
from tachphys.pictures.shading import draw
from tachphys.pictures.stage import Stage
from tachphys.pictures.surfaces import unit
from tachphys.results.topology import Topology
from tachphys.scene import Body, Scene

_WIDTH, _HEIGHT, _CAPTION, _TITLE, _MARGIN = 320, 260, 96, 76, 14
_EYE = np.array([0.45, -1.0, 0.5])
_AXIS_COLOURS = {"x": "#B23C00", "y": "#007A59", "z": "#0072B2"}


@dataclass(frozen=True)
class PosePicture:
    image: Image.Image
    heading: str
    details: Sequence[str]
    """A line or two."""
    share: tuple[float, float, float]
    """With the low and the high end of its interval."""


def _lying(points: Floats, down: Floats) -> Floats:
    """(4,): the orientation with `down` downwards, and the part's longest way across the picture."""
    axis = np.cross(down, [0, 0, -1])
    axis = unit(axis) if np.linalg.norm(axis) > 1e-6 else np.array([1.0, 0, 0])
    level = turns.from_vector(axis * math.acos(np.clip(-down[2], -1, 1)))
    flat = (points @ turns.to_matrix(level).T)[:, :2]
    # The least rectangle around it squares a box with the floor, which the principal axes of a cube would not.
    angles = np.radians(np.arange(90))
    sides = [np.ptp(flat @ [np.cos(angles + turn), np.sin(angles + turn)], axis=0) for turn in (0, np.pi / 2)]
    best = int((sides[0] * sides[1]).argmin())
    yaw = angles[best] + np.pi / 2 * (sides[1][best] > 1.01 * sides[0][best])
    return turns.compose(turns.from_vector(np.array([0, 0, -yaw])), level)


def draw_pose(part: BuiltBody, outline: Floats, down: Floats) -> Image.Image:
    """`outline` has the points of the part's hull about its centre of mass, and `down` is in its axes."""
    assert part.mesh is not None
    plane = Body(name=f"under {part.name}", kind="fixed", shape={"type": "plane"})
    floor = Scene(simulation={"duration": 1}, bodies=[plane])
    scene = floor.model_copy(update={"bodies": (part.spec, *floor.bodies)})
    orientation, radius = _lying(outline, down), float(np.linalg.norm(outline, axis=1).max())
    rotation, centre = turns.to_matrix(orientation), np.array([0, 0, (outline @ down).max()])
    points = (part.mesh.points - part.centre_of_mass) @ rotation.T + centre
    moment = Snapshot(0.0, np.array([centre, [0, 0, 0]]), np.array([orientation, [1, 0, 0, 0]]), points)
    topology = Topology.from_bodies([part, *build_bodies(floor)])
    stage = Stage.of(scene, topology, moment, np.array([part.centre_of_mass, [0, 0, 0]]))
    placed = outline @ rotation.T + centre
    middle = (placed.min(0) + placed.max(0)) / 2
    camera = Camera(axes_from(_EYE), middle, 0.47 * _HEIGHT / radius, _WIDTH, _HEIGHT)
    image = draw(stage.with_floors(middle + 4 * radius * np.array([[-1, -1, 0], [1, 1, 0]]), radius), moment, camera)
    _draw_axes(image, camera.axes @ rotation)
    return image


def _draw_axes(image: Image.Image, seen: Floats) -> None:
    """The columns of `seen` are the part's axes as right, down and away."""
    pen, origin = ImageDraw.Draw(image), np.array([40, _HEIGHT - 40])
    for k in np.argsort(-seen[2]):
        name, way = "xyz"[k], seen[:2, k]
        pen.line([tuple(origin), tuple(origin + 23 * way)], _AXIS_COLOURS[name], 2)
        pen.text(tuple(origin + 23 * way + 8 * unit(way)), name, _AXIS_COLOURS[name], font(13, bold=True), anchor="mm")


def write_pose_sheet(title: str, note: str, poses: Sequence[PosePicture], path: Path) -> None:
    columns = min(max(math.ceil(math.sqrt(len(poses))), min(len(poses), 3)), 6) or 1
    width, height = _WIDTH + _MARGIN, _HEIGHT + _CAPTION
    size = max(columns, 3) * width + _MARGIN, _TITLE + math.ceil(len(poses) / columns) * height
    sheet = Image.new("RGB", size, "white")
    pen, room = ImageDraw.Draw(sheet), size[0] - 2 * _MARGIN
    pen.text((_MARGIN, 12), shortened(title, font(22, bold=True), room), palette.INK, font(22, bold=True))
    pen.text((_MARGIN, 44), shortened(note, font(15), room), palette.MUTED_INK, font(15))
    top = max((pose.share[2] for pose in poses), default=1)
    for number, pose in enumerate(poses):
        x, y = _MARGIN + number % columns * width, _TITLE + number // columns * height
        sheet.paste(pose.image, (x, y))
        y += _HEIGHT + 6
        pen.text((x, y), shortened(pose.heading, font(16, bold=True), _WIDTH), palette.INK, font(16, bold=True))
        for line, text in enumerate(pose.details):
            pen.text((x, y + 44 + 17 * line), shortened(text, font(13), _WIDTH), palette.MUTED_INK, font(13))
        share, low, high = (x + (_WIDTH - 1) * each / top for each in pose.share)
        pen.rectangle([x, y + 24, share, y + 38], palette.DISTINCT[4])
        pen.line([low, y + 31, high, y + 31], palette.INK, 2)
        for end in (low, high):
            pen.line([end, y + 26, end, y + 36], palette.INK, 2)
    with replacing(path) as draft:
        sheet.save(draft)
