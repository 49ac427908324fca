"""Answers one question, or times one case of `sides`, in one engine. Prints one line of JSON."""

import argparse
import importlib
import json
from functools import partial
from importlib.metadata import version

import numpy as np
from sides.__main__ import run
from sides.cases import make_case

from accuracy.questions import QUESTIONS
from accuracy.setups import from_speed_case


def centres_in_time(module, settings, setup):
    side, readings, times = module.Side(setup, settings), [], []
    steps = max(1, round(setup.sample / side.dt))
    for k in range(round(setup.duration / (steps * side.dt)) + 1):
        side.step(steps if k else 0)
        points = np.array(side.positions(), float).reshape(-1, 3)
        if not (abs(points) < 100).all():
            raise FloatingPointError("diverges")
        readings.append(np.average(points, 0, setup.solid.masses)[None] if setup.solid else points)
        times.append(k * steps * side.dt)
    return np.array(times), np.array(readings)


def answers(module, name):
    """For each variant that suits the question, the size of its error, or words for how it failed."""
    (question, kind, _), found = QUESTIONS[name], {}
    if kind not in getattr(module, "KINDS", (kind,)):
        return {"status": "ok", "answers": {"default": ""}}
    for variant, settings in module.VARIANTS.items():
        if settings.get("only", kind) == kind:
            try:
                found[variant] = float(question(partial(centres_in_time, module, settings)))
            except FloatingPointError as failure:
                found[variant] = str(failure)
    return {"status": "ok", "answers": found}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case")
    parser.add_argument("engine")
    parser.add_argument("variant", nargs="?", default="default", help="for a timing; a question tries them all")
    parser.add_argument("--cap", type=float, default=120)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    module = importlib.import_module(f"accuracy.in_{options.engine}")
    if options.case in QUESTIONS:
        result = answers(module, options.case)
    else:
        case = make_case(options.case, options.quick)
        settings = module.VARIANTS[options.variant] | ({"dt": case.dt} if case.dt else {})
        result = run(case, module.Side(from_speed_case(case), settings), options.cap)
    print("\n" + json.dumps(result | {"version": getattr(module, "VERSION", None) or version(options.engine)}))


if __name__ == "__main__":
    main()
