"""Every trial of `tachphys validate --all`, under each contact model that fits it."""

import pytest
from rigs import passes

from tachphys.validation.cases import CASES
from tachphys.validation.trial import SMALL

RUNS = [
    pytest.param(
        trial, contact, id=f"{name}: {trial.name}: {contact}", marks=[pytest.mark.small] * (trial.tier == SMALL)
    )
    for name, case in CASES.items()
    for trial in case.trials
    for contact in trial.models()
]


@pytest.mark.parametrize(("trial", "contact"), RUNS)
def test_theory_holds(trial, contact):
    passes(trial, contact)
