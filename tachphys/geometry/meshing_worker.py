"""Run as a script by meshing.py: surface.npz to solid.npz in the working folder, given an edge and a tolerance.

The surface has a diagonal of 1.
"""

import sys

import numpy as np

_COARSE_EDGE, _COARSENING_OVERSHOOT = 0.13, 1.4
"""fTetWild starts from a grid of a twentieth of the diagonal, and reaches edges longer than this only if told to
coarsen. It then overshoots the edge that is asked for by about this factor."""


def main(edge: float, tolerance: float) -> None:
    from pytetwild.pytetwild import tetrahedralize

    with np.load("surface.npz") as surface:
        points, triangles = surface["points"], surface["triangles"].astype(np.int32)
    coarsen = edge > _COARSE_EDGE
    edge = edge / _COARSENING_OVERSHOOT if coarsen else edge
    nodes, tetrahedra = tetrahedralize(points, triangles, edge_length_abs=edge, epsilon=tolerance, coarsen=coarsen)
    np.savez("solid.npz", points=nodes, tetrahedra=tetrahedra)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
