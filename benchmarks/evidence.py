"""Makes the tables of docs/benchmarks.md that set tachphys beside other engines.

    python benchmarks/evidence.py [TABLE ...] [--engines ...] [--cases ...] [--write]

accuracy   errors in scenes with a known answer, for each engine out of the box and tuned
speed      the table of peers.py: tachphys beside the fastest peers
settings   the speed of every peer, out of the box and tuned

With --engines or --cases, --write replaces only the cells that were measured.
Install the peers with `pip install ".[peers]"`, or put them and SciPy in another environment and give --peer-python.
"""

import argparse
import math
import re
import sys

import page
import peers
from accuracy.questions import QUESTIONS
from harness import chosen, environment, measure
from peers import ENGINES
from sides.cases import make_case

_FOR_CUBES = {
    **{"box3d": "hard", "rapier": "fresh", "physx": "tgs_4"},
    **{"mujoco": "hard", "pybullet": "maximal", "newton": "steel"},
}
TUNED_FOR_SPEED = {
    **dict.fromkeys(("rigid_pile", "pyramid", "rigid_heap"), _FOR_CUBES),
    "soft_torus": {"mujoco": "fem", "pybullet": "short_step", "newton": "semi_implicit"},
}
"""For each peer that can run the case, the best variant found other than its default."""
RESOLUTION = {"m": 1e-9, "%": 1e-6, "°": 1.001e-3}
"""Smaller errors count as none. They are rounding, or finer than the question measures."""
LENGTHS = {"mm": 1e3, "µm": 1e6, "nm": 1e9}
SECONDS_FOR_A_QUESTION = 1800


def run_side(case, engine, options, *more, seconds=SECONDS_FOR_A_QUESTION):
    print(f"{case}: {engine}", *more[:1], file=sys.stderr, flush=True)
    python = sys.executable if engine == "tachphys" else options.peer_python
    return measure([python, "-m", "accuracy", case, engine, *more], seconds, env=environment())


def two_digits(value):
    return f"{float(f'{value:.2g}'):,.10f}".rstrip("0").rstrip(".")


def in_words(error, unit):
    if isinstance(error, str):
        return error
    if error <= RESOLUTION[unit]:
        return "0"
    if unit == "m":
        unit, scale = next(each for each in LENGTHS.items() if error * each[1] >= 0.1)
        return f"{two_digits(error * scale)} {unit}"
    return two_digits(error * (100 if unit == "%" else 1)) + unit


def size_of(cell):
    """Of the error in a cell, as it was rounded. A cell with no figure is infinitely bad."""
    found = re.match(r"([\d.,]+)(?: (.m)\b)?", cell)
    return float(found[1].replace(",", "")) / LENGTHS.get(found[2], 1) if found else math.inf


def with_best_in_bold(rows):
    """In each column, once among the defaults and once among the tuned."""
    rows = [{heading: cell.replace("**", "") for heading, cell in row.items()} for row in rows]
    for tuned in (False, True):
        half = [row for row in rows if row["Engine"].endswith("tuned") == tuned]
        for heading in {heading for row in half for heading in row} - {"Engine"}:
            least = min(size_of(row.get(heading, "")) for row in half)
            for row in half:
                if size_of(row.get(heading, "")) == least < math.inf:
                    words, space, variant = row[heading].partition(" `")
                    row[heading] = f"**{words}**{space}{variant}"
    return rows


def titled(engine, runs, tuned):
    return " ".join([ENGINES[engine], *{run["version"] for run in runs if "version" in run}]) + ", tuned" * tuned


def accuracy_cell(run, unit, tuned):
    answers = run.get("answers", {"default": run["status"]})
    sizes = {name: math.inf if isinstance(e, str) else max(e, RESOLUTION[unit]) for name, e in answers.items()}
    variant = min(sizes, key=sizes.get) if tuned else "default"
    return in_words(answers[variant], unit) + f" `{variant}`" * (variant != "default")


def accuracy_table(names, options):
    runs = {engine: {name: run_side(name, engine, options) for name in names} for engine in options.engines}
    rows = [
        {"Engine": titled(engine, each.values(), tuned)}
        | {f"`{name}`": accuracy_cell(run, QUESTIONS[name][2], tuned) for name, run in each.items()}
        for tuned in (False, True)
        for engine, each in runs.items()
    ]
    return with_best_in_bold(rows), all(run["status"] == "ok" for each in runs.values() for run in each.values())


def speed_table(names, options):
    results = {name: peers.run_case(name, options) for name in names}
    rows = [dict(zip(peers.HEADER, row, strict=True)) for name in names for row in peers.rows_of(name, results[name])]
    return rows, all(run["status"] == "ok" for runs in results.values() for run in runs.values())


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
    cells, runs = {(engine, tuned): {} for tuned in (False, True) for engine in others}, {e: [] for e in others}
    for name in names:
        ours = peers.run_entry(name, *peers.ENTRIES[name][0], argparse.Namespace(**vars(options) | {"cap": 120}))
        if ours["status"] != "ok":
            return [{"Engine": "tachphys", f"`{name}`": ours["status"]}], False
        duration = make_case(name, options.quick).duration
        for (engine, tuned), row in cells.items():
            if engine in TUNED_FOR_SPEED[name]:
                variant = TUNED_FOR_SPEED[name][engine] if tuned else "default"
                more = [variant, "--cap", options.cap, *["--quick"] * options.quick]
                runs[engine].append(run_side(name, engine, options, *more, seconds=options.cap + peers.SETUP_SECONDS))
                row[f"`{name}`"] = (
                    timing_cell(runs[engine][-1], ours["cpu_seconds"], duration) + f" `{variant}`" * tuned
                )
    rows = [{"Engine": titled(engine, runs[engine], tuned)} | row for (engine, tuned), row in cells.items() if row]
    # A peer that diverges is a result, but one that cannot start is not.
    return rows, not any(run["status"].startswith("failed (") for each in runs.values() for run in each)


TABLES = {
    "accuracy": (accuracy_table, QUESTIONS),
    "speed": (speed_table, peers.ENTRIES),
    "settings": (settings_table, TUNED_FOR_SPEED),
}


def merged(name, old, new):
    """The table on the page, with what was measured anew. A case of `speed` is replaced whole, for its ratios."""
    if name == "speed":
        kept = [row for row in old if row["Case"] not in {row["Case"] for row in new}]
        return sorted(kept + new, key=lambda row: list(peers.ENTRIES).index(row["Case"].strip("`")))
    rows, blank = {}, dict.fromkeys(["Engine", *(f"`{case}`" for case in TABLES[name][1])], "")
    for row in old + new:
        engine = list(ENGINES.values()).index(row["Engine"].split()[0])
        rows.setdefault((row["Engine"].endswith("tuned"), engine), dict(blank)).update(row)
    rows = [rows[place] for place in sorted(rows)]
    return with_best_in_bold(rows) if name == "accuracy" else rows


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--write", action="store_true", help="put the results into docs/benchmarks.md")
    parser.add_argument("--cases", nargs="+", dest="asked", metavar="CASE", help="only these columns or rows")
    peers.add_options(parser)
    parser.set_defaults(cap=30)
    options = peers.read_options(parser)
    tables = chosen(parser, options.tables, TABLES)
    if options.write and options.quick:
        parser.error("--write needs real results: leave out --quick")
    if options.write and "speed" in tables and (set(options.engines) != set(ENGINES) or options.threads == 1):
        parser.error("the rows of a case in the table speed come from one run: leave out --engines and --threads")
    asked = chosen(parser, options.asked or [], [*QUESTIONS, *peers.ENTRIES])

    failed = False
    for name in tables:
        make, known = TABLES[name]
        if not (names := [each for each in known if each in asked][: 1 if options.quick else None]):
            continue
        rows, sound = make(names, options)
        print(f"\n{page.as_text(rows)}\n", flush=True)
        if options.write and sound:
            page.write_table(name, merged(name, page.read_table(name), rows), timed=name != "accuracy")
        elif not sound:
            print(f"A run of the table {name} failed" + ", so it was not written" * options.write, file=sys.stderr)
        failed |= not sound
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
