"""Run as a script by meshing.py: surface.npz to solid.npz in the working folder, given an edge and a tolerance."""

import sys

import numpy as np


def main(edge: float, tolerance: float) -> None:
    from pytetwild.pytetwild import tetrahedralize

    with np.load("surface.npz") as surface:
        points, triangles = surface["points"], surface["triangles"].astype(np.int32)
    nodes, tetrahedra = tetrahedralize(points, triangles, edge_length_abs=edge, epsilon=tolerance)
    np.savez("solid.npz", points=nodes, tetrahedra=tetrahedra)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
