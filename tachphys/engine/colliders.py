"""The shapes that a scene's bodies touch with."""

from collections.abc import Sequence

import numpy as np

from tachphys.arrays import Ints
from tachphys.engine.coefficients import coefficients_of
from tachphys.geometry.mesh import Mesh
from tachphys.model.bodies import BuiltBody
from tachphys.scene import Body, Part


class Colliders:
    """Each body has one with its own number, and each part a later one. That of a body of parts has no shape."""

    def __init__(self, bodies: Sequence[BuiltBody]) -> None:
        parts = [built for body in bodies for built in body.parts]
        self.forms: list[Body | Part] = [body.spec for body in bodies]
        self.forms += [part for body in bodies for part in body.spec.parts]
        self.meshes: list[Mesh | None] = [body.mesh for body in bodies] + [part.mesh for part in parts]
        """Each in its own axes. A plane has none."""
        self.placed: list[Mesh | None] = self.meshes[: len(bodies)] + [part.placed for part in parts]
        """The same in the axes of their bodies."""
        self.coefficients = coefficients_of(part for body in bodies for part in body.spec.parts)
        """(parts, 4)."""
        numbers, counts = np.arange(len(bodies)), np.array([len(body.parts) for body in bodies], int)
        self.body = np.concatenate([numbers, np.repeat(numbers, counts)])
        is_compound = np.array([body.spec.is_compound for body in bodies], bool)
        self._first = np.where(is_compound, len(bodies) + np.cumsum(counts) - counts, numbers)
        self.counts = np.where(is_compound, counts, 1)
        """(bodies,): how many of each body's colliders have a shape."""
        self.are_posed = bool(parts) or any(body.spec.centre_of_mass and not body.spec.is_compound for body in bodies)
        """Whether any shape has axes or an origin other than its body's axes and centre."""

    def __len__(self) -> int:
        return len(self.forms)

    def of(self, body: int) -> range:
        """A body's colliders that have a shape."""
        return range(self._first[body], self._first[body] + self.counts[body])

    def of_all(self, bodies: Sequence[int] | Ints) -> list[int]:
        return [collider for body in bodies for collider in self.of(body)]

    def shape_name(self, collider: int) -> str:
        """The type of its shape, "hull" for a convex mesh, or "mesh"."""
        form = self.forms[collider]
        return form.shape.type if form.shape else "hull" if isinstance(form, Part) and form.convex else "mesh"
