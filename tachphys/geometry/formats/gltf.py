"""glTF 2: every mesh of the default scene, as its nodes, morph weights and skin put it before any animation."""

import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.geometry.formats.assembly import Assembly
from tachphys.geometry.formats.contents import BadMesh, Contents, Conventions, checked
from tachphys.geometry.formats.gltf_data import Document
from tachphys.geometry.formats.ply import strip_triangles
from tachphys.geometry.formats.scanning import whole
from tachphys.geometry.formats.through_meshio import decoding

_POINTS, _TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6
_NO_MOVE = 1e-8
"""A matrix this near to the identity is an exporter's rounding."""


def read_gltf(data: bytes, path: Path) -> Contents:
    return gltf_assembly(data, path).joined(Conventions("m", up="y"))


def gltf_assembly(data: bytes, path: Path) -> Assembly:
    with decoding("glTF 2"):
        document = Document(data, path)
        for extension in document.tree.get("extensionsRequired", []):
            if "compression" in extension:
                raise BadMesh(f"it uses the extension {extension!r}. Export it without compression.")
        return _Scene(document).assembled()


def whole_gltf(data: bytes, path: Path) -> bytes:
    """With the buffers that it refers to written in."""
    with decoding("glTF 2"):
        document = Document(data, path)
        return document.inlined() if document.has_companions() else data


class _Scene:
    def __init__(self, document: Document) -> None:
        self.document, self._nodes = document, document.tree.get("nodes", [])
        self._own = functools.cache(lambda index: _matrix(document.item("nodes", index)))
        self._parents: dict[int, int] = {}
        for index, node in enumerate(self._nodes):
            if any(self._parents.setdefault(child, index) != index for child in node.get("children", ())):
                raise BadMesh("one of its nodes has two parents, which glTF forbids. Export it again.")

    def assembled(self) -> Assembly:
        document, assembly, parts = self.document, Assembly(), functools.cache(self._parts)
        for index in self._shown():
            node = document.item("nodes", index)
            if "mesh" not in node:
                continue
            weights = tuple(node.get("weights", document.item("meshes", node["mesh"]).get("weights", ())))
            for part, skinned in parts(node["mesh"], weights, node.get("skin")):
                # The joints alone place a skinned mesh.
                for placed in [np.eye(4)] if skinned else self._instances(node, self._placement(index)):
                    assembly.place(part, placed)
        return assembly

    def _shown(self) -> Iterator[int]:
        """The nodes of the default scene."""
        roots = [index for index in range(len(self._nodes)) if index not in self._parents]
        if self.document.tree.get("scenes"):
            roots = self.document.item("scenes", self.document.tree.get("scene", 0)).get("nodes", [])
        waiting, seen = list(roots), set()
        while waiting:
            if (index := waiting.pop()) not in seen:
                seen.add(index)
                waiting += self.document.item("nodes", index).get("children", ())
                yield index

    def _placement(self, index: int) -> Floats:
        """(4, 4), from a node's axes to the scene's."""
        from trimesh.transformations import fix_rigid

        chain = [index]
        while chain[-1] in self._parents:
            chain.append(self._parents[chain[-1]])
            if len(chain) > len(self._nodes):
                raise BadMesh("its nodes contain each other. Export it again.")
        matrices = [matrix for k in chain[::-1] if not (np.abs((matrix := self._own(k)) - np.eye(4)) <= _NO_MOVE).all()]
        product = np.linalg.multi_dot(matrices) if len(matrices) > 1 else next(iter(matrices), np.eye(4))
        return np.asarray(fix_rigid(product))  # type: ignore[no-untyped-call]

    def _instances(self, node: dict[str, Any], matrix: Floats) -> list[Floats]:
        attributes = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
        arrays = {name.lower(): self.document.array(k) for name, k in attributes.items() if not name.startswith("_")}
        if not arrays:
            return [matrix]
        return [matrix @ _matrix(dict(zip(arrays, row, strict=True))) for row in zip(*arrays.values(), strict=True)]

    def _parts(self, mesh: int, weights: tuple[float, ...], skin: int | None) -> list[tuple[Contents, bool]]:
        """Each primitive but those of lines, and whether a skin has placed it."""
        parts = []
        for primitive in self.document.item("meshes", mesh)["primitives"]:
            attributes, mode = primitive["attributes"], primitive.get("mode", _TRIANGLES)
            if "POSITION" not in attributes or mode not in (_POINTS, _TRIANGLES, _STRIP, _FAN):
                continue
            if not {"bufferView", "sparse"} & self.document.item("accessors", attributes["POSITION"]).keys():
                raise BadMesh("its geometry is compressed or missing. Export it without compression.")
            points = self.document.array(attributes["POSITION"]).astype(np.float64)
            if points.shape[1] != 3:
                raise BadMesh("its positions do not have three coordinates. Export it again.")
            for weight, target in zip(weights, primitive.get("targets", ()), strict=False):
                if weight and "POSITION" in target:
                    points = points + weight * self.document.array(target["POSITION"])
            skinned = skin is not None and "JOINTS_0" in attributes
            part = Contents(self._skinned(points, attributes, skin) if skin is not None and skinned else points)
            if mode != _POINTS:
                triangles = self._triangles(primitive, mode, len(points))
                part.add("triangle", triangles)
                if "TEXCOORD_0" in attributes:
                    part.uvs = (self.document.array(attributes["TEXCOORD_0"]) * [1.0, -1] + [0, 1])[triangles.ravel()]
            parts.append((part, skinned))
        return parts

    def _triangles(self, primitive: dict[str, Any], mode: int, count: int) -> Ints:
        corners: Ints = np.arange(count)
        if "indices" in primitive:
            corners = checked(whole(self.document.array(primitive["indices"]).ravel()), count)
        if mode == _STRIP:
            return strip_triangles(np.array([len(corners)]), corners)
        if mode == _FAN:
            return np.column_stack([corners[1:-1], corners[2:], np.repeat(corners[:1], len(corners[2:]))])
        return corners.reshape(-1, 3)

    def _skinned(self, points: Floats, attributes: dict[str, int], index: int) -> Floats:
        skin = self.document.item("skins", index)
        matrices = np.array([self._placement(joint) for joint in skin["joints"]])
        if "inverseBindMatrices" in skin:
            unbinding = self.document.array(skin["inverseBindMatrices"])[: len(matrices)]
            matrices = matrices @ unbinding.reshape(-1, 4, 4).transpose(0, 2, 1)
        moved, total = np.zeros_like(points), np.zeros((len(points), 1))
        for k in itertools.takewhile(lambda k: f"JOINTS_{k}" in attributes, itertools.count()):
            joints, weights = (self.document.array(attributes[f"{name}_{k}"]) for name in ("JOINTS", "WEIGHTS"))
            for joint, weight in zip(whole(joints).T, weights.T[..., None], strict=True):
                chosen = matrices[np.where(weight[:, 0] != 0, joint, 0), :3]
                moved += weight * (np.einsum("nij,nj->ni", chosen[..., :3], points) + chosen[..., 3])
                total += weight
        if not total.all():
            raise BadMesh("a vertex of its skin has no weights. Apply the armature, and export it again.")
        return moved / total


def _matrix(node: dict[str, Any]) -> Floats:
    """(4, 4), from a node's axes to its parent's."""
    from trimesh.transformations import quaternion_matrix

    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    matrix = quaternion_matrix(np.roll(node.get("rotation", (0, 0, 0, 1)), 1))  # type: ignore[no-untyped-call]
    matrix[:3, :3] *= node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return np.asarray(matrix)
