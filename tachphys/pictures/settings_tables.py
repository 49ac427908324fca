"""The report's words: outcomes, warnings, settings, bodies and scene files, with all of the user's text escaped."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

from tachphys.pictures.actors import body_colours, body_tables
from tachphys.pictures.lettering import counted
from tachphys.pictures.recording import Rows
from tachphys.pictures.verdicts import Verdict, tally_text
from tachphys.results.recorded_run import RecordedRun
from tachphys.scene import Body
from tachphys.scene.writing import scene_tables, tables_as_toml

_MOST_BODIES = 40
_MOST_WARNINGS = 200
_MOST_SCENE_LETTERS = 300_000
_FOLDERS = re.compile(r"""(?<![^\s'"(])(?:[A-Za-z]:)?(?:[/\\][^\s/\\]+)+[/\\]""")


def warnings_html(rows: Rows) -> str:
    labels_of: dict[str, list[str]] = {}
    for label, result in rows:
        summary = result.summary
        texts = list(summary["warnings"])
        if summary["status"] != "finished":
            texts.insert(0, f"The run did not finish ({summary['status']}). {summary.get('error', '')}")
        if summary.get("unconverged_steps"):
            texts.append(f"{counted(summary['unconverged_steps'], 'step')} did not converge.")
        for text in texts:
            labels_of.setdefault(text, []).append(label)
    lines = [text if len(labels) == len(rows) else f"{'; '.join(labels)}: {text}" for text, labels in labels_of.items()]
    if len(lines) > _MOST_WARNINGS:
        lines[_MOST_WARNINGS:] = [f"And {len(lines) - _MOST_WARNINGS:,} more, in summary.json."]
    items = "".join(f"<li>{escape(line[:2000])}</li>" for line in lines)
    return f'<ul class="warnings" aria-label="Warnings">{items}</ul>\n' if items else ""


def outcomes_html(verdicts: Sequence[Verdict]) -> str:
    """What became of each variant of a comparison."""
    if not verdicts:
        return ""
    lines = []
    for verdict in verdicts:
        cells = "".join(f"<td>{escape(text)}</td>" for text in (verdict.outcome, verdict.distance, verdict.folder))
        if verdict.status != "finished":
            # A report gets passed on, and should not tell where its author keeps files.
            reason = _FOLDERS.sub("", verdict.reason[:2000])
            cells = f'<td colspan="3"><b>{escape(verdict.status.capitalize())}:</b> {escape(reason)}</td>'
        lines.append(f"<tr><th>{escape(verdict.label)}</th>{cells}</tr>\n")
    head = "".join(f"<th>{name}</th>" for name in (tally_text(verdicts), "Outcome", "Moved", "Run folder"))
    table = f"<table><thead><tr>{head}</tr></thead><tbody>\n{''.join(lines)}</tbody></table>"
    return f'<div id="outcomes" class="scroll">{table}</div>\n'


def settings_html(rows: Rows) -> str:
    columns = [_settings(result) for _, result in rows]
    header = ["", *(label for label, _ in rows)] if len(rows) > 1 else []
    parts = ["<h2>Settings</h2>\n", _table(header, [[key, *(one[key] for one in columns)] for key in columns[0]])]
    parts += ["<h2>Bodies</h2>\n", _bodies_html(rows)]
    letters = _MOST_SCENE_LETTERS // len(rows)
    for label, result in rows:
        tables = scene_tables(result.scene)
        for body in tables["body"]:
            if "mesh" in body:  # A report gets passed on, and should not tell where its author keeps files.
                body["mesh"] = Path(body["mesh"]).name
        for robot in tables.get("robot", ()):
            robot["file"] = robot["file"].name
        text = tables_as_toml(tables)
        text = text if len(text) <= letters else text[:letters] + "\n… The rest is in scene.toml."
        name = escape(f": {label}" if len(rows) > 1 else "")
        parts.append(f"<details><summary>The scene as run{name}</summary><pre>{escape(text)}</pre></details>\n")
    return "".join(parts)


def _settings(result: RecordedRun) -> dict[str, str]:
    summary, simulation = result.summary, result.scene.simulation
    gravity = ", ".join(f"{part:g}" for part in simulation.gravity)
    return {
        "Contact model": str(summary["contact"]),
        "Integrator": str(summary["integrator"]),
        "Backend": f"{summary['backend']}, {summary['precision']} precision",
        "Simulated": f"{result.time[-1]:g} s at {simulation.fps:g} frames/s",
        "Steps": f"{summary['steps']:,} of {summary['dt']:.3g} s",
        "Gravity": f"({gravity}) m/s²" + (f", tilted by {simulation.slope:g}°" if simulation.slope else ""),
        "Friction of a pair": simulation.friction_combine,
        "Deepest penetration": f"{1e3 * (summary['max_penetration'] or 0):.3g} mm",
        "Time spent stepping": f"{summary['seconds']['step']:.3g} s",
    }


def _bodies_html(rows: Rows) -> str:
    """One line for a body that is the same in all variants, and else one for each."""
    labels_of: dict[tuple[str, ...], list[str]] = {}
    for label, result in rows:
        for spec, bodies in body_tables(result.scene)[:_MOST_BODIES]:
            labels_of.setdefault(_body_line(spec, len(bodies), result.summary["bodies"][bodies[0]]), []).append(label)
    order = [body.name for _, result in rows for body in result.scene.all_bodies()[:_MOST_BODIES]]
    differ = any(len(labels) < len(rows) for labels in labels_of.values())
    lines = [
        [*line, *(["all" if len(labels) == len(rows) else "; ".join(labels)] if differ else [])]
        for line, labels in sorted(labels_of.items(), key=lambda item: order.index(item[0][0]))
    ]
    header = ["Name", "Kind", "Shape", "Mass (kg)", "Friction", "Restitution", *(["Variant"] if differ else [])]
    more = len(rows[0][1].scene.all_bodies()) - _MOST_BODIES
    note = f'<p class="note">And {more:,} more.</p>\n' if more > 0 else ""
    return _table(header, lines, body_colours(rows[0][1].scene)) + note


def _body_line(spec: Body, copies: int, described: dict[str, float]) -> tuple[str, ...]:
    shape = spec.shape.type if spec.shape else Path(spec.mesh or "").name
    friction = "that of what it touches"
    if spec.friction:
        static, kinetic = spec.friction.static, spec.friction.kinetic
        friction = f"{static:g}" if static == kinetic else f"static {static:g}, kinetic {kinetic:g}"
    mass = "" if spec.kind == "fixed" else f"{described['mass']:.4g}"
    restitution = "" if spec.kind == "soft" else f"{spec.restitution:g}"
    return spec.name, spec.kind, shape if copies == 1 else f"{copies:,} × {shape}", mass, friction, restitution


def _table(header: Sequence[str], lines: Sequence[Sequence[str]], colours: dict[str, str] | None = None) -> str:
    """`colours` puts a dot before the first cells that it names."""
    head = "".join(f"<th>{escape(cell)}</th>" for cell in header)
    body = ""
    for first, *rest in lines:
        dot = f'<span style="color: {colours[first]}">●</span> ' if colours and first in colours else ""
        body += f"<tr><th>{dot}{escape(first)}</th>{''.join(f'<td>{escape(cell)}</td>' for cell in rest)}</tr>\n"
    return f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table></div>\n'
