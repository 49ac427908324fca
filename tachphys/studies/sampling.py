"""Random variants: the distributions of --vary, and a seeded sample of them."""

import math
import random
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist
from typing import Any

from tachphys.errors import InputError
from tachphys.scene.table import reading_key, shown
from tachphys.scene.values import read_count
from tachphys.studies.grid import MAX_VARIANTS, Grid, check_varied, labels_of, read_labels
from tachphys.studies.template import Template, names_a_file

RANDOM = "random"
Draw = Callable[[Callable[[], float]], str]
"""Makes a value's label from a source of numbers that are uniform in [0, 1)."""
_CALL = re.compile(r"(\w+)\s*\((.*)\)", re.DOTALL)
_FORMS = "uniform(A,B), normal(MEAN,SD), or random for an orientation"
_STANDARD = NormalDist()


@dataclass(frozen=True)
class Sample(Grid):
    """Variant k has the k-th value of every key."""

    seed: int = 0
    drawn: dict[str, str] = field(default_factory=dict)
    """What each key was drawn from, as one would type it."""

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return (len(next(iter(self.labels.values()))),)

    def overrides(self, numbers: Sequence[int]) -> list[dict[str, Any]]:
        return [{key: values[number] for key, values in self.values.items()} for number in numbers]

    def combinations(self, keys: Sequence[str]) -> Iterable[tuple[Any, ...]]:
        rows = zip(*(self.values[key] for key in keys), strict=True) if keys else [()]
        return {repr(row): row for row in rows}.values()

    def is_listed(self, key: str) -> bool:
        """Whether a key's values were picked from a list."""
        return key in self.drawn and _distribution(key, self.drawn[key]) is None


def read_variants(template: Template, vary: Mapping[str, Any], samples: int | None, seed: int | None) -> Grid:
    """A grid, or with `samples` a `Sample`."""
    check_varied(vary)
    draws = {key: _distribution(key, values) for key, values in vary.items()}
    if samples is None:
        if key := next((key for key, draw in draws.items() if draw), None):
            raise InputError(f"--vary {key}={vary[key]} is random. Say how many variants to draw, with --samples N.")
        if seed is not None:
            raise InputError("--seed is for a random sweep. Give --samples N too, or leave it out.")
        return Grid(template, read_labels(vary))
    with reading_key("samples"):
        count = read_count(samples)
    if count > MAX_VARIANTS:
        raise InputError(f"--samples {count:,} is over the limit of {MAX_VARIANTS:,}. Give fewer.")
    seed = _read_seed(seed)
    labels, drawn = {}, {}
    for key, draw in draws.items():
        choices = [] if draw else labels_of(key, vary[key])
        drawn[key] = vary[key].strip() if isinstance(vary[key], str) else ",".join(choices)
        # With a stream for each key, more samples or another key leave these draws as they are. Python keeps the
        # numbers of `random()` the same in every version.
        source, draw = random.Random(f"{seed} {key}".encode(errors="replace")).random, draw or _one_of(choices)
        labels[key] = [draw(source) for _ in range(count)]
    return Sample(template, labels, seed=seed, drawn=drawn)


def _read_seed(seed: Any) -> int:
    if seed is None:
        return 0
    if isinstance(seed, bool) or not hasattr(seed, "__index__") or not 0 <= seed < 2**64:
        raise InputError(f"--seed must be a whole number from 0 to 2^64 - 1, not {shown(seed)}.")
    return int(seed)


def _distribution(key: str, values: Any) -> Draw | None:
    """None for a list of values."""
    if not isinstance(values, str) or (names_a_file(key, values) and not _CALL.fullmatch(values.strip())):
        return None
    text, given = values.strip().lower(), f"--vary {key}={values}"
    if text == RANDOM:
        if not key.endswith(".orientation"):
            raise InputError(f"{given}: only an orientation can be random. For a number, give uniform(A,B).")
        return _orientation
    call = _CALL.fullmatch(text)
    if not call or "(" in call[2]:
        if re.search(r"\b(uniform|normal)\s*\(", text):
            raise InputError(
                f"{given}: a distribution stands alone, and gives one number. For a vector, vary each part, as in "
                "--vary 'box.velocity.x=uniform(0,1)'."
            )
        return None
    if call[1] not in ("uniform", "normal"):
        raise InputError(f"{given}: there is no such distribution. Give {_FORMS}.")
    try:
        first, second = map(float, call[2].split(","))
    except ValueError:
        first = second = math.nan
    if call[1] == "uniform":
        if not 0 <= second - first < math.inf:
            raise InputError(f"{given}: uniform(A,B) takes two finite numbers, the lower one first.")
        return lambda source: number_label(first + (second - first) * source())
    if not (math.isfinite(first) and 0 <= second < math.inf):
        raise InputError(f"{given}: normal(MEAN,SD) takes two finite numbers, and SD cannot be negative.")
    return lambda source: number_label(first + second * _STANDARD.inv_cdf(source() or 0.5))


def _one_of(choices: Sequence[str]) -> Draw:
    return lambda source: choices[int(source() * len(choices))]


def _orientation(source: Callable[[], float]) -> str:
    """Uniform over rotations: a point of the 3-sphere is one on each of two circles, whose areas add up to π."""
    share = source()
    circles = [(math.sqrt(part), 2 * math.pi * source()) for part in (share, 1 - share)]
    return vector_label([radius * wave(angle) for radius, angle in circles for wave in (math.cos, math.sin)])


def number_label(number: float) -> str:
    """The label is the value, so that --set runs the very same variant."""
    return repr(float(f"{number:z.12g}"))


def vector_label(numbers: Iterable[float]) -> str:
    return f"[{', '.join(map(number_label, numbers))}]"
