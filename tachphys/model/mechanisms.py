"""Sorts a scene's joints into mechanisms, each a tree of links with the joints that close its loops."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tachphys.errors import InputError
from tachphys.model.bodies import BuiltBody
from tachphys.scene import Joint, Scene
from tachphys.scene.names import plain
from tachphys.scene.transmissions import Coupling, Terms, Transmission

WORLD = -1
FREEDOMS = {"weld": 0, "hinge": 1, "slider": 1, "ball": 3}
"""Of the joints that can be in a tree. It takes them in this order, so that loops are closed by the fewest rows."""
MAX_FREEDOMS, MAX_ROWS = 600, 2400
"""In one mechanism. The memory of its rows grows as the square of these, and their time as the cube."""


@dataclass(frozen=True)
class Link:
    body: int
    parent: int | None
    """The body that it hangs from, if that is a link too."""
    joint: int | None
    """None for a free root."""


@dataclass(frozen=True)
class Mechanism:
    links: tuple[Link, ...]
    """Parents first."""
    loops: tuple[int, ...]
    """The joints that are not in the tree."""
    transmissions: tuple[int, ...]

    @property
    def leader(self) -> int:
        return min(link.body for link in self.links)

    @property
    def joints(self) -> list[int]:
        return [link.joint for link in self.links if link.joint is not None] + list(self.loops)


class _Sets:
    """Disjoint sets of integers."""

    def __init__(self) -> None:
        self._parents: dict[int, int] = {}

    def find(self, item: int) -> int:
        root = item
        while root in self._parents:
            root = self._parents[root]
        while item != root:
            self._parents[item], item = root, self._parents[item]
        return root

    def unite(self, a: int, b: int) -> bool:
        """Returns whether they were apart."""
        low, high = sorted((self.find(a), self.find(b)))
        if low != high:
            self._parents[high] = low
        return low != high


def transmissions_of(scene: Scene) -> list[Transmission]:
    """Those of its robots, and then a coupling for each `mimic`."""
    joints = {plain(joint.name): joint for joint in scene.expanded_joints()}
    found = list(scene.transmissions())
    for joint in joints.values():
        if joint.mimic:
            other = joints[plain(joint.mimic.joint)]
            terms = ((joint.name, 1.0), (other.name, -joint.mimic.ratio * joint.unit / other.unit))
            found.append(Coupling(joint.name, terms, joint.mimic.offset * joint.unit))
    return found


class Linkage:
    """All the joints of a scene, in the order of `Scene.expanded_joints`, and what they connect."""

    def __init__(self, scene: Scene, bodies: Sequence[BuiltBody]) -> None:
        self.joints: list[Joint] = scene.expanded_joints()
        self.transmissions = transmissions_of(scene)
        self._numbers = {plain(joint.name): j for j, joint in enumerate(self.joints)}
        numbers = {plain(body.name): k for k, body in enumerate(bodies)}
        self.children = [numbers[plain(joint.child)] for joint in self.joints]
        self.parents = [WORLD if joint.parent is None else numbers[plain(joint.parent)] for joint in self.joints]
        # To the tree, every fixed body is the world.
        self._bases = [k if k != WORLD and bodies[k].kind == "rigid" else WORLD for k in self.parents]
        self.mechanisms = self._sort([body.mass for body in bodies])
        for mechanism in self.mechanisms:
            if (count := sum(map(self.freedoms, mechanism.links))) > MAX_FREEDOMS:
                raise self.too_large(scene, mechanism, f"{count:,} ways to move, over the limit of {MAX_FREEDOMS}")

    def too_large(self, scene: Scene, mechanism: Mechanism, what: str) -> InputError:
        name = self.joints[mechanism.joints[0]].name
        return InputError(f"{scene.source}: {name}: its mechanism has {what}. Use fewer, longer links.")

    def freedoms(self, link: Link) -> int:
        return 6 if link.joint is None else FREEDOMS[self.joints[link.joint].type]

    def numbered(self, terms: Terms) -> list[tuple[int, float]]:
        return [(self._numbers[plain(name)], weight) for name, weight in terms]

    def _tree(self) -> dict[int, list[tuple[int, int]]]:
        """For each body and the world, its neighbours in the tree, each with the joint to it."""
        sets, neighbours = _Sets(), defaultdict(list)
        candidates = [j for j, joint in enumerate(self.joints) if joint.type in FREEDOMS]
        for j in sorted(candidates, key=lambda j: FREEDOMS[self.joints[j].type]):
            if sets.unite(self._bases[j], self.children[j]):
                neighbours[self._bases[j]].append((self.children[j], j))
                neighbours[self.children[j]].append((self._bases[j], j))
        return neighbours

    def _links(self, masses: Sequence[float]) -> list[Link]:
        """Depth first from the world, and then from the heaviest body of each tree that is left."""
        neighbours, links = self._tree(), {}
        for root in (WORLD, *sorted({*self.children, *self._bases} - {WORLD}, key=lambda k: (-masses[k], k))):
            waiting = [] if root in links else [Link(root, None, None)]
            while waiting:
                link = waiting.pop()
                links[link.body], parent = link, None if link.body == WORLD else link.body
                waiting += [Link(k, parent, j) for k, j in reversed(neighbours[link.body]) if j != link.joint]
        return [link for link in links.values() if link.body != WORLD]

    def _sort(self, masses: Sequence[float]) -> list[Mechanism]:
        sets, links = _Sets(), self._links(masses)
        for base, child in zip(self._bases, self.children, strict=True):
            if base != WORLD:
                sets.unite(base, child)
        moved = [[self.children[j] for j, _ in self.numbered(each.terms)] for each in self.transmissions]
        for first, *others in moved:
            for other in others:
                sets.unite(first, other)
        members, loops, transmissions = defaultdict(list), defaultdict(list), defaultdict(list)
        for link in links:
            members[sets.find(link.body)].append(link)
        for j in sorted(set(range(len(self.joints))) - {link.joint for link in links}):
            loops[sets.find(self.children[j])].append(j)
        for number, bodies in enumerate(moved):
            transmissions[sets.find(bodies[0])].append(number)
        return [Mechanism(tuple(members[k]), tuple(loops[k]), tuple(transmissions[k])) for k in sorted(members)]
