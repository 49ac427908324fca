"""What a fit came to."""

import json
import os
from pathlib import Path
from typing import Any, Self

from tachphys.errors import InputError
from tachphys.studies.study_folder import reading

FORMAT = 1
SUMMARY, TABLE, PLOT = "fit.json", "fit.csv", "fit.png"
_KEYS = ("status", "scene", "recordings", "vary", "backend", "precision", "plot", "seconds", "warnings")


def read_fit_summary(folder: Path) -> dict[str, Any]:
    with reading(folder / SUMMARY, "fit") as path:
        summary: dict[str, Any] = json.loads(path.read_bytes())
        if summary["format"] > FORMAT:
            raise InputError(
                f"{path}: its format ({summary['format']}) is newer than this version of tachphys reads ({FORMAT}). "
                "Upgrade tachphys."
            )
        if not (summary.keys() >= set(_KEYS) and summary["recordings"]):
            raise ValueError
    return summary


class FitResult:
    """From `fit`. `values`, `intervals` and `undetermined` are dicts by key."""

    def __init__(self, summary: dict[str, Any], folder: Path | None) -> None:
        self.summary, self.folder = summary, folder
        """fit.json as a dict, and the folder or None."""
        self.values: dict[str, float] = summary["values"]
        self.intervals: dict[str, tuple[float, float]] = {
            key: (low, high) for key, (low, high) in summary["intervals"].items()
        }
        """95%."""
        self.undetermined: dict[str, bool] = summary["undetermined"]
        self.rms: float = summary["rms"]
        """Of the misses in x, y and z, in metres."""
        self.overrides: dict[str, Any] = summary["overrides"]
        """The values as `Scene.load` takes them."""

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        summary = read_fit_summary(Path(folder))
        if summary["status"] != "finished":
            raise InputError(f"The fit in {folder} has not finished. Carry it on with tachphys resume.")
        with reading(Path(folder, SUMMARY), "fit"):
            return cls(summary, Path(folder).absolute())

    def __repr__(self) -> str:
        keys = [
            f"{key} undetermined" if self.undetermined[key] else f"{key} = {value:.4g} ({low:.4g} to {high:.4g})"
            for (key, value), (low, high) in zip(self.values.items(), self.intervals.values(), strict=True)
        ]
        return f"<FitResult: {', '.join(keys)}; rms {self.rms:.3g} m>"
