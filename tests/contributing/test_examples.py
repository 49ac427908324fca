"""The examples of CONTRIBUTING.md work as written, on a copy of the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from rigs import OPTIONS

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def follow(heading, folder):
    """Returns the files that the section changes."""
    page = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    section, changed = page.split(f"## {heading}\n")[1].split("\n## ")[0], set()
    for name, text in re.findall(r"```python\n# (\S+)\n(.*?)```", section, re.S):
        (folder / name).write_text(text, encoding="utf-8")
        changed.add(name)
    for name, diff in re.findall(r"```diff\n--- (\S+)\n(.*?)```", section, re.S):
        old, new = ("".join(line[1:] for line in diff.splitlines(True) if line[0] != other) for other in "+-")
        text = (folder / name).read_text(encoding="utf-8")
        assert text.count(old) == 1, f"{name} no longer has this line once: {old}"
        (folder / name).write_text(text.replace(old, new), encoding="utf-8")
        changed.add(name)
    return changed


@pytest.mark.parametrize(("example", "files"), [("material", 2), ("constraint", 4)])
def test_an_example_works(example, files, tmp_path):
    for name in ("tachphys", "tests"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    assert len(follow(f"Adding a {example}", tmp_path)) == files
    trials = f"tests/contributing/{example}_trials.py"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-s", "--backend", OPTIONS["backend"], trials],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    print(done.stdout)
    assert done.returncode == 0 and "passed" in done.stdout, done.stdout[-4000:] + done.stderr[-2000:]
