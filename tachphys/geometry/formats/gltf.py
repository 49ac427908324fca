"""glTF 2, decoded by trimesh: every mesh of the default scene, where its node puts it."""

import base64
import io
import json
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from tachphys.geometry.formats.contents import BadMesh, Contents, checked, read_companion, truncated
from tachphys.geometry.formats.scanning import whole, without_mark
from tachphys.geometry.formats.through_meshio import decoding

_TRIANGLE_FAN = 6


def read_gltf(data: bytes, path: Path) -> Contents:
    from trimesh.exchange.gltf import load_glb, load_gltf
    from trimesh.scene.transforms import SceneGraph

    data = whole_gltf(data, path)
    contents = Contents(np.empty((0, 3)))
    with decoding("glTF 2"):
        # With a resolver that holds nothing, trimesh opens no other file, such as an image.
        nothing: Any = {}
        parts: Any = (load_glb if data[:4] == b"glTF" else load_gltf)(io.BytesIO(data), resolver=nothing)
        graph = SceneGraph(base_frame=parts["base_frame"])
        for edge in parts["graph"]:
            graph.update(**edge)
        points, uvs, start = [contents.points], [np.empty((0, 2))], 0
        for node in graph.nodes_geometry:
            matrix, name = graph[node]
            part = parts["geometry"][name]
            points.append(np.einsum("ij,nj->ni", matrix[:3, :3], part["vertices"].astype(np.float64)) + matrix[:3, 3])
            faces = checked(whole(np.asarray(part.get("faces", ()))), len(points[-1])).reshape(-1, 3)
            faces = faces[:, ::-1] if np.linalg.det(matrix) < 0 else faces
            contents.add("triangle", faces + start)
            uv = getattr(part.get("visual"), "uv", None)
            uvs.append(np.zeros((faces.size, 2)) if uv is None else np.asarray(uv, float)[faces.reshape(-1)])
            start += len(points[-1])
    contents.points = np.concatenate(points)
    contents.uvs = np.concatenate(uvs) if any(uv.any() for uv in uvs) else None
    return contents


def whole_gltf(data: bytes, path: Path) -> bytes:
    """Checked for what trimesh would misread, and with the buffers of a .gltf written in."""
    binary = data[:4] == b"glTF"
    if binary and (length := int.from_bytes(data[8:12], "little")) > len(data):
        raise truncated(f"{length:,} bytes are announced and {len(data):,} follow")
    with decoding("glTF 2"):
        text = data[20 : 20 + int.from_bytes(data[12:16], "little")] if binary else without_mark(data)
        tree = json.loads(text.decode("utf-8", "replace"))
        _check(tree)
        if binary:
            return data
        for buffer in tree.get("buffers", []):
            if not buffer["uri"].startswith("data:"):
                payload = base64.b64encode(read_companion(path, unquote(buffer["uri"]))).decode()
                buffer["uri"] = "data:application/octet-stream;base64," + payload
        return json.dumps(tree).encode()


def _check(tree: dict[str, Any]) -> None:
    for extension in tree.get("extensionsRequired", []) + tree.get("extensionsUsed", []):
        if "compression" in extension or "quantization" in extension or "instancing" in extension:
            raise BadMesh(f"it uses the extension {extension!r}. Export it without compression or instancing.")
    for primitive in (primitive for mesh in tree.get("meshes", []) for primitive in mesh["primitives"]):
        if primitive.get("mode") == _TRIANGLE_FAN:
            raise BadMesh("it has triangle fans, which cannot be read. Export it with plain triangles.")
        used = [
            tree["accessors"][k]
            for k in (primitive["attributes"]["POSITION"], primitive.get("indices"))
            if k is not None
        ]
        if any("sparse" in accessor or "bufferView" not in accessor for accessor in used):
            raise BadMesh("its geometry is sparse or compressed, which cannot be read. Export it without either.")
    if any(accessor["count"] > 10**8 for accessor in tree.get("accessors", [])):
        raise truncated("an accessor announces over 100 million entries")
