"""What a robot's file says, in its own names and in metres and radians, before it is placed or posed."""

from dataclasses import dataclass, field
from typing import Literal

from tachphys.scene.body import Body
from tachphys.scene.pairs import Pair
from tachphys.scene.robots.documents import Document
from tachphys.scene.robots.poses import Pose
from tachphys.scene.transmissions import UNBOUNDED, Coupling, Transmission
from tachphys.scene.values import ZERO, Triple

WORLD = -1
"""In place of the index of a link."""
Setting = tuple[float, ...]
"""Where a joint is: a hinge's or slider's position, a ball's quaternion, or a free link's position and quaternion."""


@dataclass(frozen=True)
class Mount:
    """How a link is held by its parent. The anchor and axis are in the link's axes."""

    type: Literal["fixed", "free", "weld", "hinge", "slider", "ball"]
    """A link that is welded to the world, directly or not, is fixed."""
    name: str = ""
    anchor: Triple = ZERO
    axis: Triple = ZERO
    reference: float = 0.0
    """The joint's position when the link lies as the file draws it."""
    limits: tuple[float, float] = UNBOUNDED
    friction: float = 0.0
    damping: float = 0.0
    armature: float = 0.0
    stiffness: float = 0.0
    rest: float = 0.0
    max_force: float | None = None
    max_speed: float | None = None

    @property
    def is_scalar(self) -> bool:
        return self.type in ("hinge", "slider")


@dataclass(frozen=True)
class Link:
    name: str
    parent: int
    """An earlier link, or WORLD."""
    pose: Pose
    """In the parent's axes, as the file draws it."""
    mount: Mount
    body: Body
    """Its shapes and mass. It is yet to be named and placed."""
    gravcomp: float = 0.0
    """The share of its weight that is taken off it."""


@dataclass(frozen=True)
class Loop:
    """Holds a frame of one link on a frame of another: their origins, and for a weld their axes too."""

    name: str
    type: Literal["ball", "weld"]
    parent: int
    child: int
    on_parent: Pose
    on_child: Pose


@dataclass(frozen=True)
class Follower:
    """A URDF joint that mimics another."""

    joint: str
    leader: str
    ratio: float
    offset: float


@dataclass(frozen=True)
class Keyframe:
    settings: dict[int, Setting]
    """By link, as are the speeds."""
    speeds: dict[int, tuple[float, ...]]
    controls: dict[str, float]


@dataclass(frozen=True, eq=False)
class Description:
    document: Document
    links: tuple[Link, ...]
    loops: tuple[Loop, ...] = ()
    followers: tuple[Follower, ...] = ()
    transmissions: tuple[Transmission, ...] = ()
    keyframes: dict[str, Keyframe] = field(default_factory=dict)
    pairs: tuple[Pair, ...] = ()
    gravity: Triple | None = None
    """Set if the file asks for other than the usual."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The actuators that are not supported, and why."""
    hollow: tuple[str, ...] = ()
    """A URDF's collision meshes that are far from convex. Only MJCF says that a mesh stands for its hull."""
    notes: tuple[str, ...] = ()
    """What the user should be warned of."""

    def couplings(self) -> list[Coupling]:
        """Every linear relation that the joints' positions must keep."""
        mimics = [Coupling(f.joint, ((f.joint, 1.0), (f.leader, -f.ratio)), f.offset) for f in self.followers]
        return [*mimics, *(each for each in self.transmissions if isinstance(each, Coupling))]

    def joints(self) -> dict[str, int]:
        """The link that each hinge, slider and ball moves."""
        return {link.mount.name: k for k, link in enumerate(self.links) if link.mount.type in _TURNING_OR_SLIDING}


_TURNING_OR_SLIDING = ("hinge", "slider", "ball")
