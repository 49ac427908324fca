"""The search for a threshold, against closed forms."""

import contextlib
import json
import math
import warnings

import pytest
from front_end import read_rows
from mechanisms import jaws
from viewing import command

import tachphys
from tachphys import FindResult, InputError, Result, Scene, SimulationError, TachphysWarning
from tachphys.studies import batches
from tachphys.studies.finding.search import Search, Span, Trial

pytestmark = pytest.mark.filterwarnings("error::tachphys.TachphysWarning")
TOPPLED, SLOPE, CPU = "box.outcome==toppled", "simulation.slope", {"backend": "cpu"}


def box(width, height, **changes):
    sizes = {"box.shape.size": [width, width, height], "box.position.z": height / 2, "box.friction": 2}
    return Scene.load("tip_or_slide", sizes | changes)


def search(span, holds, at_once=7):
    def run(values, stretch, later):
        return [Trial(value, stretch, "", holds(value), False, batches.VariantEnd("finished")) for value in values]

    return Search(span, at_once, run).find(())


@pytest.mark.parametrize("at_once", [3, 31])
@pytest.mark.parametrize(("low", "high", "edge"), [(0, 45, 26.5), (0, 1e4, 2), (1e-9, 2e-9, 1.3e-9), (-9, -1, -1.001)])
def test_the_bracket_is_narrow_beside_the_range_and_the_value(low, high, edge, at_once):
    change = search(Span(low, high), lambda value: value > edge, at_once).as_given
    assert change.below.value <= edge < change.above.value
    assert change.width <= min(2e-4 * (high - low), 1e-3 * abs(edge))


def test_the_search_ends_at_zero_at_whole_numbers_and_among_failures():
    assert search(Span(-1, 2), lambda value: value > 0).as_given.width < 1e-6
    assert [trial.value for trial in search(Span(1, 1000, True), lambda value: value >= 377).as_given] == [376, 377]
    blurred = search(Span(0, 1), lambda value: None if 0.4 < value < 0.6 else value > 0.5).as_given
    assert 0.35 < blurred.below.value <= 0.4 and 0.6 <= blurred.above.value < 0.65
    hidden = search(Span(0, 1), lambda value: value > 0.01 if value else None).as_given
    assert hidden.middle == pytest.approx(0.01, rel=1e-3)


@pytest.mark.parametrize(("width", "height", "is_slow"), [(0.6, 2.0, True), (0.004, 0.003, False)])
def test_a_box_of_any_size_tips_at_its_angle_though_the_scene_ends_too_soon(width, height, is_slow):
    with pytest.warns(TachphysWarning, match="Within its own 1 s it is 24") if is_slow else contextlib.nullcontext():
        result = tachphys.find(box(width, height), {SLOPE: (0, 60)}, TOPPLED, **CPU)
    assert result.bracket[1] - result.bracket[0] < 0.02
    assert result.value == pytest.approx(math.degrees(math.atan(width / height)), abs=0.05)
    assert result.key == SLOPE and result.bracket[0] <= result.value <= result.bracket[1]


def test_a_number_is_found_for_the_scenes_own_duration_with_a_warning():
    scene = box(0.2, 0.1, **{"box.friction": 0, "simulation.duration": 0.25, "simulation.fps": 20})
    with pytest.warns(TachphysWarning, match="depends on the duration.* in runs of 1 s it is 0.58"):
        result = tachphys.find(scene, {SLOPE: "0:45"}, "box.x>0.05", **CPU)
    assert result.value == pytest.approx(math.degrees(math.asin(0.1 / 9.81 / 0.25**2)), rel=0.01)


def test_it_says_if_the_condition_never_changes_or_changes_twice_or_a_run_fails():
    small = box(0.02, 0.04)
    with pytest.warns(TachphysWarning, match="never changes"):
        result = tachphys.find(small, {SLOPE: (0, 10)}, TOPPLED, **CPU)
    assert (result.value, result.bracket) == (None, None)
    with pytest.warns(TachphysWarning, match="more than once: 2 times"):
        result = tachphys.find(small, {SLOPE: (-40, 40)}, TOPPLED, tolerance=0.1, **CPU)
    assert result.value == pytest.approx(-26.565, abs=0.1)
    level = box(0.1, 0.1, **{SLOPE: 0, "simulation.duration": 0.1})
    with pytest.warns(TachphysWarning, match="1 of .* had no result. box.mass = 0: .*greater than 0"):
        result = tachphys.find(level, {"box.mass": (0, 100)}, "floor.fz<-9.81", **CPU)
    assert result.value == pytest.approx(1, rel=1e-3)


def test_a_search_whose_runs_all_fail_does_not_offer_to_resume(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "run_together", lambda scenes, **_: [SimulationError("It blew up.")] * len(scenes))
    asked = ("find", "tip_or_slide", "--vary", f"{SLOPE}=0:45", "--until", TOPPLED, "--backend", "cpu")
    said = command(*asked, "--out", tmp_path, status=1).stderr
    assert "No run had a result" in said and "It blew up" in said and "tachphys resume" not in said


def test_it_says_if_a_body_that_slid_was_only_carried():
    belt = {"floor.motion": [{"time": 0.2, "surface_velocity": [0, 0, 0]}], "simulation.duration": 0.2}
    scene, speed = box(0.1, 0.05, **belt, **{SLOPE: 0}), "floor.motion.0.surface_velocity.x"
    with pytest.warns(TachphysWarning, match="only was carried.*box.slip"):
        result = tachphys.find(scene, {speed: (0, 0.1)}, "box.outcome==slid", tolerance=0.01, **CPU)
    assert result.bracket[0] <= 0.01 <= result.bracket[1]


def test_a_key_of_whole_numbers():
    scene = box(
        0.1, 0.1, **{SLOPE: 0, "simulation.duration": 0.05, "box.repeat": {"count": [1] * 3, "spacing": [1] * 3}}
    )
    result = tachphys.find(scene, {"box.repeat.count.x": (2, 6)}, "floor.fz<-40", **CPU)
    assert (result.value, result.bracket) == (5, (4, 5)) and "holds from box.repeat.count.x = 5" in repr(result)


@pytest.mark.parametrize(
    ("vary", "until", "message"),
    [
        ({SLOPE: "45:0"}, TOPPLED, "lesser first"),
        ({SLOPE: "0:45:10"}, TOPPLED, "LOW:HIGH"),
        ({SLOPE: (0, math.inf)}, TOPPLED, "finite"),
        ({SLOPE: "0:1", "box.mass": "1:2"}, TOPPLED, "one key"),
        ({"box.frction": "0:1"}, TOPPLED, "Did you mean 'friction'"),
        ({"simulation.contact": "0:1"}, TOPPLED, "portable"),
        ({SLOPE: "0:45"}, "crate.z<0", "The names are box, floor"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(vary, until, message, tmp_path):
    with pytest.raises(InputError, match=message):
        tachphys.find("tip_or_slide", vary, until, tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_command_shows_the_runs_either_side(tmp_path):
    asked = ("find", "tip_or_slide", "--vary", f"{SLOPE}=0:45", "--until", TOPPLED, "--backend", "cpu")
    said = command(*asked, "--set", "simulation.fps=10", "--out", tmp_path).stdout
    found = json.loads((tmp_path / "find.json").read_bytes())
    assert found["key"] == SLOPE and found["value"] == pytest.approx(26.565, abs=0.05)
    assert f"holds above {SLOPE} = {found['value']}" in said
    assert f"holds above {SLOPE} = {found['value']}" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert {"find.png", "figure.png"} < {path.name for path in tmp_path.iterdir()}
    heights = [Result.load(tmp_path / side).body("box").position[-1, 2] for side in ("below", "above")]
    assert heights == pytest.approx([0.1, 0.05], abs=1e-3)
    # In the scene as given, too, the condition differs at the ends of the bracket.
    ends = tachphys.sweep(Scene.load("tip_or_slide", {"simulation.fps": 10}), {SLOPE: found["bracket"]}, **CPU)
    assert (ends.body("box").outcome == "toppled").tolist() == [False, True]
    assert "--overwrite" in command(*asked, "--out", tmp_path, status=2).stderr
    command(*asked, "--tolerance", 5, "--no-frames", "--out", tmp_path, "--overwrite")
    assert not [*tmp_path.rglob("*.png"), *tmp_path.rglob("*.vtu")]


def test_a_stopped_search_runs_only_what_is_left(tmp_path, monkeypatch):
    def counted(scenes, **options):
        if len(counts) == stop_at:
            raise KeyboardInterrupt
        counts.append(len(scenes))
        return run_together(scenes, **options)

    run_together, counts, stop_at = batches.run_together, [], None
    monkeypatch.setattr(batches, "run_together", counted)
    question = (box(0.02, 0.04, **{"simulation.duration": 0.5, "simulation.fps": 10}), {SLOPE: (0, 45)}, TOPPLED)
    whole = tachphys.find(*question, tmp_path / "whole", frames=False, **CPU)
    runs, counts, stop_at = sum(counts), [], 3
    with pytest.raises(KeyboardInterrupt):
        tachphys.find(*question, tmp_path / "stopped", frames=False, batch=4, **CPU)
    assert FindResult.load(tmp_path / "stopped").value is None
    (tmp_path / "stopped").rename(tmp_path / "moved")
    stop_at = None
    assert f"= {whole.value}" in command("resume", tmp_path / "moved").stdout
    assert sum(counts) == runs and read_rows(tmp_path / "moved/find.csv") == read_rows(tmp_path / "whole/find.csv")
    assert tachphys.resume(tmp_path / "moved").bracket == whole.bracket and sum(counts) == runs


@pytest.mark.long
def test_workers_find_the_same(tmp_path):
    pytest.importorskip("distributed")
    question = (box(0.02, 0.04), {SLOPE: (0, 45)}, TOPPLED)
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        shared = tachphys.find(*question, tmp_path, workers=2, frames=False, **CPU)
    assert shared.bracket == tachphys.find(*question, **CPU).bracket


def test_the_least_grip_force_is_coulombs():
    bodies, joints = jaws(1, mass=1.2, height=0.1, geared=True)
    scene = Scene(bodies=bodies, joints=joints, simulation={"duration": 0.3})
    result = tachphys.find(scene, {"l.motor.force": (1, 100)}, "part.outcome==stuck", **CPU)
    assert result.value == pytest.approx(1.2 * 9.81 / 0.6, rel=0.01)  # The geared jaws share the force.
