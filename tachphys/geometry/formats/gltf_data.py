"""The container of glTF 2: its JSON tree, its buffers, and the arrays that accessors describe."""

import base64
import json
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from tachphys.geometry.formats.contents import BadMesh, checked, read_companion, truncated
from tachphys.geometry.limits import MAX_NODES
from tachphys.geometry.text import decoded

_CODES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5124: "<i4", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def is_glb(data: bytes) -> bool:
    return data[:4] == b"glTF"


class Document:
    """A damaged file may make it raise anything."""

    def __init__(self, data: bytes, path: Path) -> None:
        self._path, self._chunk = path, b""
        self._buffers: dict[int, bytes] = {}
        if is_glb(data):
            if (length := int.from_bytes(data[8:12], "little")) > len(data):
                raise truncated(f"{length:,} bytes are announced and {len(data):,} follow")
            end = 20 + int.from_bytes(data[12:16], "little")
            data, self._chunk = data[20:end], data[end + 8 :]
        self.tree: dict[str, Any] = json.loads(decoded(data).rstrip("\0"))
        if str(self.tree.get("asset", {}).get("version", 2)).startswith("1"):
            raise BadMesh("it is in version 1 of glTF. Export it as glTF 2.")

    def has_companions(self) -> bool:
        return not all(buffer.get("uri", "data:").startswith("data:") for buffer in self.tree.get("buffers", []))

    def inlined(self) -> bytes:
        """As JSON with every buffer written in."""
        buffers = [
            buffer | {"uri": "data:application/octet-stream;base64," + base64.b64encode(self._buffer(k)).decode()}
            for k, buffer in enumerate(self.tree["buffers"])
        ]
        return json.dumps(self.tree | {"buffers": buffers}).encode()

    def item(self, kind: str, index: int) -> Any:
        """Entry `index` of a list such as "nodes"."""
        if not 0 <= index < len(self.tree.get(kind, ())):
            raise BadMesh(f"it refers to number {index} of its {kind}, which is missing. Export it again.")
        return self.tree[kind][index]

    def array(self, index: int) -> NDArray[Any]:
        """(count, width): int64 for plain integers, and float64 for the rest."""
        accessor = self.item("accessors", index)
        count, width, dtype = accessor["count"], _WIDTHS[accessor["type"]], np.dtype(_CODES[accessor["componentType"]])
        if not 0 <= count * width <= 6 * MAX_NODES:
            raise truncated(f"an accessor announces {count:,} entries")
        values = (
            self._view(accessor, count, width, dtype) if "bufferView" in accessor else np.zeros((count, width), dtype)
        )
        if sparse := accessor.get("sparse"):
            rows = self._view(
                sparse["indices"], sparse["count"], 1, np.dtype(_CODES[sparse["indices"]["componentType"]])
            )
            values = values.copy()
            values[checked(rows[:, 0].astype(np.int64), count)] = self._view(sparse["values"], len(rows), width, dtype)
        if dtype.kind == "f":
            return values.astype(np.float64)
        return np.maximum(values / np.iinfo(dtype).max, -1) if accessor.get("normalized") else values.astype(np.int64)

    def _view(self, user: dict[str, Any], count: int, width: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        view = self.item("bufferViews", user["bufferView"])
        start, offset = view.get("byteOffset", 0), user.get("byteOffset", 0)
        data = memoryview(self._buffer(view["buffer"]))[start : start + view["byteLength"]]
        stride = view.get("byteStride") or width * dtype.itemsize
        if min(start, offset, stride) < 0 or offset + (count - 1) * stride + width * dtype.itemsize > len(data):
            raise truncated("an accessor reaches past the end of its buffer")
        return np.ndarray((count, width), dtype, data, offset, (stride, dtype.itemsize))

    def _buffer(self, index: int) -> bytes:
        if index not in self._buffers:
            uri = self.item("buffers", index).get("uri")
            if uri is None:
                self._buffers[index] = self._chunk
            elif uri.startswith("data:"):
                self._buffers[index] = base64.b64decode(uri.partition(",")[2])
            else:
                self._buffers[index] = read_companion(self._path, unquote(uri), binary=True)
        return self._buffers[index]
