"""Makes a URDF fit for MuJoCo, and reads the parts of it that MuJoCo drops, or reads only in some versions."""

import math
import re
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, SubElement

from tachphys.arrays import Floats
from tachphys.errors import InputError
from tachphys.scene.robots.description import Follower
from tachphys.scene.robots.notes import Notes
from tachphys.scene.rotations import unit_quaternion
from tachphys.scene.table import suggest

WORLD_LINK = "world (link)"
"""MuJoCo would take a link called "world" for the world itself, which has no mass and cannot be set free."""
_SIZES = {"box": ("size",), "sphere": ("radius",), "cylinder": ("radius", "length"), "capsule": ("radius", "length")}
_MOMENTS = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
_TRIPLES = {"xyz", "rpy", "scale", "size"}
_ONLY_ONE = ("origin", "axis", "limit", "dynamics", "mimic", "inertial", "geometry")
_SCALAR = ("revolute", "continuous", "prismatic")
_READ = {
    "robot": ("link", "joint", "material", "mujoco"),
    "link": ("inertial", "visual", "collision", "contact"),
    "joint": ("origin", "parent", "child", "axis", "limit", "dynamics", "mimic"),
    "visual": ("origin", "geometry", "material"),
    "collision": ("origin", "geometry", "material"),
    "material": ("color",),
    "contact": ("lateral_friction",),
}
"""The elements that are used, by what they are in."""


@dataclass
class Extras:
    """By the names of links, of joints, or for colours of the geoms that MuJoCo will make."""

    welds: dict[str, str] = field(default_factory=dict)
    """The fixed joint that holds each link."""
    floating: set[str] = field(default_factory=set)
    friction: dict[str, float] = field(default_factory=dict)
    inertia_axes: dict[str, Floats] = field(default_factory=dict)
    """(4,): the quaternion of the axes in which a link's tensor is given. MuJoCo 3 turns them as it parses."""
    max_force: dict[str, float] = field(default_factory=dict)
    max_speed: dict[str, float] = field(default_factory=dict)
    followers: list[Follower] = field(default_factory=list)
    colours: dict[str, tuple[float, ...]] = field(default_factory=dict)


def prepare_urdf(root: Element, notes: Notes) -> Extras:
    """Changes `root`."""
    extras = Extras()
    if root.find("link") is None:
        raise InputError("it has no links.")
    _check_tree(root)
    for gazebo in root.iterfind("gazebo[@reference]"):
        if (given := gazebo.findtext("mu1", "").strip()) and given.replace(".", "", 1).isdigit():
            extras.friction[gazebo.attrib["reference"]] = float(given)
    _prune(root, notes)
    for top in (*root.iterfind("link"), *root.iterfind("joint")):
        _mend(top, notes)
    palette = {each.get("name"): each for each in root.iter("material") if each.find("color") is not None}
    for link in root.iterfind("link"):
        _prepare_link(link, palette, extras, notes)
    for joint in root.iterfind("joint"):
        _prepare_joint(joint, extras, notes)
    scalars = [joint.attrib["name"] for joint in root.iterfind("joint") if joint.get("type") in _SCALAR]
    for follower in list(extras.followers):
        if follower.leader not in scalars or follower.leader == follower.joint:
            extras.followers.remove(follower)
            notes.add("these joints mimic no other joint that moves, and so move freely: {}.", follower.joint)
    root[:] = [child for child in root if child.tag != "material"]
    for number, mesh in enumerate(root.iterfind("link/*/geometry/mesh")):
        # MuJoCo makes one mesh of each name, whatever its scale.
        mesh.set("filename", mesh.attrib["filename"].replace(".", f".{number}.", 1))
    for element, key in [
        *((each, "name") for each in root.iterfind("link")),
        *((each, "link") for each in root.iterfind("joint/*")),
    ]:
        if element.get(key) == "world":
            element.set(key, WORLD_LINK)
    _child(_child(root, "mujoco"), "compiler").attrib.update(discardvisual="false", fusestatic="false", angle="radian")
    root.attrib = {"name": "robot"}
    return extras


def _check_tree(root: Element) -> None:
    for tag in ("link", "joint"):
        names: set[str] = set()
        for name in (each.get("name") for each in root.iterfind(tag)):
            if not name or name in names:
                raise InputError(f"two {tag}s are called {name!r}. Rename one." if name else f"a {tag} has no name.")
            names.add(name)
    links, parents = [link.attrib["name"] for link in root.iterfind("link")], dict[str, str]()
    for joint in root.iterfind("joint"):
        parent, child = (_child(joint, end).get("link", "") for end in ("parent", "child"))
        if parent == "world" and parent not in links:
            links.append(SubElement(root, "link", name=parent).attrib["name"])
        for name in (parent, child):
            if name not in links:
                problem = f"the joint {joint.get('name')!r} names the link {name!r}, which is missing."
                raise InputError(f"{problem} {suggest(name, links)}")
        above = parent
        while above != child and above in parents:
            above = parents[above]
        if child in parents or above == child:
            raise InputError(
                f"the joint {joint.get('name')!r} closes a loop, which URDF cannot hold. Remove it, and close the loop "
                "with a [[joint]] in the scene."
            )
        parents[child] = parent


def _prune(element: Element, notes: Notes) -> None:
    for child in list(element):
        if child.tag not in _READ[element.tag]:
            where = "" if element.tag == "robot" else f" in a <{element.tag}>"
            notes.unused("<gazebo> (but for mu1)" if child.tag == "gazebo" else f"<{child.tag}>{where}")
            element.remove(child)
        elif child.tag in _READ:
            _prune(child, notes)


def _mend(top: Element, notes: Notes) -> None:
    """Slips in a link or joint that other programs let through."""
    name = top.attrib["name"]
    for element in top.iter():
        for tag in _ONLY_ONE:
            for again in element.findall(tag)[1:]:
                element.remove(again)
                notes.add(f"only the first <{tag}> is used in: {{}}.", name)
        for key in sorted(_TRIPLES.intersection(element.attrib)):
            # An expansion by xacro may leave these, with their defaults.
            element.set(key, re.sub(r"\$\(optenv +\S+ +(.*?)\)", r"\1", element.attrib[key]).replace(",", " "))
            numbers = _numbers(element, key, name)
            if len(numbers) > 3:
                notes.add(f"only the first three numbers of {key} are used in: {{}}.", name)
            elif len(numbers) < 3 and not (key == "scale" and len(numbers) == 1):
                raise InputError(f"in {name!r}, <{element.tag} {key}={element.get(key)!r}> needs three numbers.")
            element.set(key, " ".join(map(repr, (numbers * 3)[:3])))


def _prepare_link(link: Element, palette: dict[str | None, Element], extras: Extras, notes: Notes) -> None:
    name = link.attrib["name"]
    if (given := link.find("contact/lateral_friction")) is not None:
        extras.friction[name] = _number(given, "value", name)
    if (inertial := link.find("inertial")) is not None:
        angles = [math.degrees(angle) for angle in _numbers(_child(inertial, "origin"), "rpy", name)]
        extras.inertia_axes[WORLD_LINK if name == "world" else name] = unit_quaternion(angles, None)
        _child(inertial, "mass").attrib.setdefault("value", "0")
        for moment in _MOMENTS:
            _child(inertial, "inertia").attrib.setdefault(moment, "0")
    for number, form in enumerate(list(link)):
        if form.tag == "contact" or (form.tag != "inertial" and not _has_a_shape(form, name, notes)):
            link.remove(form)
        elif form.tag != "inertial":
            form.attrib = {"name": f"{name} {form.tag} {number}"}
            for material in form.findall("material"):
                form.remove(material)
                colour = (material if len(material) else palette.get(material.get("name"), material)).find("color")
                if colour is not None and len(rgba := _numbers(colour, "rgba", name)) in (3, 4):
                    most = 255 if max(rgba[:3]) > 2 else 1
                    extras.colours[form.attrib["name"]] = (*(part / most for part in rgba[:3]), *rgba[3:])


def _has_a_shape(form: Element, link: str, notes: Notes) -> bool:
    shape = form.find("geometry/*")
    if shape is None:
        return False
    if shape.tag == "mesh" and "filename" in shape.attrib:
        empty = not all(_numbers(shape, "scale", link))
    elif shape.tag in _SIZES:
        empty = any(size <= 0 for key in _SIZES[shape.tag] for size in _numbers(shape, key, link))
    else:
        notes.add(f"the shape <{shape.tag}> is not supported, and is left out of: {{}}.", link)
        return False
    if empty:
        notes.add("shapes of no size are left out of: {}.", link)
    return not empty


def _prepare_joint(joint: Element, extras: Extras, notes: Notes) -> None:
    name, kind, child = joint.attrib["name"], joint.get("type"), _child(joint, "child").attrib["link"]
    if kind == "floating":
        extras.floating.add(child)
        joint.set("type", "fixed")
    elif kind == "fixed":
        extras.welds[child] = name
    elif kind not in (*_SCALAR, "planar", "spherical"):
        known = suggest(kind or "", (*_SCALAR, "fixed", "floating", "planar", "spherical"))
        raise InputError(f"the joint {name!r} has the unknown type {kind!r}. {known}")
    limit, mimic = _child(joint, "limit"), joint.find("mimic")
    least, most = _number(limit, "lower", name), _number(limit, "upper", name)
    for key, found in (("effort", extras.max_force), ("velocity", extras.max_speed)):
        # Exporters write 0 where the author gave nothing.
        if (bound := _number(limit, key, name)) > 0:
            found[name] = bound
    if kind in ("revolute", "prismatic") and least < most:
        limit.attrib = {"lower": repr(max(least, -1e300)), "upper": repr(min(most, 1e300))}
    else:
        joint.remove(limit)
        if kind in ("revolute", "prismatic") and limit.keys():
            notes.add("these joints' lower limits are not below their upper ones, so they get none: {}.", name)
    if mimic is not None:
        joint.remove(mimic)
        if kind in _SCALAR:
            ratio, offset = _number(mimic, "multiplier", name, 1.0), _number(mimic, "offset", name)
            extras.followers.append(Follower(name, mimic.get("joint", ""), ratio, offset))
    for key in sorted(set(_child(joint, "dynamics").attrib) - {"damping", "friction"}):
        notes.unused(f"<dynamics {key}>")
    _child(joint, "axis").attrib.setdefault("xyz", "1 0 0")


def _child(parent: Element, tag: str) -> Element:
    """It is added if there is none."""
    found = parent.find(tag)
    return SubElement(parent, tag) if found is None else found


def _numbers(element: Element, key: str, owner: str) -> list[float]:
    text = element.get(key, "")
    try:
        numbers = [float(re.sub(r"(\.\d+)[.f]$", r"\1", word)) for word in text.split()]
    except ValueError:
        numbers = [math.nan]
    if any(map(math.isnan, numbers)):
        raise InputError(f"in {owner!r}, <{element.tag} {key}={text!r}> is not made of numbers. Correct it.")
    return numbers


def _number(element: Element, key: str, owner: str, default: float = 0.0) -> float:
    return (_numbers(element, key, owner) or [default])[0]
