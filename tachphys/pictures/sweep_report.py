"""A sweep's report.html: one file that needs no network, with its odds, poses, plots, settings and warnings."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from PIL import Image

from tachphys.pictures import palette
from tachphys.pictures.files import replacing
from tachphys.pictures.pose_pictures import PosePicture
from tachphys.pictures.report import page_start
from tachphys.pictures.settings_tables import table_html, without_folders_in
from tachphys.scene.writing import tables_as_toml
from tachphys.version import __version__

_MOST_SCENE_LETTERS = 300_000
_PIXELS_TO_A_POINT = 1.5


@dataclass(frozen=True)
class Section:
    title: str
    rows: Sequence[Sequence[str]]
    """The headings come first."""
    notes: Sequence[str] = ()


def write_sweep_report(
    title: str,
    warnings: Sequence[str],
    results: Sequence[Section],
    poses: Sequence[PosePicture],
    plot: Path,
    settings: Sequence[Section],
    scene: dict[str, Any],
    path: Path,
) -> None:
    """The pictures of `poses` go with the first of `results`. `scene` has the tables of its file."""
    items = "".join(f"<li>{escape(without_folders_in(line))}</li>" for line in warnings)
    parts = [page_start(title), f'<ul class="warnings" aria-label="Warnings">{items}</ul>\n' * bool(items)]
    parts += [_section_html(section, poses if k == 0 else ()) for k, section in enumerate(results)]
    with Image.open(plot) as sheet:
        width = round(sheet.width / _PIXELS_TO_A_POINT)
    parts.append(f'<img class="sheet" width="{width}" alt="Plots of the sweep" src="{_address(plot.read_bytes())}">\n')
    parts += map(_section_html, settings)
    text = tables_as_toml(scene)
    text = text if len(text) <= _MOST_SCENE_LETTERS else text[:_MOST_SCENE_LETTERS] + "\n… The rest is in scene.toml."
    parts.append(f"<details><summary>The scene, before it is varied</summary><pre>{escape(text)}</pre></details>\n")
    parts.append(f'<p class="note">Drawn by tachphys {__version__}. sweep.csv has every variant.</p>\n</html>\n')
    with replacing(path) as draft:
        draft.write_text("".join(parts), encoding="utf-8", errors="replace")


def _section_html(section: Section, poses: Sequence[PosePicture] = ()) -> str:
    top = max((pose.share[2] for pose in poses), default=1)
    figures = "".join(_pose_html(pose, top) for pose in poses)
    pictures = f'<div class="poses">\n{figures}</div>\n' * bool(poses)
    table = table_html(section.rows[0], [list(map(without_folders_in, row)) for row in section.rows[1:]])
    notes = "".join(f'<p class="note">{escape(note)}</p>\n' for note in section.notes)
    return f"<h2>{escape(section.title)}</h2>\n{pictures}{table}{notes}"


def _pose_html(pose: PosePicture, top: float) -> str:
    pose.image.save(file := io.BytesIO(), "PNG")
    share, low, high = (f"{100 * each / top:.2f}%" for each in pose.share)
    lines = [(low, high, 7, 7), (low, low, 2, 12), (high, high, 2, 12)]
    bar = f'<rect width="{share}" height="14" fill="{palette.DISTINCT[4]}"/>' + "".join(
        f'<line x1="{x1}" x2="{x2}" y1="{y1}" y2="{y2}" stroke="{palette.INK}" stroke-width="2"/>'
        for x1, x2, y1, y2 in lines
    )
    details = "".join(f'<p class="note">{escape(without_folders_in(line))}</p>' for line in pose.details)
    return (
        f'<figure><img alt="The part as it lies" src="{_address(file.getvalue())}">'
        f'<figcaption>{escape(pose.heading)}</figcaption><svg aria-hidden="true">{bar}</svg>{details}</figure>\n'
    )


def _address(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
