"""The odds of each resting pose of the parts that a random sweep drops."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from tachphys.arrays import Floats
from tachphys.model import turns
from tachphys.results.bodies_csv import spreadsheet_text
from tachphys.results.history import BodyHistory
from tachphys.scene import Scene
from tachphys.scene.forms import MESH_KEYS
from tachphys.scene.keys import split_key
from tachphys.studies.batches import Ends
from tachphys.studies.footings import Footing, footings, turned_parts
from tachphys.studies.odds import interval
from tachphys.studies.resting import sort_into_poses
from tachphys.studies.sampling import Sample
from tachphys.studies.sweep_folder import POSE_COLUMNS

_SHAPE_KEYS = ("mesh", "shape", "parts", "kind", "centre_of_mass", *MESH_KEYS)


@dataclass(frozen=True)
class Pose:
    row: dict[str, Any]
    """What sweep.json holds of it."""
    footing: Footing
    """With the part as it was in a typical drop."""


@dataclass(frozen=True)
class _Drop:
    variant: int
    body: int
    """Its place among the variant's names."""
    footing: Footing
    down: Floats
    height: float


def find_poses(sample: Sample, example: Scene, root: Path, ends: Ends) -> tuple[list[Pose], list[str]]:
    """Each part's poses, the likeliest first, and what to warn of. The variants in `ends` get their `poses`."""
    poses: list[Pose] = []
    notes, numbers = [], {number: [0] * len(end.names) for number, end in ends.items()}
    for key, name in turned_parts(sample, example).items():
        for title, variants in _designs(sample, key, name, ends).items():
            drops, moving = _drops(sample, key, example, root, variants, ends)
            for pose, members in _tally(drops, title):
                poses.append(replace(pose, row={"pose": len(poses) + 1, **pose.row}))
                for drop in members:
                    numbers[drop.variant][drop.body] = len(poses)
            if moving:
                total = moving + len(drops)
                doubt = (
                    f"Those that roll or rock are the last to stop, so a share may be off by up to "
                    f"{math.ceil(1000 * moving / total) / 10:g} percentage points more than its interval says. "
                )
                notes.append(
                    f'"{title}" had not come to rest in {moving:,} of {total:,} drops, which have no pose. '
                    f"{doubt * bool(drops)}Lengthen simulation.duration, or give a round part rolling_friction or a "
                    "soft one damping."
                )
    ends |= {number: replace(end, poses=numbers[number]) for number, end in ends.items()}
    return poses, notes


def _designs(sample: Sample, key: str, name: str, ends: Ends) -> dict[str, list[int]]:
    """The variants that finished, by the part that they drop. Each of a list of shapes has poses of its own."""
    owner = split_key(key)[0]
    paths = {other: split_key(other) for other in sample.drawn if other != key and sample.is_listed(other)}
    listed = [other for other, path in paths.items() if path[0] == owner and path[1] in _SHAPE_KEYS]
    designs: dict[str, list[int]] = {}
    for number in sorted(ends):
        if ends[number].status == "finished":
            settings = [f"{other.partition('.')[2]} = {sample.labels[other][number]}" for other in listed]
            designs.setdefault(", ".join([name, *settings]), []).append(number)
    return dict(sorted(designs.items()))


def _drops(
    sample: Sample, key: str, example: Scene, root: Path, variants: Sequence[int], ends: Ends
) -> tuple[list[_Drop], int]:
    """Those of the part and its copies that came to rest, and the number that did not."""
    drops, moving = [], 0
    for footing, numbers in footings(sample, key, example, root, variants, ignored=("position",)):
        own = footing.part.name
        places = [
            (number, k)
            for number in numbers
            for k, name in enumerate(ends[number].names)
            if name == own or (name.startswith(f"{own}[") and name[len(own) + 1 : -1].isdigit())
        ]
        resting = [(number, k) for number, k in places if ends[number].at_rest[k]]
        moving += len(places) - len(resting)
        if resting:
            last = BodyHistory.from_rows(np.array([ends[number].rows[k] for number, k in resting]))
            downs, heights = footing.lying(last.position, turns.to_matrix(last.orientation))
            drops += [_Drop(*place, footing, *each) for place, *each in zip(resting, downs, heights, strict=True)]
    return sorted(drops, key=lambda drop: (drop.variant, drop.body)), moving


def _tally(drops: Sequence[_Drop], title: str) -> Iterator[tuple[Pose, list[_Drop]]]:
    if not drops:
        return
    labels, is_round = sort_into_poses(drops[0].footing.hull, np.array([drop.down for drop in drops]))
    # The copies in one variant start alike, so only the variants count as independent trials.
    trials = len({drop.variant for drop in drops})
    found, counts = np.unique(labels, return_counts=True)
    for label in found[np.argsort(-counts, kind="stable")]:
        places = np.flatnonzero(labels == label).tolist()
        members = sorted((drops[place] for place in places), key=lambda drop: drop.height)
        share, typical = len(members) / len(drops), members[len(members) // 2]
        height = math.fsum(drop.height for drop in members) / len(members)
        row = dict(zip(POSE_COLUMNS[1:], (len(members), share, *interval(share, trials), height), strict=True))
        down = (typical.down.round(6) + 0.0).tolist()
        more = {"body": title, "down": down, "round": bool(is_round[places[0]]), "variant": typical.variant}
        yield Pose(row | more, typical.footing), members


def write_poses(rows: Sequence[dict[str, Any]], file: IO[bytes]) -> None:
    """With the column `body` only if there are several."""
    several = len({row["body"] for row in rows}) > 1
    text = io.TextIOWrapper(file, "utf-8", "replace", newline="")
    table = csv.writer(text, lineterminator="\n")
    table.writerow([*POSE_COLUMNS, *["body"] * several])
    table.writerows([*(row[name] for name in POSE_COLUMNS), *[spreadsheet_text(row["body"])] * several] for row in rows)
    text.detach()
