"""tachphys run"""

from pathlib import Path
from typing import TYPE_CHECKING

from tachphys.cli import options
from tachphys.cli.simulating import LISTED_BODIES, Runner, chosen_folder
from tachphys.cli.terminal import aligned, counted, metres, say

if TYPE_CHECKING:
    from tachphys.simulation import Result


def run(
    scene: options.SceneArgument,
    out: options.OutOption = None,
    overwrite: options.OverwriteOption = False,
    assignments: options.SetOption = None,
    backend: options.BackendOption = options.Backend.AUTO,
    threads: options.ThreadsOption = None,
    precision: options.PrecisionOption = options.Precision.SINGLE,
    no_frames: options.NoFramesOption = False,
    quiet: options.QuietOption = False,
) -> None:
    """Simulate a scene and write a run folder."""
    loaded = options.load_scene(scene, assignments)
    runner = Runner(backend, precision, threads, overwrite, not no_frames, quiet)
    with chosen_folder(out, loaded.source) as folder:
        result = runner.run(loaded, folder, Path(loaded.source).name)
    if quiet:
        return
    report_run(result, folder)
    if options.is_mesh_file(scene):
        say(f"To change the scene, edit {folder / 'scene.toml'} and run that.")


def report_run(result: "Result", folder: Path) -> None:
    say(*_summary(result), "")
    say(f"Wrote {folder}" + (f": see figure.png, or open {folder / 'report.html'}" if result.has_frames else ""))


def _summary(result: "Result") -> list[str]:
    from tachphys.studies.endings import body_endings

    summary = result.summary
    time, _ = result._ends
    seconds = summary["seconds"]
    lines = [
        f"Simulated {time[-1]:g} s in {counted(summary['steps'], 'step')} of {summary['dt']:.3g} s: "
        f"{summary['contact']} contact, {summary['backend']}, {summary['precision']} precision.",
        f"Took {sum(seconds.values()):.1f} s: " + ", ".join(f"{key} {seconds[key]:.1f}" for key in seconds) + ".",
        f"Deepest penetration {1e3 * summary['max_penetration']:.4f} mm.",
    ]
    if summary["unconverged_steps"]:
        lines.append(f"{counted(summary['unconverged_steps'], 'step')} did not converge.")
    if endings := body_endings(result):
        rows = [["body", "x (m)", "y (m)", "z (m)", "moved (m)"]]
        rows += [[body.name, *map(metres, (*body.position, body.moved))] for body in endings[:LISTED_BODIES]]
        lines += ["", *aligned(rows, right=range(1, 5))]
    if len(endings) > LISTED_BODIES:
        lines.append(f"and {len(endings) - LISTED_BODIES:,} more in bodies.csv")
    return lines + _joint_table(result) + _region_table(result)


def _region_table(result: "Result") -> list[str]:
    names, rows = result.region_names, [["region", "count", "mass (kg)", "removed (kg)"]]
    for name in names[:LISTED_BODIES]:
        region = result.region(name)
        rows.append([name, f"{region.count[-1]:,}", f"{region.mass[-1]:.4g}", f"{region.removed[-1]:.4g}"])
    more = [f"and {len(names) - LISTED_BODIES:,} more in regions.csv"] if len(names) > LISTED_BODIES else []
    return ["", *aligned(rows, right=range(1, 4)), *more] if names else []


def _joint_table(result: "Result") -> list[str]:
    from tachphys.results.joint_history import joint_units

    joints = [pair for pair in zip(result._joints, result._joints_at(-1), strict=True) if pair[0]["type"] != "weld"]
    if not joints:
        return []
    rows = [["joint", "position", "velocity", "effort"]]
    for joint, (position, velocity, effort, *_) in joints[:LISTED_BODIES]:
        length, force = joint_units(joint["type"])
        rows.append(
            [joint["name"], f"{position:z.4f} {length}", f"{velocity:z.4f} {length}/s", f"{effort:z.4g} {force}"]
        )
    more = [f"and {len(joints) - LISTED_BODIES:,} more in joints.csv"] if len(joints) > LISTED_BODIES else []
    return ["", *aligned(rows, right=range(1, 4)), *more]
