"""The folder of a sweep: what it is to run, what it has run so far, and its results."""

import json
import os
from pathlib import Path
from typing import Any

from tachphys.errors import InputError
from tachphys.studies.grid import Grid
from tachphys.studies.study_folder import StudyFolder, reading

FORMAT = 1
SUMMARY, TABLE, PLOT = "sweep.json", "sweep.csv", "sweep.png"
_KEYS = ("status", "scene", "vary", "mesh_copies", "backend", "precision", "plot", "bodies", "seconds", "warnings")


def children_of(summary: dict[str, Any]) -> dict[str, str]:
    """The child of every joint, by the joint's name."""
    return {joint["name"]: joint["child"] for joint in summary.get("joints", ())}


def read_sweep_summary(folder: Path) -> dict[str, Any]:
    with reading(folder / SUMMARY) as path:
        summary: dict[str, Any] = json.loads(path.read_bytes())
        if summary["format"] > FORMAT:
            raise InputError(
                f"{path}: its format ({summary['format']}) is newer than this version of tachphys reads ({FORMAT}). "
                "Upgrade tachphys."
            )
        children_of(summary)
        has_values = all(labels and isinstance(labels, list) for labels in summary["vary"].values())
        if not (summary.keys() >= set(_KEYS) and summary["vary"] and has_values):
            raise ValueError
    return summary


class SweepFolder(StudyFolder):
    def __init__(self, out: str | os.PathLike[str], overwrite: bool) -> None:
        super().__init__(out, overwrite, SUMMARY)

    def read_grid(self, summary: dict[str, Any]) -> Grid:
        template = self.read_template(summary["scene"], summary["vary"], summary["mesh_copies"], summary["precision"])
        return Grid(template, summary["vary"], summary["mesh_copies"])
