"""Makes the tables of docs/benchmarks.md that set tachphys beside MuJoCo, PyBullet and Newton.

    python benchmarks/evidence.py [TABLE ...] [--write]

accuracy   errors in scenes with a known answer, for each engine out of the box and tuned
speed      the table of peers.py: tachphys beside the fastest peer whose result is sound
settings   the speed of the peers under their other settings, out of the box and tuned

Install the peers with `pip install ".[peers]"`, or put them and SciPy in another environment and give --peer-python.
"""

import argparse
import os
import re
import shutil
import sys
from pathlib import Path

import peers
from accuracy.questions import QUESTIONS
from harness import BENCHMARKS, ROOT, chosen, machine, markdown_table, measure, positive, run_limited
from sides.cases import make_case

PAGE = ROOT / "docs" / "benchmarks.md"
ENGINES = {"tachphys": "tachphys", "mujoco": "MuJoCo", "pybullet": "PyBullet", "newton": "Newton"}
_FOR_CUBES = {"mujoco": "hard", "pybullet": "maximal", "newton": "steel"}
TUNED_FOR_SPEED = {
    "soft_torus": {"mujoco": "fem", "pybullet": "short_step", "newton": "semi_implicit"},
    **dict.fromkeys(("rigid_pile", "rigid_heap", "pyramid"), _FOR_CUBES),
}
"""The fastest variant found of each peer that gives a sound result, other than its default."""
RESOLUTION = {"m": 1e-9, "%": 1e-6, "°": 1.001e-3}
"""Smaller errors count as none. They are rounding, or finer than the question measures."""
SECONDS_FOR_A_QUESTION = 1800


def run_side(case, engine, options, *more, seconds=SECONDS_FOR_A_QUESTION):
    print(f"{case}: {engine}", *more[:1], file=sys.stderr, flush=True)
    python = sys.executable if engine == "tachphys" else options.peer_python
    paths = [str(BENCHMARKS), str(ROOT / "tests"), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    return measure([python, "-m", "accuracy", case, engine, *more], seconds, env=environment)


def two_digits(value):
    return f"{float(f'{value:.2g}'):,.10f}".rstrip("0").rstrip(".")


def in_words(error, unit):
    if isinstance(error, str):
        return error
    if error <= RESOLUTION[unit]:
        return "0"
    if unit == "m":
        scale, unit = next(each for each in ((1e3, "mm"), (1e6, "µm"), (1e9, "nm")) if error * each[0] >= 0.1)
        return f"{two_digits(error * scale)} {unit}"
    return two_digits(error * (100 if unit == "%" else 1)) + unit


def titled(engine, runs):
    return " ".join([ENGINES[engine], *{run["version"] for run in runs if "version" in run}])


def accuracy_table(names, options):
    """The best of each column is bold, once among the defaults and once among the tuned."""
    runs = {engine: [run_side(name, engine, options) for name in names] for engine in options.engines}
    rows = []
    for tuned in (False, True):
        columns = []
        for k, name in enumerate(names):
            unit, cells = QUESTIONS[name][2], []
            for each in runs.values():
                answers = each[k].get("answers", {"default": each[k]["status"]})
                sizes = {
                    variant: float("inf") if isinstance(error, str) else max(error, RESOLUTION[unit])
                    for variant, error in answers.items()
                }
                variant = min(sizes, key=sizes.get) if tuned else "default"
                cells.append((sizes[variant], in_words(answers[variant], unit), variant))
            least, best, _ = min(cells)
            columns.append(
                [
                    (f"**{words}**" if words == best and least < float("inf") else words)
                    + f" `{variant}`" * (variant != "default")
                    for _, words, variant in cells
                ]
            )
        for (engine, each), *cells in zip(runs.items(), *columns, strict=True):
            rows.append([titled(engine, each) + ", tuned" * tuned, *cells])
    sound = all(run["status"] == "ok" for each in runs.values() for run in each)
    return markdown_table(["Engine", *(f"`{name}`" for name in names)], rows), sound


def speed_table(names, options):
    command = [sys.executable, peers.__file__, *names, "--peer-python", options.peer_python]
    command += ["--repeats", options.repeats, "--engines", *options.engines, *["--quick"] * options.quick]
    code, output, errors = run_limited(command, None)
    if code:
        print(errors[-2000:], file=sys.stderr)
    return "\n".join(line for line in output.splitlines() if line.startswith("|")), code == 0


def timing_cell(run, ours, duration):
    if reached := re.match(r"given up .* ([\d.]+) s simulated", run["status"]):
        share = float(reached[1]) / duration
        return f"about {two_digits(run['cpu_seconds'] / share / ours)}×, from the first {share:.0%}"
    if run["status"] != "ok":
        return run["status"].split()[0]
    remarks = [note for note in run["notes"] if re.match(r"top moves|.* at -\d+% of", note)]
    remarks = ["elements inverted" if "crushed" in note else note for note in remarks]
    return ", ".join([f"{two_digits(run['cpu_seconds'] / ours)}×", in_words(run["overlap"], "m"), *remarks])


def settings_table(names, options):
    """Each peer's CPU time over that of tachphys on one thread, and its deepest overlap."""
    others = [engine for engine in options.engines if engine != "tachphys"]
    one_thread = argparse.Namespace(**vars(options) | {"threads": 1, "cap": 120})
    cells, runs = {(engine, tuned): [] for tuned in (False, True) for engine in others}, {e: [] for e in others}
    for name in names:
        ours = peers.run_entry(name, *peers.ENTRIES[name][0], one_thread)
        if ours["status"] != "ok":
            return f"{name}: tachphys {ours['status']}", False
        duration = make_case(name, options.quick).duration
        for (engine, tuned), row in cells.items():
            variant = TUNED_FOR_SPEED[name][engine] if tuned else "default"
            if (engine, variant) in peers.ENTRIES[name]:
                row.append("see above")
                continue
            more = [variant, "--cap", options.cap, *["--quick"] * options.quick]
            runs[engine].append(run_side(name, engine, options, *more, seconds=options.cap + peers.SETUP_SECONDS))
            row.append(timing_cell(runs[engine][-1], ours["cpu_seconds"], duration) + f" `{variant}`" * tuned)
    rows = [[titled(engine, runs[engine]) + ", tuned" * tuned, *row] for (engine, tuned), row in cells.items()]
    return markdown_table(["Engine", *(f"`{name}`" for name in names)], rows), True


TABLES = {
    "accuracy": (accuracy_table, QUESTIONS),
    "speed": (speed_table, peers.ENTRIES),
    "settings": (settings_table, TUNED_FOR_SPEED),
}


def write_into_page(name, text):
    marked = re.compile(rf"(<!-- evidence: {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    page, found = marked.subn(lambda match: f"{match[1]}{text}\n{match[2]}", PAGE.read_text(encoding="utf-8"))
    if not found:
        sys.exit(f"{PAGE} has no place for the table {name}.")
    PAGE.write_text(page, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--write", action="store_true", help="put the tables into docs/benchmarks.md")
    parser.add_argument("--peer-python", default=sys.executable, metavar="PATH", help="a Python that has the peers")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES), help="only these")
    parser.add_argument("--cases", nargs="+", dest="asked", metavar="CASE", help="only these columns or rows")
    parser.add_argument("--repeats", type=positive, default=5, help="runs of each entry of the table speed")
    parser.add_argument("--cap", type=positive, default=30, help="seconds after which a run of settings is given up")
    parser.add_argument("--quick", action="store_true", help="one tiny case of each table, to see that it runs")
    options = parser.parse_args()
    if not (found := shutil.which(options.peer_python)):
        parser.error(f"--peer-python: {options.peer_python} is not a program")
    if options.write and (options.quick or options.asked or set(options.engines) != set(ENGINES)):
        parser.error("--write needs whole tables: leave out --quick, --cases and --engines")
    options.peer_python = Path(found).absolute()
    asked = chosen(parser, options.asked or [], [*QUESTIONS, *peers.ENTRIES])

    failed = False
    for name in chosen(parser, options.tables, TABLES):
        make, known = TABLES[name]
        if not (names := [each for each in known if each in asked][: 1 if options.quick else None]):
            continue
        table, sound = make(names, options)
        text = f"{table}\n\nOn {machine()}."
        print(f"\n{text}\n", flush=True)
        if options.write and sound:
            write_into_page(name, text)
        elif not sound:
            print(f"A run of the table {name} failed" + ", so it was not written" * options.write, file=sys.stderr)
        failed |= not sound
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
