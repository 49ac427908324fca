"""validate, as typed. tests/physics runs every trial."""

import math
import re
from pathlib import Path

import pytest
from front_end import RUNAWAY
from typer.testing import CliRunner

from tachphys.cli import app
from tachphys.validation.bodies import G, cube, floor
from tachphys.validation.cases import CASES
from tachphys.validation.checks import above, below, near, nil, within
from tachphys.validation.readings import acceleration
from tachphys.validation.trial import USUAL, Case, Trial


def validate(*arguments, status=0):
    outcome = CliRunner().invoke(app, ["validate", "--backend", "cpu", *arguments], catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome


def test_a_case_prints_expected_measured_and_error_under_each_model():
    printed = validate("skid", "--contact", "portable", "--contact", "IMPULSE").stdout
    rows = [re.split(r"\s{2,}", line.strip()) for line in printed.splitlines() if "speed (m/s)" in line]
    assert [row[1] for row in rows] == ["portable", "impulse"]
    for *_, expected, measured, error, limit, verdict in rows:
        assert float(expected) == pytest.approx(2 * 5 / 7, rel=1e-5)
        assert float(measured) == pytest.approx(2 * 5 / 7, rel=5e-3)
        assert float(error.rstrip("%")) < float(limit.rstrip("%"))
        assert verdict == "ok"


def test_a_miss_or_a_failed_run_exits_with_1_after_the_rest_have_run(monkeypatch):
    def ignoring_friction(result):
        yield near("acceleration", acceleration(result, "cube", 0, 0.2)[0], G / 2, 0.01)

    trials = [
        Trial(name, ignoring_friction, [cube(**keys), floor()], 0.2, tier=USUAL, slope=30)
        for name, keys in (("rough", {"friction": 0.3}), ("runaway", RUNAWAY), ("smooth", {"friction": 0}))
    ]
    monkeypatch.setitem(CASES, "wrong", Case("wrong", "Friction does nothing.", tuple(trials)))
    outcome = validate("wrong", "--contact", "portable", status=1)
    assert [line.split()[-1] for line in outcome.stdout.splitlines()[-3:]] == ["MISS", "MISS", "ok"]
    assert "2 of 3 runs missed" in outcome.stderr
    assert "wrong: rough, under portable: acceleration" in outcome.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["stik"], "Did you mean 'stick'?"),
        (["--contact", "penalty"], "no contact model 'penalty'"),
        (["--quick", "--all"], "exclude each other"),
        (["squeeze", "--contact", "impulse"], "No trial of squeeze can run under impulse"),
    ],
)
def test_bad_input_exits_with_2(arguments, message):
    assert message in validate(*arguments, status=2).stderr


def test_every_case_is_listed_and_documented():
    page = (Path(__file__).parents[2] / "docs" / "validation.md").read_text(encoding="utf-8")
    assert [line.split()[0] for line in validate("--list").stdout.splitlines()] == list(CASES)
    assert [name for name in CASES if f"`{name}`" not in page] == []


@pytest.mark.parametrize(("measured", "passed"), [(1.04, True), (1.06, False), (math.nan, False), (math.inf, False)])
def test_each_kind_of_check_can_miss(measured, passed):
    checks = [
        near("", 2 * measured, 2, 0.05),
        within("", -measured, -1, 0.05),
        nil("", 1 - measured, 0.05),
        above("", -measured, -1.05),
        below("", measured, 1.05),
    ]
    assert [check.passed for check in checks] == [passed] * 5
