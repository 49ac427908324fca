"""A sweep in a few tables and sentences, for the terminal and the report alike."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from tachphys.pictures.lettering import counted
from tachphys.results.joint_history import joint_units
from tachphys.studies.odds import percent, percent_within
from tachphys.studies.outcomes import JOINTED, VERDICTS
from tachphys.studies.sweep_result import SweepResult

_USUAL = ("stuck", "slid", "toppled")
_LISTED_FAILURES = 5


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[list[str]]
    """The headings come first."""
    notes: tuple[str, ...] = ()


def _cut(title: str, rows: list[list[str]], count: int, file: str, *notes: str) -> Table:
    """`count` is how many rows there would be in all."""
    more = [f"and {count - len(rows) + 1:,} more in {file}"] if count >= len(rows) else []
    return Table(title, rows, (*more, *notes))


def tables(result: SweepResult, most: int) -> list[Table]:
    """Of the bodies, the joints and the measures, with at most so many bodies or joints."""
    return [table for table in (_bodies(result, most), _joints(result, most), *_measures(result)) if table.rows[1:]]


def _bodies(result: SweepResult, most: int) -> Table:
    judged, is_random = result._judged, "samples" in result.summary
    verdicts, moving = (each.reshape(len(result._ends), -1) for each in (result._verdicts, result._moving))
    seen = set(np.unique(verdicts[:, judged]).tolist())
    words = [word for word in VERDICTS if word in seen - {JOINTED} or (word in _USUAL and not is_random)]
    unsettled = bool(moving[:, judged].any())
    rows = [["body", *words, *["still moving"] * unsettled]]
    for k in judged[:most]:
        trials = int((verdicts[:, k] != "").sum())
        counts = [*(np.count_nonzero(verdicts[:, k] == word) for word in words), *[moving[:, k].sum()] * unsettled]
        cells = [percent(count / trials, trials) if is_random and trials else f"{count:,}" for count in counts]
        rows.append([result.body_names[k], *cells])
    notes = ["Brackets hold 95% intervals."] * is_random
    notes += ["A body that is still moving is also counted by what it has done so far."] * unsettled
    return _cut("Bodies", rows, len(judged), "sweep.csv", *notes)


def _joints(result: SweepResult, most: int) -> Table:
    joints = [joint for joint in result.summary.get("joints", ()) if joint["type"] != "weld"]
    rows = [["joint", "position at the end", "effort at the end"]]
    for joint in joints[:most]:
        ends, units = result.joint(joint["name"]), joint_units(joint["type"]) if joint["type"] else ("", "")
        spans = [(np.fmin.reduce(each, None), np.fmax.reduce(each, None)) for each in (ends.position, ends.effort)]
        rows.append(
            [joint["name"], *(f"{a:z.4g} to {b:z.4g} {unit}" for (a, b), unit in zip(spans, units, strict=True))]
        )
    return _cut("Joints", rows, len(joints), "sweep.csv")


def _measures(result: SweepResult) -> tuple[Table, Table]:
    is_random, words = "samples" in result.summary, [["measure", "variants"]]
    rows = [["measure", "least", "greatest", *["mean", "standard deviation"] * is_random]]
    for text in result.summary.get("measures", ()):
        values = result.measure(text).ravel()
        if values.dtype.kind == "U":
            tally = Counter(values[values != ""].tolist()).most_common()
            words.append([text, ", ".join(f"{count:,} {word}" for word, count in tally)])
        elif len(values := values[np.isfinite(values)]):
            spread = [values.mean(), values.std(ddof=len(values) > 1)] * is_random
            rows.append([text, *(f"{number:z.4g}" for number in (values.min(), values.max(), *spread))])
        else:
            rows.append([text, *["none"] * len(rows[0][1:])])
    return Table("Measures", rows), Table("Measures in words", words)


def share_text(pose: dict[str, Any]) -> str:
    return percent_within(pose["share"], pose["low"], pose["high"])


def height_text(pose: dict[str, Any]) -> str:
    return f"{1e3 * pose['height']:.4g} mm" if pose["height"] < 1 else f"{pose['height']:.4g} m"


def down_text(pose: dict[str, Any]) -> str:
    """Which way is down in the part's axes."""
    if pose["round"]:
        return "a round side"
    if abs(pose["down"][axis := int(np.abs(pose["down"]).argmax())]) > 0.9999:
        return "+-"[pose["down"][axis] < 0] + "xyz"[axis]
    return f"({', '.join(f'{part:z.2f}' for part in pose['down'])})"


def pose_table(result: SweepResult, most: int) -> Table | None:
    poses = result.summary.get("poses", ())
    several = len({pose["body"] for pose in poses}) > 1
    rows = [["pose", *["body"] * several, "count", "share (95% interval)", "height", "down"]]
    for pose in poses[:most]:
        cells = f"{pose['count']:,}", share_text(pose), height_text(pose), down_text(pose)
        rows.append([str(pose["pose"]), *[pose["body"]] * several, *cells])
    return _cut("Resting poses", rows, len(poses), "poses.csv") if poses else None


def skips(result: SweepResult) -> list[str]:
    skipped = Counter(end.reason for end in result._ends if end.status == "skipped")
    return [f"Skipped {counted(count, 'variant')}: {reason}" for reason, count in skipped.items()]


def doubts(result: SweepResult) -> list[str]:
    count = sum(end.unconverged_steps > 0 for end in result._ends)
    return [f"{counted(count, 'variant')} had steps that did not converge; see unconverged_steps."] * bool(count)


def failures(result: SweepResult) -> list[str]:
    """The first few reasons, each with a variant that failed by it."""
    first_with: dict[str, int] = {}
    for number, end in enumerate(result._ends):
        if end.status == "failed" and len(first_with) < _LISTED_FAILURES:
            first_with.setdefault(end.reason, number)
    lines = [f"{_label(result, number)}: {reason}" for reason, number in first_with.items()]
    if lines and "samples" in result.summary:
        lines.append("The shares and means leave them out. A draw that a key cannot take is not drawn again.")
    return lines


def _label(result: SweepResult, number: int) -> str:
    if "samples" in result.summary:
        return f"variant {number}"
    settings = zip(result.summary["vary"].items(), result._places(number), strict=True)
    return ", ".join(f"{key} = {labels[place]}" for (key, labels), place in settings)
