"""The mesher is asked for exactly where it has a wheel."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement


@pytest.mark.parametrize(
    ("system", "machine", "version", "has_wheel"),
    [
        ("linux", "x86_64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.55-1 (2023-09-29)", True),
        ("win32", "AMD64", "10.0.22631", True),
        ("darwin", "arm64", "Darwin Kernel Version 23.6.0: Mon Jul 29 21:14:30 PDT 2024", False),
        ("darwin", "arm64", "Darwin Kernel Version 24.1.0: Thu Oct 10 21:03:15 PDT 2024", True),
        ("darwin", "arm64", "Darwin Kernel Version 25.0.0: Wed Sep 17 21:41:45 PDT 2025", True),
    ],
)
def test_the_meshers_marker(system, machine, version, has_wheel):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    (mesher,) = [each for each in map(Requirement, project["dependencies"]) if each.name == "pytetwild"]
    machine = {"sys_platform": system, "platform_machine": machine, "platform_version": version}
    assert mesher.marker.evaluate(machine) == has_wheel
