"""A robot's file as XML, with its includes in place and every mesh found. It can be written out to stand alone."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat

from tachphys.errors import InputError
from tachphys.geometry.text import decoded
from tachphys.scene.limits import MAX_FILE_BYTES
from tachphys.scene.robots.paths import find_file

_MOST_FILES = 200
"""Of XML. More than this must be including each other."""
_XACRO = "Expand it first, as with `xacro robot.urdf.xacro > robot.urdf`, and give the URDF."


@dataclass(frozen=True, eq=False)
class Document:
    path: Path
    is_urdf: bool
    models: tuple[bytes, ...]
    """The file's XML, and then that of the models it attaches. Each names those and its meshes by number."""
    meshes: tuple[Path, ...]
    sources: tuple[Path, ...]
    """Every file of XML that was read."""

    def roots(self) -> list[Element]:
        """Fresh copies, free to be changed."""
        return [_parsed(model.decode()) for model in self.models]

    def standing_alone(self, meshes: Sequence[str], models: Sequence[str]) -> list[bytes]:
        """`models`, to be saved under those names in one folder with the meshes."""
        roots = self.roots()
        for root in roots:
            for element, key in mesh_references(root):
                element.set(key, meshes[number_in(element.attrib[key])])
            for element in root.iterfind("asset/model[@file]"):
                element.set("file", models[number_in(element.attrib["file"])])
        return [tostring(root, encoding="utf-8") for root in roots]


def number_in(name: str) -> int:
    """That of the mesh or model which a `Document` calls so."""
    return int(PurePosixPath(name).name.partition(".")[0])


def mesh_references(root: Element) -> Iterator[tuple[Element, str]]:
    """Each element that names a mesh file, and the attribute in which it does."""
    where, key = ("link/*/geometry/mesh", "filename") if root.tag == "robot" else ("asset/mesh", "file")
    return ((element, key) for element in root.iterfind(f"{where}[@{key}]"))


def read_document(path: Path) -> Document:
    reader = _Reader()
    root = reader.read(path)
    if root.tag not in ("robot", "mujoco"):
        raise InputError(f"it starts with <{root.tag}>, and so is neither URDF (<robot>) nor MJCF (<mujoco>).")
    (reader.take_urdf if root.tag == "robot" else reader.take_mjcf)(root, path)
    models = tuple(tostring(model, encoding="utf-8") for model in reader.models)
    return Document(path, root.tag == "robot", models, tuple(reader.meshes), tuple(reader.sources))


class _Reader:
    def __init__(self) -> None:
        self.models: list[Element] = []
        self.meshes: dict[Path, int] = {}
        self.sources: list[Path] = []

    def read(self, path: Path) -> Element:
        which = f"{path}: " if self.sources else ""
        self.sources.append(path)
        if len(self.sources) > _MOST_FILES:
            raise InputError(f"{path} includes itself, directly or through other files. Remove that.")
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"{which}it is over the limit of {MAX_FILE_BYTES // 2**20} MiB.")
            return _parsed(decoded(path.read_bytes(), path))
        except OSError as error:
            raise InputError(f"{which}cannot be read: {error.strerror}.") from None
        except expat.ExpatError as error:
            raise InputError(f"{which}not valid XML: {error}. A robot is a URDF or MJCF file.") from None

    def take_urdf(self, root: Element, path: Path) -> None:
        self.models.append(root)
        # Files that xacro has expanded often keep its namespace, and expressions inside <gazebo>.
        values = (
            value for top in root if top.tag in ("link", "joint") for e in top.iter() for value in e.attrib.values()
        )
        if any(element.tag.startswith("xacro:") for element in root.iter()) or any("${" in value for value in values):
            raise InputError(f"it is a xacro file, whose macros are not expanded. {_XACRO}")
        locate = _mesh_finder(root.findall("mujoco/compiler"), path)
        for link in root.iterfind("link"):
            for mesh in link.iterfind("*/geometry/mesh[@filename]"):
                self._number(mesh, "filename", locate, f" of the link {link.get('name')!r}")

    def take_mjcf(self, root: Element, path: Path) -> None:
        self.models.append(root)
        folders: dict[Element, Path] = {}
        self._include(root, path.parent, path.parent, folders)
        locate = _mesh_finder(root.findall("compiler"), path)
        for mesh, key in mesh_references(root):
            # MuJoCo names a mesh after its file, and that name is about to change.
            mesh.attrib.setdefault("name", PurePosixPath(mesh.attrib[key].replace("\\", "/")).stem)
            self._number(mesh, key, locate, "", folders.get(mesh))
        for model in root.iterfind("asset/model[@file]"):
            found = _required(model.attrib["file"], [folders.get(model, path.parent), path.parent], "model")
            model.set("file", f"{len(self.models)}.xml")
            self.take_mjcf(self.read(found), found)

    def _include(self, parent: Element, home: Path, folder: Path, folders: dict[Element, Path]) -> None:
        """`folders` gains the folder of the file that each included element came from."""
        children: list[Element] = []
        for child in parent:
            if child.tag != "include":
                self._include(child, home, folder, folders)
                children.append(child)
                folders[child] = folder
                continue
            found = _required(child.get("file", ""), [home, folder], "included file")
            included = self.read(found)
            self._include(included, home, found.parent, folders)
            children += included
        parent[:] = children

    def _number(self, mesh: Element, key: str, locate: "_Finder", owner: str, folder: Path | None = None) -> None:
        name = mesh.attrib[key]
        if not (found := locate(name, folder)):
            remedy = "Put it there, relative to this file, or correct the name."
            if "://" in name and not name.startswith("file:"):
                remedy = "Put its package in or above this file's folder, or on ROS_PACKAGE_PATH."
            raise InputError(f"the mesh {name!r}{owner} is missing. {remedy}")
        mesh.set(key, f"{self.meshes.setdefault(found, len(self.meshes))}{found.suffix.lower()}")


_Finder = Callable[[str, Path | None], Path | None]


def _mesh_finder(compilers: Sequence[Element], path: Path) -> _Finder:
    """It takes over what MuJoCo's <compiler> says of paths, and removes that."""
    said = {key: each.attrib.pop(key) for each in compilers for key in _PATH_KEYS if key in each.attrib}
    inside = said.get("meshdir", said.get("assetdir", "")).replace("\\", "/")

    def locate(name: str, folder: Path | None) -> Path | None:
        folders = list(
            dict.fromkeys([path.parent / inside, path.parent, *([folder / inside, folder] if folder else [])])
        )
        bare = re.sub(r".*[/\\]", "", name)
        names = (bare, name) if said.get("strippath") == "true" else (name, bare) if inside else (name,)
        return next(filter(None, (find_file(each, folders) for each in names)), None)

    return locate


_PATH_KEYS = ("meshdir", "assetdir", "texturedir", "strippath")


def _required(name: str, folders: list[Path], what: str) -> Path:
    if not (found := find_file(name, folders)):
        raise InputError(f"the {what} {name!r} is missing. Put it there, relative to this file, or correct the name.")
    return found


def _parsed(text: str) -> Element:
    """As leniently as ROS and MuJoCo do: they allow -- in comments, a bare &, and prefixes that were never declared."""
    text = re.sub(r"<!--.*?-->|<\?.*?\?>", lambda found: "\n" * found[0].count("\n"), text, flags=re.DOTALL)
    if "<!ENTITY" in text:
        raise InputError("it defines XML entities, which are not supported. Write out their values.")
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.Parse(re.sub(r"&(?!#?\w+;)", "&amp;", text).rstrip("\0"), True)
    return builder.close()
