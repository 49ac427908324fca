"""Runs the tests of the CUDA path on a stand-in for the driver, which executes their PTX on the CPU."""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
STANDIN = Path(os.environ.get("CUDA_STANDIN", ROOT.parent / "shared" / "tools" / "cuda_standin")) / "run"
MOST_SPILLED = 64

pytestmark = [
    pytest.mark.gpu_path,
    pytest.mark.skipif(not STANDIN.exists(), reason=f"there is no CUDA stand-in at {STANDIN}; set CUDA_STANDIN"),
]


def on_the_standin(options, *command):
    done = subprocess.run(
        [sys.executable, STANDIN, *options, "--", sys.executable, "-m", *command],
        capture_output=True,
        text=True,
        cwd=ROOT,
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
    return done.stdout


def run_tests(options, *paths):
    said = on_the_standin(options, "pytest", "-q", "-n2", "--backend", "cuda", "-m", "small", *paths)
    assert re.search(r"\d+ passed", said) and "skipped" not in said


@pytest.fixture(scope="module")
def ptx(tmp_path_factory):
    """The folder with every kernel that the tests compiled."""
    folder = tmp_path_factory.mktemp("ptx")
    run_tests(["--ptx", folder, "--arch", "none"], "tests/cuda", "tests/physics", "tests/engine", "tests/solvers")
    return folder


def frame_kernels(folder):
    texts = {path: path.read_text(encoding="utf-8") for path in folder.glob("*.ptx")}
    return {path: text for path, text in texts.items() if ".entry frame" in text}


def test_the_physics_holds_with_threads_in_order(ptx):
    assert len(frame_kernels(ptx)) > 10


@pytest.mark.long
def test_the_physics_holds_with_threads_shuffled(ptx):
    run_tests(["--order", "shuffled"], "tests/physics", "-k", "not precisions")


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("ptxas"), reason="ptxas, from NVIDIA's CUDA toolkit, is not installed")
def test_every_kernel_assembles_with_hardly_a_spill(ptx):
    def spilled(path):
        """In bytes, over the kernel and the function that LLVM makes of its body."""
        done = subprocess.run(["ptxas", "-v", "-arch=sm_90", "-o", os.devnull, path], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return sum(map(int, re.findall(r"(\d+) bytes spill stores", done.stderr)))

    with ThreadPoolExecutor(2) as pool:
        spills = list(pool.map(spilled, frame_kernels(ptx)))
    assert max(spills) <= MOST_SPILLED, spills


def test_no_kernel_has_an_instruction_that_would_break_the_rules(ptx):
    """A barrier with a value, a load that may be served from before another team's write, or an atomic on floats."""
    texts = frame_kernels(ptx).values()
    assert any("membar.gl" in text for text in texts)
    assert not any(re.search(r"bar\.red|ld\.global\.nc|\b(atom|red)\.[\w.]*f(32|64)", text) for text in texts)


@pytest.mark.long
def test_doctor_compares_the_gpu_with_the_cpu_and_shows_the_rule():
    said = on_the_standin(["--multiprocessors", "132"], "tachphys", "doctor")
    assert "It agrees with the CPU" in said
    assert re.search(r"particles +from about [\d,]+", said)


@pytest.mark.long
def test_a_new_material_and_a_new_constraint_work():
    said = on_the_standin(["--order", "shuffled"], "pytest", "-q", "-n2", "--backend", "cuda", "tests/contributing")
    assert "2 passed" in said
