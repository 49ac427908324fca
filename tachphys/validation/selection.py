"""Which trials to run, and under which contact models."""

from collections.abc import Collection, Sequence

from tachphys.errors import InputError
from tachphys.scene.settings import CONTACT_MODELS
from tachphys.scene.table import suggest
from tachphys.validation.cases import CASES
from tachphys.validation.trial import Case, Tier, Trial

BARRIER_MISSES = ("tipping_angle", "roll", "skid", "lift", "collision", "cradle", "squeeze")
"""Cases that the barrier model misses on any machine. docs/validation.md says why, and by how much."""


def _known(what: str, asked: Sequence[str], known: Collection[str]) -> list[str]:
    for name in asked:
        if name.lower() not in known:
            raise InputError(f"There is no {what} {name!r}. {suggest(name, list(known))}")
    return list(dict.fromkeys(name.lower() for name in asked)) or list(known)


def choose_cases(names: Sequence[str]) -> list[Case]:
    """All of them, if none is named."""
    return [CASES[name] for name in _known("case", names, CASES)]


def choose_models(names: Sequence[str]) -> list[str]:
    return _known("contact model", names, CONTACT_MODELS)


def plan(
    cases: Sequence[Case], models: Sequence[str], tier: Tier, each_case: bool = False, known_misses: bool = True
) -> list[tuple[Case, list[tuple[Trial, str]]]]:
    """The runs of each case, up to a tier. With `each_case`, one that has none there takes the next that has any."""
    planned = []
    for case in cases:
        fitting = [(trial, model) for trial in case.trials for model in trial.models() if model in models]
        if not known_misses and case.name in BARRIER_MISSES:
            fitting = [(trial, model) for trial, model in fitting if model != "barrier"]
        if each_case and not fitting:
            raise InputError(f"No trial of {case.name} can run under {' or '.join(models)}. Leave out --contact.")
        highest = max(tier, min(trial.tier for trial, _ in fitting)) if each_case else tier
        if runs := [(trial, model) for trial, model in fitting if trial.tier <= highest]:
            planned.append((case, runs))
    if not planned:
        raise InputError(f"No trial can run under {' or '.join(models)}. Leave out --contact.")
    return planned
