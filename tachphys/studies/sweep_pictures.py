"""Chooses what a finished sweep's plot, pictures of poses and report show."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tachphys.arrays import HOST_TINY
from tachphys.pictures.lettering import counted
from tachphys.pictures.pose_pictures import PosePicture, draw_pose, write_pose_sheet
from tachphys.pictures.sample_plots import Tally, write_sample_plot
from tachphys.pictures.sweep_axes import Reading
from tachphys.pictures.sweep_data import SweepData
from tachphys.pictures.sweep_plots import write_sweep_plot
from tachphys.pictures.sweep_report import Section, write_sweep_report
from tachphys.results.folder import OutputFolder
from tachphys.results.history import COLUMNS_OF
from tachphys.results.joint_history import joint_units
from tachphys.studies import sweep_overview as overview
from tachphys.studies.measures import Measure
from tachphys.studies.odds import interval
from tachphys.studies.poses import Pose
from tachphys.studies.sweep_folder import PLOT, POSE_SHEET, REPORT
from tachphys.studies.sweep_result import SweepResult
from tachphys.studies.template import Template

_PLOTTED_JOINTS, _PLOTTED_BODIES, _PLOTTED_POSES = 4, 4, 6
_PICTURED_POSES, _LISTED, _LISTED_VALUES = 120, 40, 8
_UNITS_OF_QUANTITIES = {
    "m": ("position",),
    "m/s": ("velocity",),
    "rad/s": ("angular_velocity",),
    "N": ("force", "pin_force", "peak_force"),
    "N·m": ("torque",),
    "J": ("kinetic", "potential", "elastic"),
}
_UNITS = {"moved": "m", "slip": "m", "tilt": "°", "mass": "kg", "removed": "kg"} | {
    column: unit for unit, names in _UNITS_OF_QUANTITIES.items() for name in names for column in COLUMNS_OF[name]
}


def write_pictures(
    result: SweepResult, template: Template, measures: Sequence[Measure], poses: Sequence[Pose], folder: OutputFolder
) -> None:
    summary, title = result.summary, Path(result.summary["scene"]).stem
    readings = [_measure_panel(result, measure) for measure in measures] + _joint_panels(result)
    judged, plot = result._judged, folder.claim(PLOT)
    rows, slip = result._rows[..., judged, :], result._fates["slip"][..., judged]
    if "samples" in summary:
        if len(judged) == 1 and not readings:
            readings = [Reading(result.body_names[judged[0]], "distance moved (m)", rows[:, 0, -2])]
        drawn = {key: summary["vary"][key] for key, text in summary["drawn"].items() if text.lower() != "random"}
        heading = f"{title}: {counted(summary['samples'], 'random variant')}"
        write_sample_plot(heading, drawn, _tallies(result), readings, interval, plot)
    else:
        names, verdicts = [result.body_names[k] for k in judged], result._verdicts[..., judged]
        arrays = verdicts, rows[..., -2], rows[..., -1], slip, result._moving[..., judged]
        write_sweep_plot(SweepData(title, summary["vary"], names, *arrays, readings), plot)
    pictures = _pose_pictures(poses)
    if poses:
        note = "Shares of the drops that came to rest, with 95% intervals"
        if moving := np.count_nonzero(result._moving[:, _dropped(result)]):
            note += f". {moving:,} more had not, and have no pose."
        write_pose_sheet(f"{title}: {counted(len(poses), 'resting pose')}", note, pictures, folder.claim(POSE_SHEET))
    count = int((result.status == "failed").sum())
    failed = [f"{counted(count, 'variant')} failed."] * bool(count)
    warnings = [*failed, *overview.failures(result), *overview.skips(result), *overview.doubts(result)]
    tables = filter(None, [overview.pose_table(result, _PICTURED_POSES), *overview.tables(result, _LISTED)])
    above = [Section(table.title, table.rows, table.notes) for table in tables]
    write_sweep_report(
        title,
        warnings + summary["warnings"],
        above,
        pictures,
        plot,
        _settings(result),
        template.tables,
        folder.claim(REPORT),
    )


def _settings(result: SweepResult) -> list[Section]:
    summary, varied = result.summary, [["key", "values"]]
    for key, labels in summary["vary"].items():
        if "samples" in summary:
            text = summary["drawn"].get(key, "so that it turns about its centre of mass, clear of the floor")
        else:
            few = (
                labels
                if len(labels) <= _LISTED_VALUES
                else [*labels[:3], "…", f"{labels[-1]} ({len(labels):,} in all)"]
            )
            text = ", ".join(few)
        varied.append([key, text])
    draws = f", drawn at random with seed {summary['seed']}" if "samples" in summary else ""
    settings = [
        [],
        ["Variants", f"{len(result._ends):,}{draws}"],
        ["Backend", f"{' and '.join(summary['backends_used'])}, {summary['precision']} precision"],
        ["Time spent", f"{summary['seconds']:,.1f} s"],
    ]
    return [Section("Varied", varied), Section("Settings", settings)]


def _pose_pictures(poses: Sequence[Pose]) -> list[PosePicture]:
    several, pictures = len({pose.row["body"] for pose in poses}) > 1, []
    for row, footing in ((pose.row, pose.footing) for pose in poses[:_PICTURED_POSES]):
        image = draw_pose(footing.part, footing.hull.points, np.array(row["down"]))
        details = [f"Height {overview.height_text(row)}, down: {overview.down_text(row)}", *[row["body"]] * several]
        heading = f"Pose {row['pose']}: {overview.share_text(row)}"
        pictures.append(PosePicture(image, heading, details, (row["share"], row["low"], row["high"])))
    return pictures


def _dropped(result: SweepResult) -> list[int]:
    dropped = set(result.summary["dropped"])
    return [k for k, name in enumerate(result.body_names) if name in dropped]


def _tallies(result: SweepResult) -> list[Tally]:
    """The poses of the parts that were dropped, and the verdicts of the rest. Many bodies are counted together."""
    parts: dict[str, list[int]] = {}
    for pose in result.summary.get("poses", ()):
        parts.setdefault(pose["body"], []).append(pose["pose"])
    poses, tallies = result._fates["pose"][:, _dropped(result)], []
    for title, own in list(parts.items())[:_PLOTTED_BODIES]:
        words = np.where(poses < own[0] + _PLOTTED_POSES, np.char.add("pose ", poses.astype(str)), "other poses")
        tallies.append(Tally(title, np.where(np.isin(poses, own), words, "")))
    judged = result._judged if parts else sorted(result._judged + _dropped(result))
    for group in [[k] for k in judged] if len(judged) <= _PLOTTED_BODIES else [judged]:
        title = result.body_names[group[0]] if len(group) == 1 else f"{len(group):,} bodies"
        tallies.append(Tally(title, result._verdicts[:, group], result._moving[:, group]))
    return tallies


def _measure_panel(result: SweepResult, measure: Measure) -> Reading:
    values, reading = result.measure(measure.text), measure.reading
    if measure.words:
        words = [word for word in measure.words if (values == word).any()] or measure.words[:1]
        codes = np.select([values == word for word in words], np.arange(len(words), dtype=float).tolist(), np.nan)
        return Reading(measure.text, "", codes, words)
    unit = _UNITS.get(reading.column, "")
    joint = next((each for each in result.summary.get("joints", ()) if each["name"] == reading.name), None)
    if reading.kind == "joint" and joint and joint["type"]:
        length, force = joint_units(joint["type"])
        unit = {"position": length, "velocity": f"{length}/s", "effort": force}.get(reading.column, unit)
    return Reading(measure.text, reading.column + f" ({unit})" * bool(unit), values)


def _joint_panels(result: SweepResult) -> list[Reading]:
    """Positions and efforts: of the joints that a key names, and then of those that differ most."""
    joints, rows = result.summary.get("joints", []), result._joint_rows
    if not joints:
        return []
    flat = rows.reshape(-1, *rows.shape[-2:])[..., [0, 2]]
    spread = np.nan_to_num(np.fmax.reduce(flat) - np.fmin.reduce(flat))
    spread = (spread / np.maximum(spread.max(0), HOST_TINY)).max(1)
    named = [any(key.startswith(f"{joint['name']}.") for key in result.summary["vary"]) for joint in joints]
    panels = []
    order = np.argsort(-spread - 2 * np.array(named), kind="stable")
    for k in [k for k in order if joints[k]["type"] != "weld"][:_PLOTTED_JOINTS]:
        units = [f" ({unit})" if joints[k]["type"] else "" for unit in joint_units(joints[k]["type"])]
        panels.append(Reading(joints[k]["name"], f"last position{units[0]}", rows[..., k, 0]))
        if np.nan_to_num(rows[..., k, 2]).any():
            panels.append(Reading(joints[k]["name"], f"last effort{units[1]}", rows[..., k, 2]))
    return panels
