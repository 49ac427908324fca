"""The kinds of value that keys take. Each reader accepts what people type and raises BadKey for the rest."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator

from tachphys.scene.hints import number_hint
from tachphys.scene.limits import AMOUNTS, LENGTHS
from tachphys.scene.table import BadKey, shown, suggest

Triple = tuple[float, float, float]
ZERO: Triple = (0.0, 0.0, 0.0)


def read_real(value: Any) -> float:
    """A number that may be infinite."""
    if not isinstance(value, bool) and (isinstance(value, str) or hasattr(value, "__float__")):
        try:
            number = float(value)
        except (ValueError, TypeError, OverflowError):
            pass
        else:
            if math.isnan(number):
                raise BadKey("must be a number, not nan.")
            return number
    raise BadKey(f"must be a number, not {shown(value)}.{number_hint(value) if isinstance(value, str) else ''}")


def read_number(value: Any) -> float:
    number = read_real(value)
    if math.isinf(number):
        raise BadKey(f"must be a finite number, not {number}.")
    return number


def number_that(holds: Callable[[float], bool], requirement: str) -> Callable[[Any], float]:
    def read(value: Any) -> float:
        number = read_number(value)
        if not holds(number):
            raise BadKey(f"must be {requirement}, not {number:.12g}.")
        return number

    return read


read_positive = number_that(lambda x: x > 0, "greater than 0")
read_not_negative = number_that(lambda x: x >= 0, "0 or more")
read_fraction = number_that(lambda x: 0 <= x <= 1, "between 0 and 1")


def positive_within(least: float, most: float) -> Callable[[Any], float]:
    read_in_range = number_that(lambda x: least <= x <= most, f"within the limits of {least:g} and {most:g}")
    return lambda value: read_in_range(read_positive(value))


read_length = positive_within(*LENGTHS)
read_amount = positive_within(*AMOUNTS)


def read_coefficient(value: Any) -> float:
    number = read_real(value)
    if number < 0:
        raise BadKey(f"must be 0 or more (inf never slips), not {number:.12g}.")
    return number


def read_count(value: Any) -> int:
    number = read_number(value)
    if number < 1 or not number.is_integer():
        raise BadKey(f"must be a whole number, 1 or more, not {shown(value)}.")
    return int(number)


def list_of(length: int, read_part: Callable[[Any], float]) -> Callable[[Any], tuple[float, ...]]:
    def read(value: Any) -> tuple[float, ...]:
        parts = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(parts, str | bytes) or not isinstance(parts, Sequence) or len(parts) != length:
            split = isinstance(parts, list) and length < len(parts) <= 2 * length
            hint = " Use a point for decimals: a comma starts another number." if split else ""
            raise BadKey(f"must be a list of {length} numbers, such as {[1] * length}, not {shown(parts)}.{hint}")
        return tuple(map(read_part, parts))

    return read


read_vector = list_of(3, read_number)
read_place = list_of(3, number_that(lambda x: abs(x) <= LENGTHS[1], f"within {LENGTHS[1]:g} m of the origin"))


def read_quaternion(value: Any) -> tuple[float, ...]:
    parts = list_of(4, read_number)(value)
    if not 1e-12 < math.hypot(*parts) < math.inf:
        raise BadKey("is not a rotation. Give a unit quaternion [w, x, y, z]; [1, 0, 0, 0] is no turn.")
    return parts


def read_scale(value: Any) -> tuple[float, ...]:
    read_factor = number_that(lambda x: x != 0, "other than 0")
    return list_of(3, read_factor)([value] * 3 if isinstance(value, numbers.Real | str) else value)


def read_choice(value: Any, choices: Sequence[str]) -> str:
    """The choice that `value` spells, whatever its case, spaces, hyphens and underscores."""
    if not isinstance(value, str):
        raise BadKey(f"must be one of {', '.join(choices)}, not {shown(value)}.")
    if value in choices:
        return value
    for choice in choices:
        if _letters(choice) == _letters(value):
            return choice
    raise BadKey(f"{shown(value)} is not known. {suggest(value, choices)}")


def _letters(word: str) -> str:
    return "".join(word.lower().replace("-", " ").replace("_", " ").split())


def one_of(choices: Sequence[str]) -> BeforeValidator:
    return BeforeValidator(lambda value: read_choice(value, choices))


def as_list(value: Any) -> Any:
    """Lets a lone table stand for a list of one."""
    return [value] if isinstance(value, Mapping) or hasattr(type(value), "model_fields") else value


Number = Annotated[float, BeforeValidator(read_number)]
Positive = Annotated[float, BeforeValidator(read_positive)]
NotNegative = Annotated[float, BeforeValidator(read_not_negative)]
Fraction = Annotated[float, BeforeValidator(read_fraction)]
Coefficient = Annotated[float, BeforeValidator(read_coefficient)]
Count = Annotated[int, BeforeValidator(read_count)]
Vector = Annotated[Triple, BeforeValidator(read_vector)]
Place = Annotated[Triple, BeforeValidator(read_place)]
Length = Annotated[float, BeforeValidator(read_length)]
Lengths = Annotated[Triple, BeforeValidator(list_of(3, read_length))]
Amount = Annotated[float, BeforeValidator(read_amount)]
Quaternion = Annotated[tuple[float, float, float, float], BeforeValidator(read_quaternion)]
