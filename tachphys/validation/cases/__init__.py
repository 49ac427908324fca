"""Every case, by name, in the order in which they run."""

from tachphys.validation.cases import (
    driven,
    elasticity,
    flight,
    friction,
    grains,
    impacts,
    published,
    soft_contact,
    tipping,
)
from tachphys.validation.trial import Case

CASES: dict[str, Case] = {
    case.name: case
    for module in (friction, tipping, driven, flight, impacts, grains, elasticity, soft_contact, published)
    for case in vars(module).values()
    if isinstance(case, Case)
}
