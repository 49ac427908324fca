"""report.html: one file that needs no network, with a 3D replay, plots, settings and warnings."""

import base64
import tempfile
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files
from itertools import chain
from pathlib import Path

from tachphys.pictures.curves import Chart, Curve, Variants, energy_chart, force_chart, speed_chart
from tachphys.pictures.files import replacing
from tachphys.pictures.plots import SVG_AXES, chart_svg
from tachphys.pictures.recording import Recording, Rows
from tachphys.pictures.replay import pack_replay
from tachphys.pictures.settings_tables import settings_html, warnings_html
from tachphys.pictures.spool import Spool
from tachphys.results.recorded_run import RecordedRun

MAX_BYTES = 24_000_000
_NOTEBOOK_BYTES = 5_000_000
"""A notebook keeps every cell's output in its own file."""
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
_PLAYER = """
<div id="transport">
<button id="play" type="button">Play</button>
<input id="time" type="range" min="0" value="0" aria-label="Time"> <output id="clock"></output>
<select id="rate" aria-label="Playback speed"><option value="0.1">0.1 ×<option value="0.25">0.25 ×
<option value="0.5">0.5 ×<option value="1" selected>1 ×<option value="4">4 ×</select>
<button id="home" type="button">Reset view</button>
</div>
<p class="note">Drag to orbit, scroll to zoom, drag with Shift to pan.</p>
<p class="note" id="no-webgl" hidden>The 3D replay needs WebGL, which this browser has turned off.</p>
"""


def write_report(rows: Rows, path: Path) -> None:
    """Shows the labelled results side by side, in step with each other."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(_pieces(rows, MAX_BYTES))


def notebook_html(result: RecordedRun) -> str:
    """The report in a frame of its own, so that neither it nor the notebook can disturb the other."""
    page = report_html([(Path(result.scene.source).stem, result)], _NOTEBOOK_BYTES)
    style = f"width: 100%; height: {760 if result.has_frames else 480}px; border: 0"
    return f'<iframe title="tachphys run" sandbox="allow-scripts" style="{style}" srcdoc="{escape(page)}"></iframe>'


def report_html(rows: Rows, max_bytes: int) -> str:
    """The whole page. Its replay is thinned to what room is left within `max_bytes`."""
    return "".join(_pieces(rows, max_bytes))


def _pieces(rows: Rows, max_bytes: int) -> Iterator[str]:
    variants = [(label, Recording(result)) for label, result in rows]
    title = escape(rows[0][0] if len(rows) == 1 else f"{len(rows)} variants side by side") or "Run"
    start = (
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n<link rel="icon" href="data:,">\n'
        f"<title>{title} · tachphys</title>\n<style>\n{_asset('report.css')}</style>\n"
        f"<h1>{title}</h1>\n{warnings_html(rows)}"
    )
    below = _charts_html(variants) + settings_html(rows)
    room = max_bytes - len((start + below).encode(errors="replace"))
    with tempfile.TemporaryFile() as aside:
        views, scripts = _replay_html(variants, room, Spool(aside))
        yield from chain([start, views, below], scripts, ["</html>\n"])


def _replay_html(variants: Variants, room: int, spool: Spool) -> tuple[str, Iterable[str]]:
    if not all(recording.result.has_frames for _, recording in variants):
        return '<p class="note">There is no 3D replay, as this run kept no frames.</p>\n', ""
    code = "".join(f"<script>\n{text}\n</script>\n" for text in (_three_js(), _asset("replay.js"), _asset("player.js")))
    views = "".join(
        f"<figure><figcaption>{escape(label) if len(variants) > 1 else ''}</figcaption>"
        f'<canvas role="img" aria-label="3D replay of {escape(label)}"></canvas></figure>\n'
        for label, _ in variants
    )
    budget = room - len(code) - 2 * len(views) - 50_000
    data, notes = pack_replay([recording for _, recording in variants], budget, spool)
    # The data holds numbers and base64 only, so nothing in it can end its element.
    scripts = chain(['<script id="replay-data" type="application/json">'], spool.json(data), ["</script>\n", code])
    remarks = "".join(f'<p class="note">{note}</p>\n' for note in notes)
    return f'<div id="views">\n{views}</div>{_PLAYER}{remarks}', scripts


def _charts_html(variants: Variants) -> str:
    duration = max(float(recording.time[-1]) for _, recording in variants)
    box = zip(("left", "bottom", "width", "height"), SVG_AXES, strict=True)
    style = "; ".join(f"--{side}: {share:.1%}" for side, share in box)
    charts = "".join(_chart_html(chart(variants), duration) for chart in (energy_chart, speed_chart, force_chart))
    return f'<div id="charts" data-duration="{duration!r}" style="{style}">\n{charts}</div>\n'


def _chart_html(chart: Chart, duration: float) -> str:
    image = base64.b64encode(chart_svg(chart, duration)).decode()
    return (
        f'<figure><figcaption>{chart.title}</figcaption><div class="plot">'
        f'<img alt="{chart.y_label} against {chart.x_label}" src="data:image/svg+xml;base64,{image}">'
        f'<div class="cursor"></div></div><ul class="key">{"".join(map(_key_html, chart.curves))}</ul></figure>\n'
    )


def _key_html(curve: Curve) -> str:
    dashes = " ".join(f"{2 * length:g}" for length in curve.dashes) or "none"
    line = f'<path d="M0 3H32" stroke="{curve.colour}" stroke-width="2.5" stroke-dasharray="{dashes}"/>'
    return f'<li><svg width="32" height="6">{line}</svg>{escape(curve.label)}</li>'


def _asset(name: str) -> str:
    return (files("tachphys.pictures") / "page" / name).read_text(encoding="utf-8")


def _three_js() -> str:
    """The library, with its licence notice. The folder is named for the version that pyproject.toml pins."""
    return (files("jupyter_threejs_sage") / "static" / "r130" / "three.min.js").read_text(encoding="utf-8")
