"""The soft cases in Newton, on the CPU. It is not the fastest peer on any rigid one."""

import newton
import warp

from sides.cases import DENSITY, FRICTION, GRAVITY

VARIANTS = {
    # A step of 0.5 ms explodes.
    "semi_implicit": {
        "dt": 0.0004,
        "solver": "SemiImplicit",
        "options": {"enable_tri_contact": False},
        "contact": {"ke": 2500, "kd": 0.5, "kf": 2},
    },
    # The same, 10,000 times as stiff.
    "semi_implicit_stiff": {
        "dt": 4e-6,
        "solver": "SemiImplicit",
        "options": {"enable_tri_contact": False},
        "contact": {"ke": 2.5e7, "kd": 50, "kf": 200},
    },
    "vbd_alone": {"dt": 1 / 600, "solver": "VBD", "options": {}, "contact": {"ke": 1e6}},
    # The step of its soft-body examples. All soft bodies are one mesh to this solver, so they meet by self-contact.
    "vbd": {
        "dt": 1 / 600,
        "solver": "VBD",
        "options": {
            "particle_enable_self_contact": True,
            "particle_self_contact_margin": 0.002,
            "particle_self_contact_gap": 0.002,
        },
        "contact": {"ke": 1e4},
    },
}
_RADIUS = 0.001


def _build(case, settings):
    builder, implicit = newton.ModelBuilder(gravity=warp.vec3(*GRAVITY)), settings["solver"] == "VBD"
    contact = {"mu": FRICTION, **settings["contact"]}
    for key, value in {"density": DENSITY, **contact}.items():
        setattr(builder.default_shape_cfg, key, value)
    builder.add_ground_plane(height=-_RADIUS)
    for points in case.points:
        builder.add_soft_mesh(
            pos=warp.vec3(),
            rot=warp.quat_identity(),
            scale=1.0,
            vel=warp.vec3(),
            vertices=points.tolist(),
            indices=case.tetrahedra.ravel().tolist(),
            density=DENSITY,
            k_mu=case.shear,
            k_lambda=case.lame,
            k_damp=0.0,
            particle_radius=_RADIUS,
            add_surface_mesh_edges=len(case.points) > 1,
        )
    if implicit:
        builder.color()
    model = builder.finalize()
    for key, value in contact.items():
        setattr(model, f"soft_contact_{key}", value)
    model.particle_grid = None  # Nodes do not collide with nodes in the other engines either.
    return model


class Side:
    def __init__(self, case, settings):
        warp.config.log_level = warp.LOG_WARNING
        warp.set_device("cpu")
        self.dt, model = settings["dt"], _build(case, settings)
        self._pipeline = newton.CollisionPipeline(model, contact_matching="disabled")
        self._contacts = self._pipeline.contacts()
        self._solver = getattr(newton.solvers, "Solver" + settings["solver"])(model, **settings["options"])
        self._state, self._next, self._control = model.state(), model.state(), model.control()
        # Recording a step compiles it, and replaying it avoids Python's overhead.
        with warp.ScopedCapture() as capture:
            self._state.clear_forces()
            self._pipeline.collide(self._state, self._contacts)
            self._solver.step(self._state, self._next, self._control, self._contacts, self.dt)
            self._state.assign(self._next)
        self._graph = capture.graph

    def step(self, count):
        for _ in range(count):
            warp.capture_launch(self._graph)
        warp.synchronize()

    def positions(self):
        return self._state.particle_q.numpy()

    def notes(self):
        return []
