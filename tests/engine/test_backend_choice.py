"""What `auto` takes, on a machine whose GPU and cores are made up."""

import logging
import subprocess

import pytest
from rigs import box, cube, floor, scene, slab

import tachphys
from tachphys.device import backends, runtime
from tachphys.engine import backend_choice, executors, gpu_trial
from tachphys.simulation.batch import demands_of
from tachphys.studies import scheduling

LARGE = scene([box("sand", (0.5, 0.5, 0.4), (0, 0, 0.2), "particles", radius=0.004), floor()], 5)


@pytest.fixture
def trials(monkeypatch, tmp_path):
    """Gives the machine a large GPU. Returns the exit statuses that its trials will have."""
    gpu, statuses = backends.BackendStatus("cuda", True, "Some GPU", multiprocessors=100, memory=2**35), [0]

    def find_device(name):
        return {"cuda": gpu, "cpu": backends.find_device("cpu")}.get(name, backends.BackendStatus(name, False, ""))

    def trial(command, **_):
        return subprocess.CompletedProcess(command, statuses.pop(0), "points differ by so much", "it crashed")

    for module in (backend_choice, executors, gpu_trial):
        monkeypatch.setattr(module, "find_device", find_device)
    monkeypatch.setattr(gpu_trial, "subprocess", type("subprocess", (), vars(subprocess) | {"run": trial}))
    monkeypatch.setattr(backend_choice.runtime, "available_threads", lambda: 8)
    monkeypatch.setattr(backend_choice, "probe", find_device)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return statuses


def choice(described, runs=1, backend="auto", precision="single"):
    return backend_choice.choose_backend(backend, precision, lambda: demands_of([described], runs))


@pytest.mark.parametrize("name", ["tip_or_slide", "torus_fall", "box_heap", "gripper", "stiff_torus_slope"])
def test_a_small_scene_stays_on_the_cpu_and_starts_no_trial(name, trials):
    backend, reason = choice(tachphys.Scene.load(name))
    assert backend == "cpu" and "Some GPU" in reason
    assert trials == [0]


@pytest.mark.slow
def test_a_gpu_is_taken_for_large_scenes_and_many_variants_and_is_tried_once(trials):
    assert choice(LARGE)[0] == "cuda"
    assert choice(scene([slab(resolution=0.003), floor()], 10))[0] == "cuda"
    assert [choice(scene([cube(), floor()]), runs)[0] for runs in (100, 10**6)] == ["cpu", "cuda"]


def test_a_gpu_that_disagrees_is_refused_and_warned_of(trials):
    trials[:] = [3]
    for _ in range(2):
        backend, reason = choice(LARGE)
        assert backend == "cpu" and "disagrees with the CPU: points differ" in reason
    with pytest.warns(tachphys.TachphysWarning, match="Some GPU disagrees"):
        assert choice(LARGE, backend="cuda") == ("cuda", None)


def test_a_gpu_whose_trial_crashes_is_refused_for_now(trials):
    trials[:] = [-11, 0]
    assert choice(LARGE) == ("cpu", "Some GPU (cuda) failed a trial: it crashed")
    assert choice(LARGE)[0] == "cuda"


def test_a_gpu_that_once_agreed_is_left_when_it_is_busy_or_the_precision_is_double(trials, monkeypatch):
    assert [choice(LARGE, precision=precision)[0] for precision in ("single", "double")] == ["cuda", "cpu"]
    monkeypatch.setattr(backend_choice, "probe", lambda name: backends.BackendStatus(name, False, "it is full"))
    assert choice(LARGE) == ("cpu", "on cuda it is full")


def test_an_open_simulation_decides(trials):
    with tachphys.Simulation(scene([cube(), floor()]), "cpu", threads=1):
        assert choice(LARGE) == ("cpu", "an open simulation uses it")
    assert runtime.backend_in_use() is None


def test_a_run_says_what_was_chosen(trials, caplog):
    with caplog.at_level(logging.INFO, "tachphys.backend"):
        summary = tachphys.run(scene([cube(), floor()], 0.05), threads=1, frames=False).summary
    assert caplog.messages == [f"Chose the backend cpu: {summary['backend_reason']}."]


@pytest.mark.parametrize(("count", "expected"), [(4, "cpu"), (400, "cuda")])
def test_a_sweeps_choice_does_not_depend_on_how_it_is_shared_out(count, expected, trials, monkeypatch):
    class ChosenError(Exception):
        pass

    def stop(*arguments):
        raise ChosenError(arguments[-1][0])

    monkeypatch.setattr("tachphys.studies.sharing.device_held", stop)
    monkeypatch.setattr("tachphys.studies.cluster.local_cluster", stop)
    vary = {"simulation.slope": f"0:45:{count}", "box.friction": f"0:1:{count}"}
    for sharing in ({}, {"batch": 1}, {"workers": 2, "threads": 1}):
        with pytest.raises(ChosenError, match=expected):
            tachphys.sweep("tip_or_slide", vary, **sharing)
    assert scheduling.chosen_device(("cpu", "single", None), list) == ("cpu", "single", None)
