"""From --vary to the scenes that it stands for."""

import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from tachphys.errors import InputError
from tachphys.results.folder import safe_file_name
from tachphys.scene import Scene
from tachphys.scene.overrides import parse_value

MAX_VARIANTS = 64
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|(?<!\w)'[^']*'|.""", re.DOTALL)
_RANGE = re.compile(r"([-+.0-9eE]+)\s*:\s*([-+.0-9eE]+)\s*:\s*([-+.0-9eE]+)")


@dataclass(frozen=True)
class Variant:
    scene: Scene
    values: dict[str, str]
    """Each varied key's value, as typed."""

    @property
    def label(self) -> str:
        return ", ".join(f"{key.removeprefix('simulation.')} = {value}" for key, value in self.values.items())

    @property
    def folder_name(self) -> str:
        return safe_file_name("_".join(f"{key.rpartition('.')[2]}={value}" for key, value in self.values.items()))


def split_values(key: str, text: str, most: int = MAX_VARIANTS) -> list[str]:
    """The values in "A,B,C", where a comma inside brackets or quotes splits nothing, or in "FIRST:LAST:COUNT"."""
    values, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and depth == 0:
            values.append("")
        else:
            values[-1] += token
    if depth != 0 or not all(value.strip() for value in values):
        fault = "a bracket is not closed" if depth else "a value is empty"
        raise InputError(f"--vary {key}={text}: {fault}. Give values between commas, as in 0,0.5,inf.")
    return [step for value in values for step in _expand_range(key, value.strip(), most)]


def _expand_range(key: str, text: str, most: int) -> list[str]:
    found = _RANGE.fullmatch(text)
    if not found:
        return [text]
    try:
        # In decimals, as typed, so that a range through zero has a 0 and not a 1e-17.
        first, last, count = Decimal(repr(float(found[1]))), Decimal(repr(float(found[2]))), int(found[3])
    except ValueError:
        first, last, count = Decimal(0), Decimal(0), 0
    if not (2 <= count <= most and first.is_finite() and last.is_finite()):
        raise InputError(f"--vary {key}={text}: a range is FIRST:LAST:COUNT, with a count of 2 to {most:,}.")
    return [f"{float(first + (last - first) * step / (count - 1)):.12g}" for step in range(count)]


def make_variants(load: Callable[[Mapping[str, Any]], Scene], varied: Mapping[str, Sequence[str]]) -> list[Variant]:
    """Every combination of the values, the last key changing fastest. `load` gives the scene with some overrides."""
    count = math.prod(map(len, varied.values()))
    if count > MAX_VARIANTS:
        raise InputError(f"--vary makes {count:,} variants, and compare shows at most {MAX_VARIANTS}. Give fewer.")
    combinations = [dict(zip(varied, texts, strict=True)) for texts in itertools.product(*varied.values())]
    return [Variant(load({key: parse_value(text) for key, text in texts.items()}), texts) for texts in combinations]
