"""Builds the rows of the tables for tetrahedra: blocks, clusters, and what each node gathers. See `forces.clusters`."""

import numpy as np

from tachphys.arrays import Ints
from tachphys.core.tables import LANES
from tachphys.engine.contents import Contents
from tachphys.engine.layout import Layout, mesh_of
from tachphys.model.element_order import element_order

CLUSTER_BLOCKS = 16
"""The most in a cluster. More would save few subtotals, and leave a small scene too few clusters for its threads."""


def _add_clusters(contents: Contents, corners: Ints, node_count: int) -> tuple[Ints, Ints]:
    """Returns each corner's subtotal (blocks, 4, LANES), counted within the body, and each subtotal's node."""
    blocks = len(corners)
    count = -(-blocks // CLUSTER_BLOCKS)
    starts = np.arange(count + 1) * blocks // count
    cluster = np.repeat(np.arange(count, dtype=np.int64), np.diff(starts))
    keys, subtotals = np.unique((cluster[:, None, None] * node_count + corners).ravel(), return_inverse=True)
    ends = contents.counts["subtotal"] + np.searchsorted(keys, np.arange(count + 1, dtype=np.int64) * node_count)
    starts += contents.counts["block"]
    contents.add(
        "cluster",
        count,
        first_block=starts[:-1],
        last_block=starts[1:],
        first_subtotal=ends[:-1],
        last_subtotal=ends[1:],
    )
    return subtotals.reshape(corners.shape), keys % node_count


def _add_gathers(contents: Contents, nodes: Ints, node_count: int) -> None:
    """`nodes` has the node of each of a body's subtotals. Every node has at least one."""
    order = np.argsort(nodes, kind="stable")
    starts = np.searchsorted(nodes[order], np.arange(node_count + 1))
    subtotals = contents.add("subtotal", len(nodes)) + order
    others = np.delete(subtotals, starts[:-1])
    runs = contents.add("addend", len(others), subtotal=others) + starts - np.arange(node_count + 1)
    contents.add("gather", node_count, subtotal=subtotals[starts[:-1]], first=runs[:-1], last=runs[1:])


def _add_body(contents: Contents, layout: Layout, k: int, clustered: bool) -> None:
    mesh = mesh_of(layout.bodies[k])
    count, order = len(mesh.tetrahedra), element_order(mesh)
    tetrahedra = mesh.tetrahedra[order]
    edges = np.swapaxes(mesh.points[tetrahedra[:, 1:]] - mesh.points[tetrahedra[:, :1]], 1, 2)
    triangular = np.linalg.qr(edges, mode="r")
    triangular *= np.sign(np.einsum("tii->ti", triangular))[:, :, None]
    lanes = np.arange(count + -count % LANES).reshape(-1, LANES)
    source = np.minimum(lanes, count - 1)
    corners = np.swapaxes(tetrahedra[source], 1, 2)
    if clustered:
        subtotals, nodes = _add_clusters(contents, corners, len(mesh.points))
    else:
        subtotals, nodes = np.arange(corners.size).reshape(corners.shape), corners.ravel()
    contents.add(
        "block",
        len(lanes),
        nodes=corners + layout.first_node[k],
        subtotals=subtotals + contents.counts["subtotal"],
        elements=np.where(lanes < count, order[source], lanes) + LANES * contents.counts["block"],
        body=k,
        inverse_edges=np.swapaxes(np.linalg.inv(triangular)[:, [0, 0, 1, 0, 1, 2], [0, 1, 1, 2, 2, 2]][source], 1, 2),
        volume=np.einsum("tii->ti", triangular).prod(1)[source] / 6 * (lanes < count),
    )
    _add_gathers(contents, nodes, len(mesh.points))


def add_elements(contents: Contents, layout: Layout, clustered: bool) -> None:
    """Add the tetrahedra of all soft bodies. Unless they are `clustered`, every corner has a subtotal of its own."""
    for k in layout.soft:
        _add_body(contents, layout, k, clustered)
