"""A setup in Newton, on the CPU. It has no default solver, so `default` is VBD, as its soft-body examples run it."""

import newton
import warp
from sides import in_newton
from sides.cases import DENSITY
from sides.in_newton import _RADIUS

_REMEMBERING = {"rigid_contact_history": True}
VARIANTS = {
    "default": {"solver": "VBD", "dt": 1 / 600},
    "vbd_tuned": {"solver": "VBD", "dt": 1 / 600, "options": {"friction_epsilon": 1e-4, "iterations": 30}},
    "vbd_stiff": {"solver": "VBD", "dt": 1 / 240, "stiffness": 1e7, "options": _REMEMBERING, "only": "rigid"},
    "xpbd": {"solver": "XPBD", "dt": 1 / 600, "only": "rigid"},
    "steel": {"solver": "Steel", "dt": 1 / 240, "only": "rigid"},
    "steel_short_step": {"solver": "Steel", "dt": 0.0005, "only": "rigid"},
    "semi_implicit": {"solver": "SemiImplicit", "dt": 1e-4, "options": {"enable_tri_contact": False}, "only": "soft"},
}
_CROWD = 10
"""More boxes than this need larger buffers, and a shorter look ahead than the default of a whole box."""


def _build(setup, settings):
    builder, solid = newton.ModelBuilder(gravity=warp.vec3(*setup.gravity)), setup.solid
    builder.default_shape_cfg.mu = setup.friction
    builder.default_shape_cfg.ke = settings.get("stiffness", builder.default_shape_cfg.ke)
    if len(setup.boxes) > _CROWD:
        builder.rigid_gap = 0.004
    builder.add_ground_plane(height=-_RADIUS * bool(solid))
    for box in setup.boxes:
        body = builder.add_body(xform=warp.transform(warp.vec3(*box.position), warp.quat(*box.quaternion)))
        builder.default_shape_cfg.density = box.density
        builder.add_shape_box(body, **dict(zip(("hx", "hy", "hz"), box.half, strict=True)))
        builder.joint_qd[-6:-3] = box.velocity
    if solid:
        builder.add_soft_mesh(
            pos=warp.vec3(),
            rot=warp.quat_identity(),
            scale=1.0,
            vel=warp.vec3(),
            vertices=solid.points.tolist(),
            indices=solid.tetrahedra.ravel().tolist(),
            density=DENSITY,
            k_mu=solid.shear,
            k_lambda=solid.lame,
            k_damp=solid.damping * solid.shear,
            particle_radius=_RADIUS,
            add_surface_mesh_edges=False,
        )
    if settings["solver"] == "VBD":
        builder.color()
    model = builder.finalize()
    model.soft_contact_mu, model.particle_grid = setup.friction, None
    return model


class Side(in_newton.Side):
    def __init__(self, setup, settings):
        warp.config.log_level = warp.LOG_WARNING
        warp.set_device("cpu")
        self.dt, self._soft, count = settings["dt"], bool(setup.solid), len(setup.boxes)
        model, options, room = _build(setup, settings), dict(settings.get("options", {})), {}
        if count > _CROWD:
            room = {"broad_phase": "sap", "rigid_contact_max": 24 * count}
            options |= {"free_body_constraint_max": 48 * count} if settings["solver"] == "Steel" else {}
        matching = "latest" if options == _REMEMBERING else "disabled"
        self._pipeline = newton.CollisionPipeline(model, contact_matching=matching, **room)
        self._contacts = self._pipeline.contacts()
        self._solver = getattr(newton.solvers, "Solver" + settings["solver"])(model, **options)
        self._state, self._next, self._control = model.state(), model.state(), model.control()
        if count:
            newton.eval_fk(model, model.joint_q, model.joint_qd, self._state)
            self._forces = warp.array([[*box.force, 0, 0, 0] for box in setup.boxes], warp.spatial_vector)
        with warp.ScopedCapture() as capture:
            self._state.clear_forces()
            if count:
                warp.copy(self._state.body_f, self._forces)
            self._pipeline.collide(self._state, self._contacts)
            self._solver.step(self._state, self._next, self._control, self._contacts, self.dt)
            self._state.assign(self._next)
        self._graph = capture.graph

    def positions(self):
        return self._state.particle_q.numpy() if self._soft else self._state.body_q.numpy()[:, :3]

    def quaternions(self):
        return self._state.body_q.numpy()[:, 3:]
