"""The tutorial's commands run as they are written, and give what it says and what Coulomb's law does."""

import json
import math
import re
import shlex
import shutil
from pathlib import Path

import pytest
from viewing import command

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "meshes", "meshes")
    said = ""
    for language, text in re.findall(r"```(\w+)\n(.*?)\n```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.S):
        if language == "toml":
            Path("pick.toml").write_text(text, encoding="utf-8")
        elif language == "sh":
            program, *arguments = shlex.split(text)
            # Simulations in one process share a backend, and the other tests here use the CPU.
            outcome = command(*arguments, *["--backend", "cpu"] * ("--out" in arguments))
            said = outcome.stdout
            assert program == "tachphys" and not outcome.stderr
        else:
            words, number = text.rsplit(" ", 1)
            assert float(re.search(rf"{re.escape(words)} (\S+)\. ", said)[1]) == pytest.approx(float(number), rel=2e-3)

    # A flange, a barrel and its chamfer, less the bore, in mm³ over π. Their sections are polygons of 24 sides.
    volume = 28**2 * 8 + 18**2 * 35 + 2 * (18**2 + 18 * 16 + 16**2) / 3 - 10**2 * 45
    load = 7850e-9 * volume * 12 * math.sin(math.pi / 12) * (9.81 + 5)
    found = [json.loads(Path(folder, "find.json").read_bytes())["value"] for folder in ("least", "oily", "margin")]
    assert found == pytest.approx([load / 0.3, load / 0.15, load / 40], rel=0.002)
