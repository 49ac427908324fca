"""The tables of the variational solver. Under explicit steps each has one unused row."""

from dataclasses import dataclass

from tachphys.device.schema import Table


@dataclass(frozen=True)
class Implicit:
    """What an implicit scene needs, as far as it changes which code is compiled."""

    barrier: bool
    optimizer: str
    wide: bool
    """Whether the device can work out a strain in double precision."""


IMPLICIT_TABLES: dict[str, Table] = {}
