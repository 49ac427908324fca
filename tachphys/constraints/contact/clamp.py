"""The portable frictional contact model (Guo, "Fall over or Sliding down?"), written once for kernels and for NumPy.

Something else proposes a displacement û for a node at gap g ≥ 0 from a surface. It would end at depth d = −(g + ûₙ).
If d > 0 the node stops on the surface, and its tangential displacement lies between two ends (the paper's equation 2):

    in-projection, no friction:        uₜ = ûₜ
    out-projection, static friction:   uₜ = (g / −ûₙ) ûₜ, where the path meets the surface

Coulomb's law says where: friction moves it from the first towards the second by at most μ d.
"""

from typing import Any


def correction(ops: Any, proposed: Any, normal: Any, gap: Any, static: Any, kinetic: Any, carried: Any) -> Any:
    """What contact adds to the proposed displacement, and whether the node sticks.

    `ops` supplies dot, sqrt, max, select and tiny. The node sticks if `static` can hold it, and else slides under
    `kinetic`. `carried` is friction allowed beyond μ d: zero, except where coupled contacts iterate.
    """
    approach = -ops.dot(proposed, normal)
    depth = approach - gap
    tangent = proposed + approach * normal
    slip = ops.sqrt(ops.dot(tangent, tangent))
    # The share of the tangential displacement that lies between the two projections.
    beyond = ops.select(gap > 0, ops.max(depth, 0.0) / ops.max(approach, ops.tiny), 1.0)
    stuck = beyond * slip <= static * depth + carried
    share = ops.select(stuck, beyond, ops.max(kinetic * depth + carried, 0.0) / ops.max(slip, ops.tiny))
    return ops.max(depth, 0.0) * normal - share * tangent, stuck
