"""What the variational solver adds to a world, as rows."""

from tachphys.engine.contents import Contents
from tachphys.engine.layout import Layout
from tachphys.engine.scheme import Scheme
from tachphys.scene import Scene


def add_implicit(contents: Contents, scene: Scene, layout: Layout, scheme: Scheme, real_type: type) -> None:
    pass


def add_surfaces(contents: Contents, layout: Layout) -> int:
    """The barrier model's proxies. Returns the index of the first plane."""
    return 0


def implicit_room(capacities: dict[str, int], links: int, points: int) -> dict[str, int]:
    """The rows that the solver's tables need for contact buffers of this size."""
    return {}
