"""Which scenes each contact model can run."""

from tachphys.scene import Scene


def unsupported(scene: Scene) -> str | None:
    """Why the scene's contact model or integrator cannot run it, or None if they can."""
    settings = scene.simulation
    if settings.contact == "barrier":
        return 'the barrier model is not available yet. Use contact = "portable" or "impulse".'
    if settings.integrator not in ("auto", "symplectic"):
        return f'the integrator {settings.integrator} is not available yet. Use integrator = "auto" or "symplectic".'
    if settings.contact == "impulse":
        for body in scene.bodies:
            if body.kind in ("soft", "particles"):
                return (
                    f'sequential impulses move rigid bodies only, and "{body.name}" is of kind "{body.kind}". '
                    'Use contact = "portable".'
                )
    return None
