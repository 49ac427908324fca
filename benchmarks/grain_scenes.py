"""The smallest scenes that show the laws of grains, and what is measured in them. `grains.py` runs them."""

import contextlib
import math
import tempfile
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

import tachphys

GRAVITY, DENSITY, DIAMETER = 9.81, 2500.0, 0.01
RADII = [0.45 * DIAMETER, 0.55 * DIAMETER]
"""Grains of one size would crystallise."""
GRAIN_VOLUME = math.pi / 3 * sum(RADII) * (RADII[0] ** 2 + RADII[1] ** 2)
PACKING = 0.57
"""Of a settled bed, roughly. It only sizes the scenes."""
_FOLDER = tempfile.TemporaryDirectory(prefix="grains-")


def plane(name, position=(0, 0, 0), rotation=(0, 0, 0), **keys):
    return {
        "name": name,
        "kind": "fixed",
        "shape": {"type": "plane"},
        "position": position,
        "rotation": rotation,
    } | keys


def walls(width):
    """Around 0 ≤ x, y ≤ width."""
    sides = ((0, 0, 0), (0, 90, 0)), ((width, 0, 0), (0, -90, 0)), ((0, 0, 0), (-90, 0, 0)), ((0, width, 0), (90, 0, 0))
    return [plane(f"wall{k}", *side) for k, side in enumerate(sides)]


def grains(**keys):
    return {"name": "grains", "kind": "grains", "density": DENSITY, "friction": 0.5, "restitution": 0.2} | keys


def listed(points, radii, **keys):
    with tempfile.NamedTemporaryFile("w", suffix=".csv", dir=_FOLDER.name, delete=False) as file:
        np.savetxt(file, np.column_stack([points, radii]), "%.9g", ",", header="x,y,z,radius", comments="")
    return grains(mesh=file.name, **keys)


def filled_cylinder(radius, depth, **keys):
    """So many that they settle to about that depth."""
    count, height = round(PACKING * math.pi * radius**2 * depth / GRAIN_VOLUME), depth * PACKING / 0.42
    shape = {"type": "cylinder", "radius": 0.995 * radius, "height": height}
    return grains(shape=shape, position=[0, 0, height / 2], radius=RADII, count=count, **keys)


def revolved(name, outline, sides=48, **keys):
    """A fixed ring. `outline` is its section in (r, z), anticlockwise."""
    angles, count = 2 * np.pi * np.arange(sides) / sides, len(outline)
    lines = [f"v {r * math.cos(a):.9g} {r * math.sin(a):.9g} {z:.9g}" for a in angles for r, z in outline]
    for i, j in np.ndindex(sides, count):
        corners = (i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)
        lines.append("f " + " ".join(str(a % sides * count + b % count + 1) for a, b in corners))
    with tempfile.NamedTemporaryFile("w", suffix=".obj", dir=_FOLDER.name, delete=False) as file:
        file.write("\n".join(lines))
    return {"name": name, "kind": "fixed", "mesh": str(Path(file.name)), "units": "m", "up": "z"} | keys


def run(bodies, duration, fps=20, regions=(), **options):
    scene = tachphys.Scene(simulation={"duration": duration, "fps": fps}, bodies=bodies, regions=regions)
    return tachphys.run(scene, **{"backend": "cpu", "threads": 1} | options)


def balls(result, frame=-1):
    """The centres and radii of the grains that are there."""
    fields = result.fields(frame % len(result.time))
    return fields.points[fields.radius > 0], fields.radius[fields.radius > 0]


def box_start(side=20, layers=25):
    """A loose, jittered lattice: the centres, the radii and the width of its box."""
    random, pitch, count = np.random.default_rng(0), 1.25 * DIAMETER, side * side * layers
    lattice = np.indices((side, side, layers)).reshape(3, -1).T
    points = pitch * (lattice + 0.5) + random.uniform(-0.07, 0.07, (count, 3)) * DIAMETER
    return points, DIAMETER * random.uniform(0.45, 0.55, count), side * pitch


def grain_box(side=20, layers=25, **keys):
    points, radii, width = box_start(side, layers)
    return [listed(points, radii, **keys), plane("floor"), *walls(width)]


@contextlib.contextmanager
def saved_box():
    """A file with the start, for another program, and one for its answer."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "start.npz"), **dict(zip(("points", "radii", "width"), box_start(), strict=True)))
        yield Path(folder, "start.npz"), Path(folder, "end.npz")


def deepest_overlap(points, radii, width):
    i, j = KDTree(points).query_pairs(2 * radii.max(), output_type="ndarray").T
    gaps = np.linalg.norm(points[i] - points[j], axis=1) - radii[i] - radii[j]
    return -min(gaps.min(initial=0), (np.minimum(points.min(1), width - points[:, :2].max(1)) - radii).min())


def box_packing(mass, height, width):
    """The share of the bed's volume that is grain, walls included. `height` is that of its centre of mass."""
    return mass / DENSITY / (2 * height * width**2)


def discharge(opening, depth, duration=0.9):
    """From a silo 2.5 times as wide as the hole in its flat floor. Lengths are in diameters.

    Returns the flow in kg/s once it is steady, and the bulk density at the start of that.
    """
    hole, radius, thickness = opening * DIAMETER / 2, 1.25 * opening * DIAMETER, DIAMETER / 2
    top, outer = 1.5 * depth * DIAMETER, radius + DIAMETER
    outline = [(hole + thickness, -thickness), (outer, -thickness), (outer, top), (radius, top), (radius, 0), (hole, 0)]
    below = {"name": "below", "min": [-1, -1, -1], "max": [1, 1, -2 * DIAMETER], "remove": True}
    result = run([filled_cylinder(radius, depth * DIAMETER), revolved("silo", outline)], duration, regions=[below])
    steady = result.time >= 0.4
    flow = np.polyfit(result.time[steady], result.region("below").removed[steady], 1)[0]
    points, radii = balls(result, int(np.argmax(steady)))
    low, high, inner = 0.25 * depth * DIAMETER, 0.6 * depth * DIAMETER, radius - 1.5 * DIAMETER
    inside = (points[:, 2] > low) & (points[:, 2] < high) & (np.hypot(*points[:, :2].T) < inner)
    bulk = DENSITY * 4 / 3 * (radii[inside] ** 3).sum() / (inner**2 * (high - low))
    return flow, bulk


def beverloo(opening, bulk):
    return 0.58 * bulk * math.sqrt(GRAVITY) * ((opening - 1.5) * DIAMETER) ** 2.5


def floor_load(depth, width=10):
    """In a round silo, at rest: the depth of bed in diameters whose weight the floor bears, and the result."""
    radius, top = width * DIAMETER / 2, 1.5 * depth * DIAMETER
    tube = revolved("silo", [(radius, -0.01), (radius + 0.01, -0.01), (radius + 0.01, top), (radius, top)])
    result = run([filled_cylinder(radius, depth * DIAMETER), tube, plane("floor")], 1.0)
    floor, silo = (result.body(name).force[-4:, 2].mean() for name in ("floor", "silo"))
    return depth * floor / (floor + silo), result


ROUGH_FLOOR = plane("floor", friction=1.0)
"""It takes the grains' rolling friction."""


def poured_heap(friction, rolling, count=2400, rest=1.0):
    """Poured in 3 s from an inlet just above where its tip will be. `rolling` is in metres."""
    inlet = {"shape": {"type": "cylinder", "radius": 3.2 * DIAMETER, "height": 3 * DIAMETER}, "velocity": [0, 0, -0.3]}
    source = {"rate": count * GRAIN_VOLUME * DENSITY / 3, "until": 3}
    keys = {"friction": friction, "rolling_friction": rolling, "position": [0, 0, 1.05 * count ** (1 / 3) * DIAMETER]}
    return run([grains(radius=RADII, source=source, **inlet, **keys), ROUGH_FLOOR], 3 + rest, fps=10)


def profile(points, radii):
    """The middles of rings one diameter wide about the z axis, and the depth of a bed with each ring's grains."""
    volumes = np.bincount((np.hypot(*points[:, :2].T) / DIAMETER).astype(int), 4 / 3 * np.pi * radii**3)
    middles = (np.arange(len(volumes)) + 0.5) * DIAMETER
    return middles, volumes / (2 * np.pi * middles * DIAMETER * PACKING)


def repose(points, radii):
    """In degrees: the slope of the heap's surface, away from its rounded tip and its foot."""
    distance, top = np.hypot(*points[:, :2].T), points[:, 2] + radii
    rings = (distance / DIAMETER).astype(int)
    surface = []
    for ring in range(rings.max() + 1):  # the grains that would cover the ring once
        if len(heights := np.sort(top[rings == ring])[-round(2 * np.pi * (ring + 0.5)) :]):
            surface.append(((ring + 0.5) * DIAMETER, heights.mean()))
    r, height = np.array(surface).T
    flank = (height < 0.85 * height.max()) & (height > max(0.2 * height.max(), 1.5 * DIAMETER)) & (r > 3 * DIAMETER)
    return -math.degrees(math.atan(np.polyfit(r[flank], height[flank], 1)[0]))


def settled_column(radius, height, **keys):
    """The centres and radii of grains that have settled in a smooth tube."""
    top = 1.6 * height
    tube = revolved("tube", [(radius, -0.01), (radius + 0.01, -0.01), (radius + 0.01, top), (radius, top)], friction=0)
    return balls(run([filled_cylinder(radius, 1.1 * height, **keys), tube, plane("floor")], 0.5, fps=10))


def run_out(column, height, **keys):
    """The lower part of a column is let go. Returns two measures of how far it spreads.

    They are the radius that holds 95% of the grains, and that at which the deposit thins to half a diameter.
    """
    points, radii = (each[column[0][:, 2] < height] for each in column)
    duration = round(3 * math.sqrt(height / GRAVITY) + 0.4, 1)
    result = run([listed(points, radii, **keys), ROUGH_FLOOR], duration, fps=10)
    middles, depths = profile(*balls(result))
    edge = int(np.argmax(np.append(depths, 0) < DIAMETER / 2))
    thinning = np.interp(DIAMETER / 2, depths[edge : edge - 2 : -1], middles[edge : edge - 2 : -1])
    return np.array([np.quantile(np.hypot(*balls(result)[0][:, :2].T), 0.95), thinning])


def lube(aspect):
    """The final radius over the first."""
    return 1 + (1.24 * aspect if aspect < 1.7 else 1.6 * math.sqrt(aspect))
