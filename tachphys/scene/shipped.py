"""The scenes that come with the package."""

import re
from pathlib import Path

from tachphys.errors import InputError
from tachphys.scene.table import suggest

_SHIPPED_MESH = re.compile(r"""(?<=["'])\.\./(meshes/[^"']+)""")


def shipped_scenes() -> dict[str, Path]:
    """Files by scene name. A wheel holds them inside the package; a checkout holds them beside it."""
    package = Path(__file__).resolve().parents[1]
    folder = package / "shipped" / "scenes"
    if not folder.is_dir():
        folder = package.parent / "scenes"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def describe(path: Path) -> str:
    """The comment on a scene's first line."""
    with path.open(encoding="utf-8-sig") as file:
        line = file.readline().strip()
    return line.lstrip("#").strip() if line.startswith("#") else ""


def copy_shipped(name: str, destination: Path) -> list[Path]:
    """Writes a scene, comments and all, with its meshes in meshes/ beside it. Returns the files, the scene last.

    `destination` is a .toml file or a folder. Nothing that is there already is changed.
    """
    shipped = shipped_scenes()
    name = name.removesuffix(".toml")
    if name not in shipped:
        raise InputError(f"No shipped scene is called {name!r}. {suggest(name, shipped)}")
    scene = destination if destination.suffix.lower() == ".toml" else destination / f"{name}.toml"
    text = shipped[name].read_text(encoding="utf-8")
    root = shipped[name].parents[1]
    contents = {scene.parent / mesh: (root / mesh).read_bytes() for mesh in _SHIPPED_MESH.findall(text)}
    contents[scene] = _SHIPPED_MESH.sub(r"\1", text).encode()
    try:
        for path, content in reversed(contents.items()):
            if path.exists() and path.read_bytes() != content:
                raise InputError(f"{path} exists already, and differs. Move it, or copy elsewhere with --out.")
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be written: {error.strerror}. Choose another --out.") from None
    return list(contents)
