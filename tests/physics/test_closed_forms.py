"""Every trial of `tachphys validate --all`, under each contact model that fits it.

The barrier model is slow, so it leaves out the extra trials, and takes more than the small ones only with --long. Its
tests for a software driver are its own.
"""

import pytest
from rigs import passes

from tachphys.validation.cases import CASES
from tachphys.validation.selection import BARRIER_MISSES
from tachphys.validation.trial import EXTRA, SMALL


def marks(name, trial, contact):
    if contact == "barrier":
        misses = pytest.mark.xfail(reason="a limit of the barrier model", raises=AssertionError)
        return [pytest.mark.slow] + [misses] * (name in BARRIER_MISSES) + [pytest.mark.long] * (trial.tier != SMALL)
    return [pytest.mark.small] * (trial.tier == SMALL) + [pytest.mark.slow] * (trial.tier != SMALL)


RUNS = [
    pytest.param(trial, contact, id=f"{name}: {trial.name}: {contact}", marks=marks(name, trial, contact))
    for name, case in CASES.items()
    for trial in case.trials
    for contact in trial.models()
    if (contact, trial.tier) != ("barrier", EXTRA)
]


@pytest.mark.parametrize(("trial", "contact"), RUNS)
def test_theory_holds(trial, contact):
    passes(trial, contact)
