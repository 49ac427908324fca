"""Surfaces cut along the contours of a field, so that meshes of one colour each can show that field."""

import numpy as np

from tachphys.arrays import Floats, Ints


def cut_at_integers(corners: Floats, column: int) -> tuple[Floats, Ints]:
    """Cuts triangles wherever one of their values passes a whole number. The pieces face as their triangle did.

    `corners` is (triangles, 3, values). Returns the pieces in that form, and the whole number below each.
    """
    order = np.argsort(corners[:, :, column], axis=1)
    ranked = np.take_along_axis(corners, order[:, :, None], axis=1)
    first = np.floor(ranked[:, 0, column]).astype(np.int64)
    counts = np.ceil(ranked[:, 2, column]).astype(np.int64) - first
    whole = counts <= 1
    counts[whole] = 0
    source = np.repeat(np.arange(len(corners)), counts)
    band = first[source] + np.arange(len(source)) - np.repeat(np.cumsum(counts) - counts, counts)
    low, middle, high = ranked[source].transpose(1, 0, 2)

    def towards(start: Floats, end: Floats, value: Floats) -> Floats:
        rise = end[:, column] - start[:, column]
        point: Floats = start + (end - start) * ((value - start[:, column]) / np.where(rise, rise, 1))[:, None]
        return point

    # Within one band a triangle has at most five corners: two on its edge from low to high, and three on the others.
    bottom, top = np.maximum(low[:, column], band), np.minimum(high[:, column], band + 1)
    values = bottom, np.clip(middle[:, column], bottom, top), top
    bent = [towards(middle, np.where((value < middle[:, column])[:, None], low, high), value) for value in values]
    outline = np.stack([towards(low, high, bottom), *bent, towards(low, high, top)], axis=1)
    pieces = outline[:, [[0, 1, 2], [0, 2, 3], [0, 3, 4]]]
    mirrored = ((order[:, 1] - order[:, 0]) % 3 == 2)[source]
    pieces[mirrored] = pieces[mirrored, :, ::-1]
    has_area = np.column_stack(
        [
            (values[1] > bottom) & (bottom > low[:, column]),
            top > values[1],
            (top < high[:, column]) | (top == middle[:, column]),
        ]
    )
    bands = np.concatenate([first[whole], np.repeat(band, has_area.sum(axis=1))])
    return np.concatenate([corners[whole], pieces[has_area]]), bands
