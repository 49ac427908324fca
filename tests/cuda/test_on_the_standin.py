"""Runs the tests of the CUDA path on a stand-in for the driver, which executes their PTX on the CPU."""

import json
import os
import re
import shutil
import subprocess
import sys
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
    run_tests(["--ptx", folder, "--arch", "none"], "tests/cuda", "tests/physics", "tests/engine")
    return folder


def test_the_physics_holds_with_threads_in_order(ptx):
    assert len(list(ptx.glob("*.ptx"))) > 10


def test_the_physics_holds_with_threads_shuffled(ptx):
    run_tests(["--order", "shuffled"], "tests/physics", "-k", "not precisions")


@pytest.mark.skipif(not shutil.which("ptxas"), reason="ptxas, from NVIDIA's CUDA toolkit, is not installed")
def test_every_kernel_assembles_with_hardly_a_spill_and_no_atomic_on_floats(ptx):
    subprocess.run([sys.executable, STANDIN, "--ptx", ptx, "--arch", "sm_90"], check=True, capture_output=True)
    kernels = json.loads((ptx / "ptxas.json").read_text(encoding="utf-8"))
    assert sum(kernel["name"].startswith("frame") for kernel in kernels) > 10
    assert [each for each in kernels if each["spill_store_bytes"] > MOST_SPILLED or each["float_atomics"]] == []


def test_no_kernel_has_a_barrier_with_a_value_or_reads_past_the_fences(ptx):
    """LLVM may copy the first into two branches. A load marked `.nc` may be served from before another team's write."""
    frames = [text for path in ptx.glob("*.ptx") if ".entry frame" in (text := path.read_text(encoding="utf-8"))]
    assert any("membar.gl" in text for text in frames)
    assert not any(re.search(r"bar\.red|ld\.global\.nc", text) for text in frames)


def test_doctor_compares_the_gpu_with_the_cpu_and_shows_the_rule():
    said = on_the_standin([], "tachphys", "doctor")
    assert "It agrees with the CPU" in said
    assert re.search(r"grains +from about [\d,]+", said)
