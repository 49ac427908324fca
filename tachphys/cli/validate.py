"""tachphys validate"""

import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tachphys.cli import options
from tachphys.cli.terminal import aligned, counted, progress_bar, say
from tachphys.errors import InputError, SimulationError, TachphysError

if TYPE_CHECKING:
    from tachphys.validation.checks import Check
    from tachphys.validation.trial import Case, Trial

_HEADER = ["trial", "contact", "quantity", "expected", "measured", "error", "limit", ""]
_LISTED_MISSES = 20


def validate(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[CASE]...", help="Only these cases. --list names them.")
    ] = None,
    backend: options.BackendOption = options.Backend.AUTO,
    contact: Annotated[
        list[str] | None,
        typer.Option("--contact", metavar="MODEL", help="Only this contact model. May be repeated."),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Only the smallest trials.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Also the trials at other sizes, places and materials, and the slow ones.")
    ] = False,
    listing: Annotated[bool, typer.Option("--list", help="Name the cases and their laws, and run nothing.")] = False,
    threads: options.ThreadsOption = None,
    precision: options.PrecisionOption = options.Precision.SINGLE,
) -> None:
    """Check this machine's results against closed forms and published figures."""
    from tachphys.validation.selection import BARRIER_MISSES, choose_cases, choose_models, plan
    from tachphys.validation.trial import EXTRA, SMALL, USUAL

    if quick and everything:
        raise InputError("--quick and --all exclude each other. Give one of them.")
    cases, models = choose_cases(names or []), choose_models(contact or [])
    if listing:
        say(*aligned([[case.name, case.law] for case in cases]))
        return

    from tachphys.device.backends import probe

    if backend == options.Backend.AUTO:
        say("Chose the backend cpu: these scenes are too small to gain from a GPU. Name a backend to check that one.")
    device = probe("cpu" if backend == options.Backend.AUTO else backend.value)
    if not device.works:
        raise InputError(
            f"The backend {device.name} does not work on this machine: {device.detail}. "
            "Use the backend cpu, or see `tachphys doctor`."
        )
    tier = EXTRA if everything else SMALL if quick or device.software else USUAL
    runs = plan(cases, models, tier, each_case=bool(names), known_misses=bool(contact))
    say(f"Backend {device.name} ({device.detail}), {precision.value} precision.")
    if device.software and not (quick or everything):
        say("A software driver cannot take large scenes, so only the smallest trials run.")
    if not contact and (left_out := [case.name for case, _ in runs if case.name in BARRIER_MISSES]):
        say(f"The barrier model is known to miss {', '.join(left_out)}. `--contact barrier` runs it on those too.")

    began, misses = time.monotonic(), []
    for case, trials in runs:
        misses += _run_case(case, trials, backend=device.name, precision=precision.value, threads=threads)
    total = counted(sum(len(trials) for _, trials in runs), "run")
    if misses:
        more = [f"and {len(misses) - _LISTED_MISSES} more"] * (len(misses) > _LISTED_MISSES)
        raise SimulationError("\n  ".join([f"{len(misses)} of {total} missed:", *misses[:_LISTED_MISSES], *more]))
    say("", f"No miss in {total} of {counted(len(runs), 'case')}, in {time.monotonic() - began:.0f} s.")


def _run_case(case: "Case", trials: Sequence[tuple["Trial", str]], **device: Any) -> list[str]:
    """Prints the case's table, and returns a line for each run that missed."""
    rows, misses = [_HEADER], []
    with progress_bar(case.name, "frame", quiet=False) as progress:
        for trial, contact in trials:
            title = f"{case.name}: {trial.name}, under {contact}"
            try:
                checks = trial.run(contact, progress=progress, **device)
            except TachphysError as error:
                rows.append([trial.name, contact, "the run failed", "", "", "", "", "MISS"])
                misses.append(f"{title}: {error}")
                continue
            rows += _rows(trial.name, contact, checks)
            if missed := [check.quantity for check in checks if not check.passed]:
                misses.append(f"{title}: {'; '.join(missed)}")
    say("", f"{case.name}: {case.law}", *("  " + line for line in aligned(rows, right=range(3, 7))))
    return misses


def _rows(name: str, contact: str, checks: Sequence["Check"]) -> Iterator[list[str]]:
    for k, check in enumerate(checks):
        sign = {"above": "> ", "below": "< "}.get(check.kind, "")
        error, limit = (
            f"{float(f'{100 * value:.2g}'):g}%" if check.kind == "relative" else f"{value:.2g}"
            for value in (check.error, check.limit)
        )
        yield [
            *((name, contact) if k == 0 else ("", "")),
            f"{check.quantity} ({check.unit})" if check.unit else check.quantity,
            f"{sign}{check.expected:.6g}",
            f"{check.measured:z.{6 if check.expected else 2}g}",
            error,
            "" if sign else limit,
            "ok" if check.passed else "MISS",
        ]
