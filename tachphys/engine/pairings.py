"""Works out what a scene's pairs and joints say of each two bodies."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from tachphys.model.bodies import BuiltBody
from tachphys.scene import Scene
from tachphys.scene.names import plain
from tachphys.scene.pairs import CONTACT_KEYS


class Pairings:
    """Copies that nothing tells apart form a *group*, so that a pair of two large tables is one entry.

    A group is known by the number of its first body, and most bodies are a group of their own. Every pair of groups is
    listed both ways round.
    """

    def __init__(self, scene: Scene, bodies: Sequence[BuiltBody], joined: Iterable[tuple[int, int]]) -> None:
        """`joined` bodies pass through each other, as do those of a joint, unless a pair says that they collide."""
        pairs, joints = scene.expanded_pairs(), scene.expanded_joints()
        numbers = {plain(body.name): k for k, body in enumerate(bodies)} if pairs or joints else {}
        joined = [*joined, *((numbers[plain(j.parent)], numbers[plain(j.child)]) for j in joints if j.parent)]
        named = {plain(name) for pair in pairs for name in pair.bodies}
        groups = {name: [numbers[name]] for name in named if name in numbers}
        singled_out = {k for ends in (*joined, *groups.values()) for k in ends}
        self.group = np.arange(len(bodies))
        """(bodies,)."""
        for table in scene.all_bodies() if pairs else ():
            if table.repeat and plain(table.name) in named:
                copies = [numbers[plain(name)] for name in table.copy_names()]
                if alike := [k for k in copies if k not in singled_out]:
                    self.group[alike] = alike[0]
                groups[plain(table.name)] = np.unique(self.group[copies]).tolist()

        self.exclusions = {*joined, *((b, a) for a, b in joined)}
        """The groups that pass through each other."""
        sources: dict[tuple[int, int], list[int]] = {}
        for number, pair in enumerate(pairs):
            ends = set(itertools.product(groups[plain(pair.bodies[0])], groups[plain(pair.bodies[1])]))
            ends |= {(b, a) for a, b in ends}
            if pair.collide:
                self.exclusions -= ends
            elif pair.collide is not None:
                self.exclusions |= ends
            for place, key in enumerate(CONTACT_KEYS):
                for each in ends if getattr(pair, key) is not None else ():
                    sources.setdefault(each, [-1] * len(CONTACT_KEYS))[place] = number
        self.overridden = np.array(sorted(sources), int).reshape(-1, 2)
        """(rows, 2), sorted: the groups that have coefficients of their own."""
        self.sources = np.array([sources[ends] for ends in sorted(sources)], int).reshape(-1, len(CONTACT_KEYS))
        """(rows, 3): for each of CONTACT_KEYS, the number of the pair that gives it, or −1."""
