"""Wavefront OBJ. All objects and groups make one body; materials, normals and colours are passed over."""

import re
from pathlib import Path

import numpy as np

from tachphys.arrays import Floats, Ints
from tachphys.geometry.formats.contents import BadMesh, Contents, checked, out_of_range, truncated
from tachphys.geometry.formats.scanning import Table, chunks, numbers, plain_text, whole, words_per_line


def read_obj(data: bytes, path: Path) -> Contents:
    text = b"\n" + plain_text(data).replace(b"\\\n", b" ").replace(b"\t", b" ") + b"\n"
    if b"\n " in text:
        text = re.sub(rb"\n +", b"\n", text)
    if re.search(rb"\nsurf ", text):
        raise BadMesh("it holds free-form (NURBS) surfaces. Export it as polygons.")
    if re.search(rb"\nv *\n", text):
        raise truncated("a 'v' line has no numbers")
    text = re.sub(rb"\nf *(?=\n)", b"", text)
    contents = Contents(Table.parse(_lines(text, b"v")).columns(0, 3, "vertices"))
    faces = _lines(text, b"f")
    if not faces:
        return contents
    sizes = words_per_line(faces)
    vertices, textures = np.concatenate([_corners(chunk) for chunk in chunks(faces)], axis=1)
    contents.faces.append((sizes, checked(_absolute(vertices, sizes, text, b"v"), len(contents.points), first=1)))
    if textures.any():
        contents.uvs = _texture_coordinates(text, textures, sizes)
    return contents


def _lines(text: bytes, keyword: bytes) -> bytes:
    return b"\n".join(re.findall(rb"\n" + keyword + rb" ([^\n]*)", text))


def _corners(faces: bytes) -> Ints:
    """(2, corners): the vertex and texture numbers of each v, v/vt, v//vn or v/vt/vn, with 0 for no texture."""
    filled = faces.replace(b"//", b"/0/")
    if b"/" not in filled:
        vertices = whole(numbers(filled))
        return np.stack([vertices, np.zeros_like(vertices)])
    if re.search(rb"/(?<!\S/)", filled):
        raise BadMesh("a face has a corner without a vertex number. Export it again.")
    table = Table.parse(filled.replace(b" ", b"\n").replace(b"/", b" "))
    if len(table) != words_per_line(faces).sum():
        raise BadMesh("a face has a stray character. Export it again.")
    textured = table.lengths > 1
    return whole(np.stack([table.values[table.starts], table.values[table.starts + textured] * textured]))


def _absolute(indices: Ints, sizes: Ints, text: bytes, keyword: bytes) -> Ints:
    """A negative index counts back from the last `keyword` line above its face."""
    if (indices >= 0).all():
        return indices
    is_face = np.array(re.findall(rb"\n(f|" + keyword + rb") ", text)) == b"f"
    above = np.repeat(np.cumsum(~is_face)[is_face], sizes)
    if (beyond := indices < -above).any():
        raise out_of_range(int(indices[beyond][0]), int(above[beyond][0]))
    return np.where(indices < 0, indices + above + 1, indices)


def _texture_coordinates(text: bytes, indices: Ints, sizes: Ints) -> Floats | None:
    try:
        uvs = Table.parse(_lines(text, b"vt")).columns(0, 2, "texture coordinates")
        rows = checked(_absolute(indices, sizes, text, b"vt"), len(uvs) + 1)
    except BadMesh:
        return None  # The shape is whole without them.
    return np.vstack([np.zeros(2), uvs])[rows]
