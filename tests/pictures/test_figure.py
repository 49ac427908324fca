"""What the figure shows, read back from its pixels."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage
from viewing import CUBE, FLOOR, HOSTILE, blue, centroid, cube_on_slope, orange, pixels, run

from tachphys.pictures.canvas import Camera, axes_from
from tachphys.pictures.curves import energy_chart, path_charts, speed_chart
from tachphys.pictures.plots import write_comparison_plots
from tachphys.pictures.recording import Recording
from tachphys.pictures.shading import draw
from tachphys.pictures.shoot import Shoot
from tachphys.pictures.strip import telling_times, write_figure

SIDE = 300
BALL = {"name": "ball", "kind": "rigid", "shape": {"type": "sphere", "radius": 0.05}}


def picture(result, frame=0):
    shoot = Shoot([Recording(result)])
    return next(shoot.pictures([(0, frame)], SIDE, SIDE)), shoot.camera(0, frame, SIDE, SIDE)


def floating(*bodies):
    return run(*bodies, gravity=[0, 0, 0], duration=0.05)


def test_a_row_per_variant_shows_one_cube_sliding_downhill_and_one_holding(tmp_path):
    write_figure([("slips", cube_on_slope(0.1)), ("holds", cube_on_slope(1.0))], tmp_path / "f.png", snapshots=4)
    mask = ndimage.binary_opening(ndimage.binary_closing(orange(tmp_path / "f.png"), iterations=2), iterations=12)
    labels, count = ndimage.label(mask)
    assert count == 8
    spots = np.array([centroid(labels == number) for number in range(1, 9)])
    rows = [row[np.argsort(row[:, 0])] for row in np.split(spots[np.argsort(spots[:, 1])], 2)]
    slid = rows[0] - rows[1] - (rows[0] - rows[1])[0]
    assert np.ptp(rows[1][:, 1]) < 1
    assert (np.diff(slid, axis=0) > 5).all()
    # Tilted gravity is drawn as a slope: 30° from the side, a little steeper from where the camera stands.
    assert 30 < np.degrees(np.arctan2(slid[-1, 1], slid[-1, 0])) < 40


def test_a_ball_has_the_size_that_the_scale_gives_it_and_smooth_edges():
    image, camera = picture(floating(BALL))
    coverage = np.clip((255 - pixels(image)[:, :, 2]) / 225, 0, 1)
    assert coverage.sum() == pytest.approx(np.pi * (0.05 * camera.scale) ** 2, rel=0.02)
    assert ((coverage > 0.2) & (coverage < 0.8)).sum() > 0.05 * camera.scale


def test_the_shadow_lies_where_the_light_throws_it():
    stage = Recording(floating(BALL | {"position": [0, 0, 0.2]}, FLOOR)).stage.with_floors(np.zeros((1, 3)), size=5)
    camera = Camera(axes_from(np.array([0.5, -1, 0.5])), np.array([0, 0, 0.1]), 800, SIDE, SIDE)
    image, light = draw(stage, stage.first, camera), stage.towards_light(camera.axes)
    expected = camera.project(np.array([0, 0, 0.2]) - 0.2 / light[2] * light)[:2]
    colours = pixels(image)
    dark = ndimage.binary_opening((colours.max(axis=2) < 198) & (np.ptp(colours, axis=2) < 15), iterations=2)
    np.testing.assert_allclose(centroid(dark), expected, atol=2)
    assert dark.sum() == pytest.approx(np.pi * 40**2 / light[2] * -camera.axes[2, 2], rel=0.2)


def test_the_nearer_body_hides_the_farther_from_either_side():
    stage = Recording(floating(BALL | {"position": [0, -0.1, 0]}, CUBE | {"position": [0, 0.1, 0]})).stage
    disc, square = np.pi * 50**2, 100**2
    for side, expected in ((-1, (disc, square - disc)), (1, (0, square))):
        image = draw(stage, stage.first, Camera(axes_from(np.array([0, side, 0])), np.zeros(3), 1000, SIDE, SIDE))
        assert (orange(image).sum(), blue(image).sum()) == pytest.approx(expected, abs=0.04 * square)


def test_only_a_wall_that_hides_the_bodies_turns_to_glass():
    wall = {"kind": "fixed", "shape": {"type": "box", "size": [0.6, 0.02, 0.3]}}
    walls = wall | {"name": "front", "position": [0, -0.1, 0.15]}, wall | {"name": "back", "position": [0, 0.1, 0.15]}
    result = floating(CUBE, *walls)
    assert [actor.glass for actor in Shoot([Recording(result)]).stages[0].actors] == [False, True, False]
    image, camera = picture(result)
    assert orange(image).sum() > (0.1 * camera.scale) ** 2


def test_the_camera_follows_a_body_that_travels_far():
    result = run(BALL | {"velocity": [50, 0, 0]}, gravity=[0, 0, 0])
    for frame in (0, 5, 8):
        mask = orange(picture(result, frame)[0])
        assert mask.mean() > 0.05
        np.testing.assert_allclose(centroid(mask), SIDE / 2, atol=5)


def test_snapshots_gather_where_something_happens():
    fall = np.sqrt(2 * 0.5 / 9.81)
    times = telling_times([Recording(run(CUBE | {"position": [0, 0, 0.55]}, FLOOR, duration=3, fps=50))], 6)
    assert (times[0], times[-1]) == (0, 3)
    assert (np.diff(times) > 0).all()
    assert 0.6 * fall < times[-2] < 1.2 * fall


def test_a_belt_carries_its_pattern_as_far_as_its_surface_goes():
    stop = [{"time": 1, "surface_velocity": [2, 0, 0]}, {"time": 2, "surface_velocity": [0, 0, 0]}]
    belt = {"name": "belt", "kind": "fixed", "shape": {"type": "box", "size": [1, 1, 0.1]}, "motion": stop}
    result = floating(CUBE | {"position": [0, 0, 1]}, belt)
    actor = Recording(result).stage.actors[1]
    assert [actor.pattern_shift(time)[0] * actor.square for time in (0, 0.5, 1, 9)] == pytest.approx([0, 0.25, 1, 2])


def test_plots_overlay_path_speed_and_energy_and_take_labels_as_text(tmp_path):
    rows = [(HOSTILE, cube_on_slope(0.0)), ("_holds", cube_on_slope(1.0))]
    variants = [(label, Recording(result)) for label, result in rows]
    (slips, holds), path = speed_chart(variants).curves, path_charts(variants)[0].curves[0]
    np.testing.assert_allclose([slips.y, holds.y], [9.81 / 2 * slips.x, 0 * holds.x], atol=0.01)
    assert path.x[-1] == pytest.approx(9.81 / 4 * 0.4**2, rel=0.02)
    assert np.ptp(energy_chart(variants).curves[0].y) < 0.02 * 9.81 / 2 * path.x[-1]

    write_comparison_plots(rows, tmp_path / "plots.png")
    write_figure(rows, tmp_path / "figure.png", width=600)
    for lines in (orange(tmp_path / "plots.png"), blue(tmp_path / "plots.png")):
        assert all(quarter.any() for half in np.array_split(lines, 2) for quarter in np.array_split(half, 2, axis=1))


def test_drawing_does_not_import_taichi():
    modules = "tachphys.pictures.strip, tachphys.pictures.film, tachphys.pictures.report"
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'taichi' not in sys.modules"], check=True)
