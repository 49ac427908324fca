"""The scenes that come with the package."""

from pathlib import Path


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
