"""The folder of a sweep: what it is to run, what it has run so far, and its results."""

import contextlib
import dataclasses
import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json

from tachphys.errors import InputError
from tachphys.results.durable import flush_to_disk
from tachphys.results.folder import OutputFolder
from tachphys.results.history import ADDED_COLUMNS, widened
from tachphys.results.joint_history import JOINT_COLUMNS
from tachphys.results.summary import encode_summary
from tachphys.scene.reading import body_tables, read_tables
from tachphys.scene.writing import tables_as_toml
from tachphys.studies.batches import BODY_COLUMNS, Ends, VariantEnd
from tachphys.studies.grid import Grid
from tachphys.studies.grid_meshes import MESHES
from tachphys.studies.template import Template

FORMAT = 1
SUMMARY, TABLE, PLOT, CHECKPOINT, SCENE = "sweep.json", "sweep.csv", "sweep.png", "checkpoint.log", "scene.toml"
_HEADING = "# The scene of a sweep, before its keys are varied. To see one variant, run this file with --set.\n\n"
_KEYS = ("status", "scene", "vary", "mesh_copies", "backend", "precision", "plot", "bodies", "seconds", "warnings")
_FIELDS = [field.name for field in dataclasses.fields(VariantEnd)]
_WITHOUT_JOINTS = [name for name in _FIELDS if not name.startswith("joint")]


@contextlib.contextmanager
def reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}. Give a folder that a sweep wrote.") from None
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged. Run the sweep again.") from None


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


class SweepFolder:
    """checkpoint.log has a line for each batch that has ended: a checksum, then the variants' results as JSON."""

    def __init__(self, out: str | os.PathLike[str], overwrite: bool) -> None:
        self.folder = OutputFolder(out, overwrite)
        self._plan = ""

    def check(self, plot: bool, meshes: Sequence[str] = ()) -> None:
        self.folder.check([SUMMARY, TABLE, CHECKPOINT, SCENE, *([PLOT] if plot else []), *meshes])

    def start(self, grid: Grid, root: Path, summary: dict[str, Any]) -> None:
        """Moves the grid's meshes in from `root`."""
        meshes = [f"{MESHES}/{path.name}" for path in sorted(root.glob(f"{MESHES}/*"))]
        self.check(summary["plot"], meshes)
        tables = {"simulation": {}, "solver": {}, **grid.template.tables, "body": body_tables(grid.template.tables)}
        self.folder.start()
        with self.folder.writing():
            for name in meshes:
                shutil.move(root / name, self.folder.claim(name))
            with self.folder.replacing(SCENE) as file:
                file.write((_HEADING + tables_as_toml(tables)).encode(errors="replace"))
        self.write_summary(summary)  # Last: a folder with a summary can be resumed.

    def read_grid(self, summary: dict[str, Any]) -> Grid:
        """What is run is always what the folder says, so that a resumed sweep runs the same."""
        tables = read_tables(self.folder.path / SCENE, str(self.folder.shown / SCENE))
        plan = json.dumps([tables, summary["vary"], summary["mesh_copies"], summary["precision"]], default=str)
        self._plan = hashlib.sha256(plan.encode()).hexdigest()[:16]
        return Grid(Template(tables, summary["scene"]), summary["vary"], summary["mesh_copies"])

    def write_summary(self, summary: dict[str, Any]) -> None:
        with self.folder.writing(), self.folder.replacing(SUMMARY) as file:
            file.write(encode_summary(summary))

    def note(self, ends: Ends) -> None:
        """Adds a batch to the checkpoint."""
        variants = {
            number: {name: getattr(end, name) for name in (_FIELDS if end.joints else _WITHOUT_JOINTS)}
            for number, end in ends.items()
        }
        try:
            line = to_json({"plan": self._plan, "variants": variants}, fallback=np.ndarray.tolist)
        except (
            ValueError
        ):  # A reason quotes a file name that is not valid Unicode, which only this slower writer takes.
            line = json.dumps({"plan": self._plan, "variants": variants}, default=np.ndarray.tolist).encode()
        with self.folder.writing(), self.folder.claim_whole(CHECKPOINT).open("ab") as file:
            file.write(b"%08x %s\n" % (zlib.crc32(line), line))
            flush_to_disk(file)

    def read_checkpoint(self) -> Ends:
        """Also drops the half of a line that a kill or a full disk may have left."""
        path, ends, whole_bytes = self.folder.shown / CHECKPOINT, {}, 0
        remedy = f"delete {CHECKPOINT} to resume from the start."
        if not path.exists():
            return {}
        with reading(path), path.open("rb") as file:
            for line in (line for line in file if line.endswith(b"\n")):
                if line[:9] != b"%08x " % zlib.crc32(line[9:-1]):
                    raise InputError(f"{path} is damaged. Put a whole copy there, or {remedy}")
                batch = json.loads(line[9:])
                if batch["plan"] != self._plan:
                    raise InputError(
                        f"{SCENE} or {SUMMARY} has changed since {path} was written. Undo that, or {remedy}"
                    )
                for number, end in batch["variants"].items():
                    rows = np.array(end["rows"], float).reshape(len(end["names"]) or 1, -1)
                    if rows.shape[1] == len(BODY_COLUMNS) - len(ADDED_COLUMNS):
                        rows = widened(rows, BODY_COLUMNS.index(ADDED_COLUMNS[0]))
                    rows = rows.reshape(-1, len(BODY_COLUMNS))
                    joint_rows = np.array(end.get("joint_rows", ()), float).reshape(-1, len(JOINT_COLUMNS))
                    ends[int(number)] = VariantEnd(**end | {"rows": rows, "joint_rows": joint_rows})
                whole_bytes += len(line)
        with self.folder.writing():
            os.truncate(path, whole_bytes)
        return ends
