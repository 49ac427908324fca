"""What `find` found, as find.json holds it and in words."""

import json
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tachphys.errors import InputError
from tachphys.pictures.lettering import counted
from tachphys.scene.names import plain
from tachphys.studies.finding.question import Question, typed
from tachphys.studies.finding.search import Change, Found, Search, Span, Trial
from tachphys.studies.study_folder import reading

FORMAT = 1
SUMMARY = "find.json"
PLAN = ("key", "range", "tolerance", "until", "values_at_once")
"""The keys of the summary that the answer depends on, beside the scene and the precision."""
_KEYS = (*PLAN, "status", "value", "bracket", "scene", "backend", "precision", "frames", "seconds", "warnings")
_LISTED = 4
_SPANNED = 10
"""A bracket takes in the answers of both durations if that makes it no wider than so many default tolerances."""
_NO_SLIP = {"carried": "was carried", "rolled": "rolled"}


@dataclass(frozen=True)
class FindResult:
    """From `tachphys.find` or `FindResult.load`."""

    summary: dict[str, Any]
    """What find.json holds."""
    folder: Path | None
    """None for a search that was kept in memory."""

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        with reading(Path(folder) / SUMMARY, "find") as path:
            summary = json.loads(path.read_bytes())
            if summary["format"] > FORMAT:
                raise InputError(
                    f"{path}: its format ({summary['format']}) is newer than this version of tachphys reads "
                    f"({FORMAT}). Upgrade tachphys."
                )
            if not (summary.keys() >= set(_KEYS) and summary["range"][0] < summary["range"][1]):
                raise ValueError
        return cls(summary, Path(folder).absolute())

    @property
    def key(self) -> str:
        return str(self.summary["key"])

    @property
    def value(self) -> float | None:
        """Where the condition first changes, from the low end. None if it never does."""
        value: float | None = self.summary["value"]
        return value

    @property
    def bracket(self) -> tuple[float, float] | None:
        """Two values that were run, between which it changes."""
        return None if (bracket := self.summary["bracket"]) is None else (bracket[0], bracket[1])

    def __repr__(self) -> str:
        return f"<FindResult: {headline(self.summary)}>"


def number(value: float) -> str:
    return f"{value:.15g}"


def headline(summary: dict[str, Any]) -> str:
    key, until, (low, high) = summary["key"], summary["until"], map(number, summary["range"])
    if summary["status"] != "finished":
        return f"the search for {key} was stopped"
    if summary["value"] is None:
        holds = "always holds" if summary["sides"][0]["holds"] else "never holds"
        return f"{until} never changes: it {holds} for {key} from {low} to {high}"
    side = "above" if summary["sides"][1]["holds"] else "below"
    if summary["whole_numbers"]:
        side = "from" if side == "above" else "up to"
    return f"{until} holds {side} {key} = {number(summary['value'])}"


def remarks(summary: dict[str, Any]) -> list[str]:
    """What goes with the headline."""
    if summary["value"] is None:
        return []
    low, high = (number(side["value"]) for side in summary["sides"])
    lines = [f"It changes between {low} and {high}."]
    if (as_given := summary["value_as_given"]) != summary["value"]:
        lines.append(
            f"That is in runs of {summary['duration']:g} s, as things happen slowly near it. "
            f"Within the scene's own duration it takes {number(as_given)}."
        )
    return lines


def _value(span: Span, change: Change) -> float:
    if span.is_whole:
        return typed(span, (change.above if change.above.holds else change.below).value)
    return span.tidy(change.middle, change.width)


def chosen(question: Question, found: Found) -> Change | None:
    """Only the answer about a fate is taken from longer runs. Any other would be to a different question."""
    return found.given_time if found.given_time and question.asks_for_a_fate else found.as_given


def _spanning(span: Span, change: Change, as_given: Change) -> list[float] | None:
    """A bracket for the scene's own duration and for the longer runs alike. None if it would be too wide."""
    ends = [trial.value for trial in (*change, *as_given)]
    widest = span.tolerance_at(change) * (1 if span.tolerance or span.is_whole else _SPANNED)
    return [min(ends), max(ends)] if max(ends) - min(ends) <= max(widest, change.width) else None


def sides(question: Question, search: Search, found: Found) -> tuple[Trial, Trial]:
    """The runs to show: just either side, or else at the ends of the range."""
    known = [trial for trial in search.trials(1) if trial.holds is not None]
    return chosen(question, found) or (known[0], known[-1])


def describe(question: Question, search: Search, found: Found) -> dict[str, Any]:
    """The part of find.json that holds the answer."""
    span, change, shown = search.span, chosen(question, found), sides(question, search, found)
    answer: dict[str, Any] = dict.fromkeys(("value", "bracket", "value_as_given"))
    if change and found.as_given:
        ends = _spanning(span, change, found.as_given) or [trial.value for trial in change]
        answer = {
            "value": _value(span, change),
            "bracket": [typed(span, end) for end in ends],
            "value_as_given": _value(span, found.as_given),
        }
    return answer | {
        "measure": question.condition.measure.text,
        "whole_numbers": span.is_whole,
        "duration": shown[0].end.time,
        "changes": [[typed(span, trial.value) for trial in each] for each in search.changes()],
        "sides": [
            {
                "value": typed(span, trial.value),
                "measure": trial.measured,
                "holds": trial.holds,
                "at_rest": not trial.is_moving,
            }
            for trial in shown
        ],
        "runs": len(search.trials()),
        "warnings": list(dict.fromkeys(_doubts(question, search, found, shown))),
    }


def failures(question: Question, trials: list[Trial]) -> list[str]:
    """A line for each different reason."""
    absent = f"there is no {question.condition.measure.reading.name} to measure."
    reasons = {trial.value: trial.end.reason or absent for trial in trials if trial.holds is None}
    firsts = {reason: value for value, reason in reversed(reasons.items())}
    return [
        f"{question.key} = {number(firsts[reason])}{f' and {count - 1:,} more' * (count > 1)}: {reason}"
        for reason, count in Counter(reasons.values()).most_common(_LISTED)
    ]


def _doubts(question: Question, search: Search, found: Found, shown: tuple[Trial, Trial]) -> list[str]:
    key, until, trials, doubts = question.key, question.condition.text, search.trials(1), []
    change, changes = chosen(question, found), search.changes()
    if change is None:
        is_exact = question.condition.comparison in ("==", "!=") and not question.condition.measure.words
        remedy = "A number is seldom hit exactly, so compare it by < or >." if is_exact else "Widen the range."
        doubts.append(f"{until} never changes in the {len(trials)} values of {key} that were tried. {remedy}")
        if moving := sum(trial.is_moving for trial in trials):
            doubts[-1] += f" In {moving} of them bodies were still moving, so a longer duration may change it."
    if len(changes) > 1:
        places = ", ".join(f"{number(a.value)} and {number(b.value)}" for a, b in changes[:_LISTED])
        doubts.append(
            f"{until} changes more than once: {len(changes)} times, between {places}{', …' * (len(changes) > _LISTED)}."
            " The answer is the first. For another, narrow the range."
        )
    if failed := sum(trial.holds is None for trial in trials):
        doubts.append(
            f"{failed} of {counted(len(trials), 'run')} had no result. " + " ".join(failures(question, trials))
        )
    if change and is_blurred(search, change):
        doubts.append(f"The bracket could not be narrowed below {change.width:.3g}, as the runs inside it failed.")
    if (longer := found.given_time) and longer is not change:
        doubts.append(
            f"The answer depends on the duration, as bodies were still moving: in runs of {longer.below.end.time:g} s "
            f"it is {number(_value(search.span, longer))}. If time is no part of the question, raise "
            "simulation.duration."
        )
    elif found.is_unsettled:
        doubts.append(
            f"Bodies were still moving either side of the answer after {shown[0].end.time:g} s, and longer runs did "
            "not settle it. It holds for that duration only."
        )
    if change and found.as_given and not _spanning(search.span, change, found.as_given):
        doubts.append(
            f"The answer is that of runs of {change.below.end.time:g} s, as bodies were still moving at the scene's "
            f"end. Within its own {found.as_given.below.end.time:g} s it is "
            f"{number(_value(search.span, found.as_given))}. Check that nothing else decides the longer runs, such as "
            "the end of a belt or a table."
        )
    name = question.condition.measure.reading.name
    for trial in shown:
        verdict = dict(zip(map(plain, trial.end.names), trial.end.verdicts, strict=True)).get(name, "")
        if trial.measured == "slid" and verdict in _NO_SLIP and question.condition.value in ("slid", "stuck"):
            doubts.append(
                f'The outcome of {name} is "slid" where it only {_NO_SLIP[verdict]}, as that goes by how far it moved. '
                f"For a true slip, ask for {name}.verdict or {name}.slip."
            )
        if steps := trial.end.unconverged_steps:
            doubts.append(
                f"At {key} = {number(trial.value)}, {counted(steps, 'step')} did not converge. To see whether that "
                "matters, find again with --set simulation.step_scale=0.5."
            )
    return doubts + [warning for trial in shown for warning in trial.end.warnings][: 2 * _LISTED]


def is_blurred(search: Search, change: Change) -> bool:
    inside = (trial for trial in search.trials(change.stretch) if change.below.value < trial.value < change.above.value)
    return change.width > search.span.tolerance_at(change) and any(inside)
