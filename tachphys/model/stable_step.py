"""The highest frequency of a tetrahedral mesh, which limits the explicit step."""

import numpy as np

from tachphys.arrays import Floats, Ints


def lame(young: float, poisson: float) -> tuple[float, float]:
    """The shear modulus μ and Lamé's λ, in pascals."""
    return young / (2 * (1 + poisson)), young * poisson / ((1 + poisson) * (1 - 2 * poisson))


def lumped_volumes(points: Floats, tetrahedra: Ints) -> Floats:
    """(nodes,): a quarter of the volume of every tetrahedron at a node."""
    volumes = np.abs(np.linalg.det(points[tetrahedra[:, 1:]] - points[tetrahedra[:, :1]])) / 6
    return np.bincount(tetrahedra.ravel(), np.repeat(volumes / 4, 4), len(points)).astype(float)


def highest_frequency(points: Floats, tetrahedra: Ints, young: float, poisson: float, density: float) -> float:
    """In rad/s, for linear elasticity with lumped mass, by Lanczos iteration. The undamped step limit is 2 over it."""
    from scipy import sparse  # slow to import, and only soft bodies need it
    from scipy.sparse.linalg import LinearOperator, eigsh

    shear, bulk = lame(1.0, poisson)
    edges = points[tetrahedra[:, 1:]] - points[tetrahedra[:, :1]]
    volumes = np.abs(np.linalg.det(edges)) / 6
    slopes = np.linalg.inv(edges)
    slopes = np.concatenate([-slopes.sum(2, keepdims=True), slopes], axis=2)  # (tetrahedra, axis, corner)
    scale = 1 / np.sqrt(np.maximum(lumped_volumes(points, tetrahedra), 1e-300))
    slopes *= np.sqrt(volumes)[:, None, None] * scale[tetrahedra][:, None, :]
    gradient = sparse.csr_matrix(
        (slopes.ravel(), np.repeat(tetrahedra, 3, axis=0).ravel(), np.arange(0, slopes.size + 1, 4)),
        shape=(3 * len(tetrahedra), len(points)),
    )

    def stiffness_over_mass(motion: Floats) -> Floats:
        strain = (gradient @ motion.reshape(-1, 3)).reshape(-1, 3, 3)
        stress = shear * (strain + strain.transpose(0, 2, 1))
        stress.reshape(-1, 9)[:, ::4] += bulk * np.einsum("tii->t", strain)[:, None]
        return np.asarray(gradient.T @ stress.reshape(-1, 3)).ravel()

    size = 3 * len(points)
    start = np.random.default_rng(0).standard_normal(size)
    operator = LinearOperator((size, size), stiffness_over_mass, dtype=float)
    value = eigsh(operator, k=1, which="LA", v0=start, tol=5e-3, return_eigenvectors=False)[0]
    # Rounded, so that the last bits of a threaded BLAS cannot change the step.
    return float(f"{np.sqrt(value * young / density):.4g}")


def stable_step(frequency: Floats, damping: Floats, drag: Floats) -> Floats:
    """The limit of symplectic Euler, dt² ω² + 2 dt (α + β ω²) = 4, for stiffness damping β and mass damping α.

    α counts twice, so that drag alone never reverses a velocity.
    """
    ratio = damping * frequency / 2 + drag / frequency
    return np.asarray(2 / (frequency * (np.sqrt(1 + ratio**2) + ratio)))
